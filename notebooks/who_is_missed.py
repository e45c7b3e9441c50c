# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Who is missed?
#
# [Local calibration](shift.ipynb) ranks a person's score among the cases, and among the controls, of their own
# population. A case then loses the label "case", and so is *missed*, with a chance of at most the error level *alpha*.
# That promise is an average over all cases. It does not say which of them are missed. If the score rises with age, they
# will be the young ones, and early cases are the very people whom a polygenic score is meant to find.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Find the groups in which an error level that holds on average fails.
# - Calibrate along age, sex and ancestry, and say what that guarantees.
# - Weigh its price, and know when the absolute risk is the better guide.
# :::

# %% tags=["parameters", "hide-input", "any-study", "public-data"]
study = "simulated"  # or "nhanes", or the path of a study file
train = "ADVANCE"
test = "WB"
outcome = "mi"
# None keeps the study's own value.
alpha = None
folds = None
seed = None
outcomes = None
penalty = None
l1_ratio = None
combine = None
horizon = None
calibrations = 40  # behind each mean

# %% tags=["hide-input"]
from mccprs.book.page import Page
from mccprs.evaluation.repeats import MEASURES
from mccprs.figures import results, style

page = Page(
    study,
    alpha=alpha,
    folds=folds,
    seed=seed,
    outcomes=outcomes,
    penalty=penalty,
    l1_ratio=l1_ratio,
    combine=combine,
    horizon=horizon,
)
alpha, seed = page.study.alpha, page.study.seed
train, test, outcome = page.comparison(train, test, outcome)

# %% [markdown] tags=["paper"]
# ## Which cases does local calibration miss?
#
# We return to the adults with diabetes in [NHANES](real_people.ipynb) {cite:p}`nhanes`. Beside age, sex and the duration
# of diabetes, the model now gets four measurements: HbA1c (average blood glucose), body mass index (BMI), systolic
# pressure, and the log of the urine's albumin-to-creatinine ratio, a sign of kidney damage. This is the built-in study
# `nhanes_clinical`.

# %% tags=["hide-input", "paper"]
from inspect import getsource

import numpy as np
import pandas as pd
import seaborn as sns

from mccprs import MCCPClassifier
from mccprs._runtime.cache import remember
from mccprs.book.page import NHANES, SIMULATED
from mccprs.cohorts.simulator import PCS, Simulator
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.pvalues import split_p_values
from mccprs.conformal.sets import call_table, prediction_sets, single_label
from mccprs.evaluation.repeats import performance, summarise
from mccprs.evaluation.study.subgroups import bands
from mccprs.evaluation.validity import share
from mccprs.figures.tables import characteristics_layout
from mccprs.practice.genotypes import thousand_genomes

nhanes = page.public_data(lambda: page.built_in("nhanes_clinical"))
if nhanes:
    page.table(
        *characteristics_layout(nhanes.table("characteristics")),
        "The five groups, with the four measurements. Mean (SD), or count (share of those with a known value). The "
        "p-value compares the four test groups.",
        data=NHANES,
    )
    cohort = nhanes.cohort
    adults = cohort.X.join([cohort.outcomes, cohort.described["age"]]).assign(
        population=cohort.population,
        band=bands(cohort.described["age"]).astype(str),
    )
    AGE_BANDS = list(adults.sort_values("age")["band"].unique())
    listed = nhanes.study.outcomes
    disease = "low_egfr_2021" if "low_egfr_2021" in listed else listed[0]
    page.say("We follow one outcome first: {disease}.", disease=disease)

# %% [markdown] tags=["paper"]
# We fit on the White group. The other four groups, taken together, are the new population: a random half of them
# calibrates the model, and the other half gets its calls. A call is `case` or `control` if one label is left,
# `uncertain` if both are, and `unpredictable` if neither is.

# %% tags=["paper"]
SEVEN = ["age", "sex", "duration", "hba1c", "bmi", "systolic", "log_acr"]


def fit(X, y):
    base = ElasticNetLogistic(
        page.study.penalty, page.study.l1_ratio, random_state=seed
    )
    return MCCPClassifier(base, page.study.folds, random_state=seed).fit(X, y)


def populations(name):
    known = adults.dropna(subset=name).assign(y=lambda rows: rows[name].astype(int))
    white = known["population"] == "White"
    return known[white], known[~white]


if nhanes:
    home, away = populations(disease)
    local = away.sample(frac=0.5, random_state=seed)
    new = away.drop(local.index)
    model = fit(home[SEVEN], home["y"])
    plain = model.recalibrated(local[SEVEN], local["y"])
    before = new.join(plain.predict_table(new[SEVEN], alpha))


# %% tags=["hide-input", "paper", "slide"]
def draw_calls(called):
    called = called.assign(Score=model.mean_score(called[SEVEN]))
    grid = sns.relplot(
        called.rename(columns={"call": "Call"}),
        x="age",
        y="Score",
        hue="Call",
        hue_order=[name for name in page.palette if name in set(called["call"])],
        col=called["y"].map({0: "Controls", 1: "Cases"}),
        col_order=["Cases", "Controls"],
        palette=page.palette,
        s=14,
        linewidth=0,
        height=3.1,
        aspect=1.1,
    )
    return grid.set_titles("{col_name}").set_xlabels("Age, years")


def missed_cases(called):
    cases = called.query("y == 1")
    missed = cases[cases["call"].isin(["control", "unpredictable"])]
    sentence = (
        "Of {cases} new cases, whose median age is {age:.0f}, this misses {n}."
    )
    page.say(
        sentence + (" Their median age is {theirs:.0f}." if len(missed) else ""),
        cases=len(cases),
        age=cases["age"].median(),
        n=len(missed),
        theirs=missed["age"].median(),
    )


if nhanes:
    page.figure(
        draw_calls(before),
        "Local calibration draws the same two lines at every age. Each dot is a new person, and a case who is called "
        "control is missed. Ages stop at 80 or 85, where the survey caps them.",
        alt="Scores rise with age in cases and controls. Control calls fall on the young, and case calls on the old.",
        data=NHANES,
    )
    missed_cases(before)

# %% [markdown] tags=["paper"]
# Look at the bottom left of the cases. A young case has a low score *for a case*, simply by being young. The controls
# show the mirror image: a healthy old person has a high score for a control, and is called `case`.

# %% [markdown]
# ## Rank each score among people like them
#
# The repair is to ask whether a score is unusual for a case *of this age*, and for a control of this age. We call the
# columns that define "like them" the *context*: usually age, sex and the principal components (PCs) of ancestry. For each
# class $y$, learn the usual score $\mu_y$ and its spread $\sigma_y$ at each context $c$, and rank
#
# $$z_y = \frac{\text{score} - \mu_y(c)}{\sigma_y(c)}$$
#
# in place of the score. The book calls this method `conditional`. One part of the local people is used to learn $\mu$
# and $\sigma$, and only the rest are ranked. A curve lies too close to the people that it was fitted to, so ranking
# those same people would make new people look stranger than they are.
#
# CalPred {cite:p}`hou2024` is the counterpart for quantitative traits: it lets the width of a polygenic prediction
# interval follow the context. {cite:t}`gibbs2025` guarantee the error along chosen functions of the context, which is
# more than we do, by solving a quantile regression again for each new person. The book's [benchmarks](../book/performance.md) compare the two.

# %% [markdown] tags=["paper"]
# Here is the idea for the label "case", with a straight line in age and one spread for all.

# %% tags=["paper"]
if nhanes:
    scored = away.assign(score=model.mean_score(away[SEVEN]))
    cases = scored.loc[local.index].query("y == 1")
    learning, ranked = cases[::2], cases[1::2]

    line = np.polyfit(learning["age"], learning["score"], 1)
    z = scored["score"] - np.polyval(line, scored["age"])
    as_low = np.searchsorted(np.sort(z[ranked.index]), z[new.index], side="right")
    p_case = (as_low + 1) / (len(ranked) + 1)

# %% tags=["hide-input", "paper"]
if nhanes:
    by_hand = before.assign(plain=before["p_case"] <= alpha, line=p_case <= alpha)
    counts = by_hand.query("y == 1").groupby("band")
    page.table(
        counts.agg(n=("y", "size"), plain=("plain", "sum"), line=("line", "sum"))
        .reindex(AGE_BANDS, fill_value=0)
        .reset_index(),
        [
            ("Age", "{band}"),
            ("New cases", "{n:n}"),
            ("Missed, ranking the score", "{plain:n}"),
            ("Missed, ranking its distance from the line", "{line:n}"),
        ],
        "One calibration, by hand. Compare the ages at which the missed cases fall.",
        data=NHANES,
    )

# %% [markdown] tags=["paper"]
# The package does this for both classes when it is given a `context`. It also lets the line bend and the spread change,
# and it starts from the training population's curves, so that few local cases need be spent on learning them.

# %% tags=["paper"]
if nhanes:
    along = model.recalibrated(local[SEVEN], local["y"], context=["age", "sex"])
    after = new.join(along.predict_table(new[SEVEN], alpha))

# %% tags=["hide-input", "paper", "slide"]
if nhanes:
    page.figure(
        draw_calls(after),
        "Calibrated along age and sex, the lines rise with age. The people and their scores are the same as before.",
        alt="Case calls now run along the top of the cloud at every age, and control calls along its bottom.",
        data=NHANES,
    )
    missed_cases(after)

# %% [markdown] tags=["paper"]
# ## Does it hold in every age band?
#
# One half has too few young cases to tell, so we repeat the split. We also try the obvious rival, which is to cut age
# into four bands and calibrate within each.


# %% tags=["paper"]
P = ["p_control", "p_case"]


def three_ways(model, people, size, context, repeats, seed):
    """New people's p-values, each time that `size` others calibrate."""
    X, y = people[model.feature_names_in_], people["y"].to_numpy()
    score, band = model.mean_score(X), pd.factorize(people["band"])[0]
    rng, frames = np.random.default_rng(seed), []
    for repeat in range(repeats):
        local, new, _ = np.split(rng.permutation(len(y)), [size, 2 * size])
        within = np.ones((len(new), 2))
        for one in np.unique(band[local]):
            peers, rows = local[band[local] == one], band[new] == one
            within[rows] = split_p_values(score[peers], y[peers], score[new[rows]])
        along = model.recalibrated(X.iloc[local], y[local], context=context)
        ways = {
            "local": split_p_values(score[local], y[local], score[new]),
            "within bands": within,
            "conditional": along.predict_p(X.iloc[new]),
        }
        frames += [
            pd.DataFrame(p, people.index[new], P).assign(method=name, repeat=repeat)
            for name, p in ways.items()
        ]
    return pd.concat(frames)


# %% tags=["hide-input", "paper"]
def repeated(model, people, size, context):
    """`three_ways`, kept on disk: p-values do not depend on alpha."""
    inputs = model, people, size, context, calibrations, seed
    return remember([getsource(three_ways), inputs], lambda: three_ways(*inputs))


def over_halves(name, predictors=SEVEN):
    """A row for each method, repeat and new person, with their call."""
    home, away = populations(name)
    model = fit(home[predictors], home["y"])
    runs = repeated(model, away, len(away) // 2, ["age", "sex"])
    runs = runs.join(away[["y", "band"]]).rename_axis("person").reset_index()
    sets = prediction_sets(runs[P].to_numpy(), alpha)
    return runs.assign(
        missed=~np.where(runs["y"], sets[:, 1], sets[:, 0]),
        single=single_label(sets),
    )


def by_band(runs):
    """Each person counts once, with the share of their repeats in which they were missed."""
    people = runs.groupby(["band", "method", "y", "person"], sort=False)
    people = people[["missed", "single"]].mean().reset_index()
    rows = []
    for band in [*AGE_BANDS, "All ages"]:
        members = people if band == "All ages" else people[people["band"] == band]
        for method, part in members.groupby("method", sort=False):
            cases, controls = (
                part["missed"][part["y"] == label] for label in (1, 0)
            )
            row = {"band": band, "method": method}
            row |= {"n_cases": len(cases), "n_controls": len(controls)}
            for name, rates in zip(
                MEASURES, (cases, controls, part["single"]), strict=True
            ):
                rate = share(name, rates.sum(), len(rates))
                row |= {column: float(value) for column, value in rate.items()}
            rows.append(row)
    return pd.DataFrame(rows)


if nhanes:
    halves = {name: over_halves(name) for name in listed}
    banded = pd.concat(
        by_band(halves[name]).assign(outcome=name) for name in listed
    )

# %% tags=["hide-input", "paper", "slide"]
if nhanes:
    shown = banded.query("outcome == @disease")
    page.figure(
        results.error_and_coverage(shown, "band", alpha),
        "{disease}: error by age, as means over {n} random halves. Coverage is the share with a single label. The 95% "
        "intervals count each person once, however many halves they were in.",
        alt="Local calibration's error is far above alpha in young cases and old controls. The other two methods stay near or under it.",
        data=NHANES,
        disease=disease,
        n=calibrations,
    )
    young, old, everyone = (
        shown[shown["band"] == band].set_index("method")
        for band in (AGE_BANDS[0], AGE_BANDS[-1], "All ages")
    )
    page.say(
        "Local calibration misses {overall:.0%} of all cases, but **{young:.0%} of the {n:n} cases under 55**, and it "
        'takes the label "control" from {old:.0%} of controls aged 75 or more. Along the context those two errors are '
        "{young_after:.1%} and {old_after:.1%}. Within bands they are {young_bands:.1%} and {old_bands:.1%}.",
        overall=everyone["error_cases"]["local"],
        young=young["error_cases"]["local"],
        n=young["n_cases"]["local"],
        old=old["error_controls"]["local"],
        young_after=young["error_cases"]["conditional"],
        old_after=old["error_controls"]["conditional"],
        young_bands=young["error_cases"]["within bands"],
        old_bands=old["error_controls"]["within bands"],
    )
    errors = results.longer(
        banded.query("band != 'All ages' and method == 'conditional'"),
        {"cases": "error_cases", "controls": "error_controls"},
        "among",
        "error",
    )
    page.say(
        "Over every outcome, class and band, the highest mean error along the context is {error:.1%} ({error_low:.1%} "
        "to {error_high:.1%}), for {outcome} among {among} aged {band}.",
        **errors.loc[errors["error"].idxmax()],
    )
    page.table(
        banded,
        ["outcome", ("Age", "{band}"), "method", "sizes", *MEASURES],
        "Error by age for every outcome, as means over random halves, with 95% intervals.",
        data=NHANES,
        folded=True,
    )

# %% [markdown] tags=["paper"]
# Bands have a real merit: the guarantee, an average over calibrations, holds in each. But each band needs its own
# cases, 19 of them at an alpha of
# 0.05, before anyone in it can be called `control`. An error of zero in a thin band means only that nobody was ruled
# out. Cut by sex and ancestry as well, and most bands are thin. A curve shares its cases along the whole range.

# %% [markdown] tags=["paper"]
# ## Ancestry has no bands
#
# Age at least comes with customary cuts. Ancestry does not. These are real genomes, from the 1000 Genomes Project
# {cite:p}`genomes2015`, which sampled particular places, and so leaves gaps where it did not look.

# %% tags=["hide-input", "paper"]
panel = page.public_data(thousand_genomes.reference_panel)
if panel is not None:
    kidney = panel["Kidney disease"]
    panel["Kidney score, SDs"] = (kidney - kidney.mean()) / kidney.std()
    grid = sns.relplot(
        panel.melt(["PC1", "group"], ["PC2", "Kidney score, SDs"]).rename(
            columns={"group": "Label"}
        ),
        x="PC1",
        y="value",
        hue="Label",
        col="variable",
        palette=style.colours(sorted(panel["group"].unique())),
        s=7,
        linewidth=0,
        height=3,
        aspect=1.05,
        facet_kws={"sharey": False},
    )
    page.figure(
        grid.set_titles("{col_name}").set_ylabels(""),
        "People who share a label can lie far apart, and a real polygenic score, PGS000728, drifts along the same axis.",
        alt="The African and Admixed American groups stretch along PC1 towards the European one. The score's level changes along PC1.",
        data="Real data: 1000 Genomes",
    )
    scores = panel.groupby("group")["Kidney score, SDs"]
    links = scores.corr(panel["PC1"])
    page.say(
        "The drift goes on inside a label. The score's correlation with PC1 is {african:.2f} among the people labelled "
        "African, and {american:.2f} among those labelled Admixed American. One calibration for each label would treat "
        "both ends of such a stretch alike.",
        african=links["African"],
        american=links["Admixed American"],
    )

# %% [markdown] tags=["paper"]
# These genomes come without outcomes, so to count missed cases we simulate. In the simulator's admixed population each
# person has an `ancestry` between 0, like the White British training group WB, and 1. Along it the polygenic scores
# drift, spread out and lose accuracy, while true risk stays the same. The drift is bent: slight at first, then steep.
# The model predicts a heart attack (MI), and never sees `ancestry`, only the PCs. There are eight bands: each sex is cut in
# half by age, and again by PC3, the PC that follows ancestry here.

# %% tags=["paper"]
simulator, rng = Simulator(seed), np.random.default_rng(seed)
context = ["age", "sex", *PCS]
wb = simulator.draw(simulator.populations["WB"], 6000, rng)
genetic = fit(wb[[*simulator.scores, *context, "duration"]], wb["mi"].astype(int))

admixed = simulator.admixed(20_000, rng, bend=3)
age, axis = (pd.qcut(admixed[name], 2, labels=False) for name in ("age", "PC3"))
admixed["band"] = 4 * admixed["sex"] + 2 * age + axis
admixed["y"] = admixed["mi"].astype(int)
size = round(200 / admixed["y"].mean())  # people, to have about 200 local cases

# %% tags=["hide-input", "paper", "slide"]
runs, rows = repeated(genetic, admixed, size, context), []
sets = prediction_sets(runs[P].to_numpy(), alpha)
risk = admixed["true_risk_mi"][runs.index].to_numpy()
groupings = [
    pd.qcut(
        admixed[name], 5, [f"{name.capitalize()}, fifth {n}" for n in range(1, 6)]
    )
    for name in ("ancestry", "age")
] + [pd.cut(admixed["sex"], 2, labels=["Women", "Men"])]
for grouping in groupings:
    keys = [
        grouping[runs.index].array,
        pd.Categorical(runs["method"], runs["method"].unique()),
        "repeat",
    ]
    rows += [
        {"group": group, "method": method}
        | performance(sets[members], risk[members])
        for (group, method, _), members in runs.groupby(keys).indices.items()
    ]
fifths = summarise(pd.DataFrame(rows), ["group", "method"])
page.figure(
    results.error_and_coverage(fifths, "group", alpha),
    "Error in each fifth of ancestry and of age, lowest first, and in each sex, from about 200 local cases. Means over {n} calibrations, "
    "measured against true risks, with Monte Carlo intervals.",
    alt="Local calibration misses too many cases among women, among the youngest and at the far end of ancestry. Calibration along the context stays near alpha in every fifth.",
    data=SIMULATED,
    n=calibrations,
)
worst = fifths.groupby("method")[MEASURES[:2]].max().max(axis="columns")
single = pd.Series(single_label(sets)).groupby(runs["method"].to_numpy()).mean()
page.say(
    "The worst error in any class and group is {local:.1%} under local calibration, {bands:.1%} within bands and "
    "{along:.1%} along the context. The shares with a single label are {a:.0%}, {b:.0%} and {c:.0%}.",
    local=worst["local"],
    bands=worst["within bands"],
    along=worst["conditional"],
    a=single["local"],
    b=single["within bands"],
    c=single["conditional"],
)

# %% [markdown] tags=["paper"]
# Sex matters as age does: the model gives women lower scores, so under local calibration the missed cases are mostly women.
# The training group can lend its curves along age and sex, but it has nobody at the far end of ancestry. That drift can only be
# learned locally. Bands help too, but we had to know which PC to cut, and thin bands make few calls. Neither method restores the accuracy that a score
# has lost: they only share out its errors.

# %% [markdown]
# ## Who is missed in this study?
#
# The table `subgroups` splits each method's error by the study's `context`, and by any columns that it lists under
# `subgroups`. Nobody's own outcome takes part in their calibration. `mccprs evaluate` writes the table for every
# population and outcome.

# %%
subgroups = page.results("subgroups")
subgroups = subgroups[subgroups["method"].isin(["local", "conditional"])]

# %% tags=["hide-input"]
page.report_skipped()
if subgroups.empty:
    page.say(
        "*This study has no `context` and no `subgroups`. Name some in its file.*"
    )
else:
    chosen = subgroups.query(
        "train == @train and test == @test and outcome == @outcome"
    )
    chosen = chosen.assign(
        name=chosen["variable"].map(style.label)
        + ": "
        + chosen["group"].astype(str)
    )
    drawn = [
        v for v in chosen["variable"].unique() if v not in page.design.pcs[1:]
    ][:5]
    where = {"outcome": outcome, "train": train, "test": test}
    page.figure(
        results.error_and_coverage(
            chosen[chosen["variable"].isin(drawn)], "name", alpha
        ),
        "Error by group for {outcome}, trained on {train} and tested in {test}. Lines are 95% intervals, and coverage is "
        "the share with a single label. A dot is absent if its group lacks the class, or its count is too small to share.",
        alt="Error among cases, error among controls and coverage in each group, for local and conditional calibration.",
        **where,
    )
    lower = subgroups.set_index("method")[["error_cases_low", "error_controls_low"]]
    judged = lower.notna().sum(axis="columns").groupby("method").sum()
    above = (lower > alpha).sum(axis="columns").groupby("method").sum()
    if judged.min():
        page.say(
            "Over all populations, outcomes, groups and both classes, the whole interval lies above alpha for {a:n} of the "
            "{m:n} errors that can be shown for `local`, and for {b:n} of {n:n} for `conditional`. Chance alone would put "
            "up to about one in forty there, and a group with few cases can hide a large error.",
            a=above["local"],
            m=judged["local"],
            b=above["conditional"],
            n=judged["conditional"],
        )
    page.table(
        chosen,
        [
            "variable",
            ("Group", "{group}"),
            "method",
            "sizes",
            *MEASURES[:2],
            ("Coverage", "{coverage:.0%}"),
        ],
        "Every group for {outcome}, trained on {train} and tested in {test}.",
        folded=True,
        **where,
    )

# %% [markdown]
# ## What does it cost?
#
# It usually costs single labels. Many of local calibration's calls can come from age alone: the young are called
# `control`, and the old `case`. Along the context, a call means "unusual for your age, sex and ancestry", so only what
# the model knows *beyond* the context can earn one. Even pure noise gives a single label to about twice alpha of
# people, those in its two tails, so that is the figure to beat.

# %% tags=["hide-input", "paper"]
if nhanes:
    noise = 2 * min(alpha, 1 - alpha)
    models = {
        (disease, "Seven predictors"): halves[disease],
        (disease, "Age, sex and duration"): over_halves(disease, SEVEN[:3]),
        (disease, "Age and sex"): over_halves(disease, SEVEN[:2]),
    } | {(name, "Seven predictors"): halves[name] for name in listed}
    price = pd.DataFrame(
        {"outcome": name, "knows": knows, **runs.groupby("method")["single"].mean()}
        for (name, knows), runs in models.items()
    )
    page.table(
        price,
        [
            "outcome",
            ("The model knows", "{knows}"),
            ("Local", "{local:.0%}"),
            ("Along age and sex", "{conditional:.0%}"),
        ],
        "The share of people with a single label, as means over random halves.",
        data=NHANES,
    )
    page.say(
        "For {outcome} with seven predictors, single labels go from {local:.0%} to {conditional:.0%}, where noise would "
        "give about {noise:.0%}. A model of age and sex alone knows nothing beyond its context. It could do no better "
        "than noise, so the package leaves everyone `uncertain`.",
        **price.iloc[0],
        noise=noise,
    )
    weak = price.query(
        "knows == 'Seven predictors' and conditional < 1.25 * @noise"
    )
    if len(weak):
        page.say(
            "For {names}, even seven predictors leave about as few single labels as noise would. Calls along the context "
            "then say very little.",
            names=weak["outcome"],
        )

# %% [markdown]
# ## When is the absolute risk the better guide?
#
# Whenever the decision turns on how likely the disease is. Age is a real cause of risk, and a call along the context sets it
# aside on purpose. An old person who is called `control` may be more likely to be ill than a young one who is called `case`.

# %% tags=["hide-input", "paper"]
if nhanes:
    runs = halves[disease].query("method == 'conditional'")
    calls = call_table(runs[P].to_numpy(), alpha)["call"].astype(str).to_numpy()
    ill = runs.assign(call=calls).pivot_table("y", "band", "call")
    ill = ill.reindex(AGE_BANDS, columns=["control", "uncertain", "case"])
    ill["observed"] = after.groupby("band")["y"].mean()
    ill["risk"] = after.groupby("band")["risk"].mean()
    page.table(
        ill.reset_index().assign(note="no such calls"),
        [
            ("Age", "{band}"),
            ("Called control", "{control:.0%}"),
            ("Uncertain", "{uncertain:.0%}"),
            ("Called case", "{case:.0%}"),
            ("First split: everyone", "{observed:.0%}"),
            ("First split: mean risk", "{risk:.0%}"),
        ],
        "The share who have {disease}, by age and by call along the context, over random halves. The last two columns "
        "set the column risk beside what was observed.",
        data=NHANES,
        disease=disease,
    )
    if ill["control"].notna().iloc[-1] and ill["case"].notna().iloc[0]:
        page.say(
            "Of people aged 75 or more who are called `control`, {old:.0%} are cases, beside {all_old:.0%} of everyone that "
            "old. Of those under 55 who are called `case`, {young:.0%} are. A `control` call is no all-clear.",
            all_old=runs.groupby("band")["y"].mean()[AGE_BANDS[-1]],
            old=ill["control"].iloc[-1],
            young=ill["case"].iloc[0],
        )

# %% [markdown]
# The column `risk` is calibrated along the same context, but remains an absolute risk: it still rises with age.
#
# | The question | Use |
# |---|---|
# | Is this person's risk high enough to treat? | `risk`, against a [threshold](decisions.ipynb) |
# | Where will a fixed number of tests find the most cases? | `risk`, highest first |
# | Who can be passed over, without the misses falling on the young or on one ancestry? | The call along the context |
# | Who stands out among their peers, and may merit an early look? | The call along the context, with `risk` beside it |
#
# ## What is guaranteed?
#
# | Claim | Standing |
# |---|---|
# | Each class's error is at most alpha in the population as a whole | **Guaranteed**, on average over calibrations and however poor the curves, if new people are exchangeable with the local ones. In the training population it is approximate. |
# | The error is near alpha at each age, sex and ancestry | **Observed**, roughly and not in every group. It needs the context to change the scores' mean and spread smoothly, and not their shape. |
# | The error is at most alpha for each single person | **Impossible** without further assumptions, for any method that makes useful calls {cite:p}`barber2021`. |
#
# ## Recap
#
# - An error level that holds on average can fail badly in the young, in the old, or at one end of ancestry. Look at the groups.
# - Ranking a score by how unusual it is for its context spreads the error more evenly, and keeps the population's guarantee.
# - The price is fewer single labels, and a call that is relative to one's peers. To decide on treatment, read the risk.
#
# ## Limits
#
# With 60 local cases or fewer, all are ranked and none is spent on learning, so the cases' curve rests on the training population and the local
# controls. Young cases are few, and their error has a wide interval. Nothing is held along a column that is not in the
# context, and someone outside the range of the calibration's context is `uncertain`.

# %% [markdown] tags=["paper"]
# The curves are held back by ridge penalties, which we chose on these same NHANES people and this same simulator. The
# errors by group in this chapter may therefore flatter the method, and a new cohort is the real test. Repeated halves also
# reuse the same people, and NHANES records disease that is already present, not disease to come. The formula for eGFR
# contains age, which ties that outcome to age more tightly than most.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A colleague wants the error to hold at every level of the polygenic score too, and adds the score to the context. The
# model's other predictors are age and sex. What happens to the calls?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# They vanish. The context now fixes the model's score, so nobody is unusual for their context and everyone is
# `uncertain`. The context should hold what you want to be fair across, and never the evidence that you want to use.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Calibrate `genetic` on the first 5,000 people of `admixed` along age and sex only. Among the other cases whose `ancestry`
# is above 0.8, store the share who are missed at alpha = 0.1 in `far_error`. Why is it not near 0.1?
# :::

# %% hint="Pass admixed[genetic.feature_names_in_] to recalibrated, with context=[\"age\", \"sex\"]. A case is missed if column 1 of predict_set is False." tags=["solution", "hide-cell"]
X = admixed[genetic.feature_names_in_]
partly = genetic.recalibrated(X[:5000], admixed["y"][:5000], context=["age", "sex"])
far = admixed[5000:].query("y == 1 and ancestry > 0.8")
far_error = float(np.mean(~partly.predict_set(X.loc[far.index], 0.1)[:, 1]))
page.say(
    "The error is held only along the context, and this one leaves out the PCs."
)
far_error
