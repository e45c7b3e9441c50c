# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Holding the error level in every population
#
# Calibrated in one population and used in another, Mondrian cross-conformal prediction (MCCP) can leave out the true
# label more often than the error level *alpha* allows. {cite:t}`kodji2026` leave this open. With a few dozen local cases
# there is a repair that carries a guarantee. Without them there are only partial ones. Each has a price in *coverage*,
# the share of people who get a single label.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compare four ways to calibrate, by their error in each class and their price in coverage.
# - Plan how many local cases an error level needs.
# - Know when the repairs without labels fail.
# :::

# %% tags=["parameters", "hide-input", "any-study", "slow", "public-data"]
study = "simulated"  # or "nhanes", or the path of a study file
# None keeps the study's own value.
alpha = None
folds = None
seed = None
n_bootstrap = None
outcomes = None
penalty = None
l1_ratio = None
combine = None
horizon = None
repeats = 80  # of each simulated scenario
strength = 1.0
kinds = ["none", "means", "variances", "effects", "prevalence", "all"]
splits = 200  # of each test population into calibration and test people

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from mccprs.book.page import EXACT, Page
from mccprs.book.parameters import like
from mccprs.conformal.planning import cases_needed, plan
from mccprs.evaluation.repeats import MEASURES, exceeds, summarise
from mccprs.figures import plots, results
from mccprs.figures.tables import interval

page = Page(
    study,
    alpha=alpha,
    folds=folds,
    seed=seed,
    n_bootstrap=n_bootstrap,
    outcomes=outcomes,
    penalty=penalty,
    l1_ratio=l1_ratio,
    combine=combine,
    horizon=horizon,
)
alpha = page.study.alpha
kinds = like([""], kinds)  # plain papermill gives a list as text
FOUR = ["published", "recentred", "weighted", "local"]


def show_errors(table, y, caption, data=None):
    """A figure for each outcome, of which the last is open."""
    for outcome, rows in table.groupby("outcome", sort=False):
        page.figure(
            results.error_and_coverage(rows, y, alpha),
            "{outcome}: " + caption + " The dashed line is alpha.",
            alt="{outcome}: error among cases, error among controls and coverage, for each method and population.",
            data=data,
            folded=outcome != table["outcome"].iloc[-1],
            outcome=outcome,
        )


def show_halves(halves, data=None):
    shown = halves[halves["method"].isin(FOUR)]
    show_errors(
        results.with_spread(shown[shown["outcome"] == shown["outcome"].iloc[-1]]),
        "comparison",
        "the mean over random halves, and the middle 95% of single halves.",
        data,
    )
    page.report_gaps(shown)
    local = halves.query("method == 'local'").dropna(subset=MEASURES)
    if len(local):
        page.say(
            "Over {splits} splits and all outcomes, the highest mean error of `local` in either class is {top:.1%}. "
            "That estimate has Monte Carlo error, and among unrelated people its true value is at most alpha. A single "
            "calibration varies more: where it varies most, one in forty misses {tail:.0%} of cases or more. On "
            "average {new:.0%} of people get a single label, against {old:.0%} for `published`.",
            splits=splits,
            top=local[MEASURES[:2]].max().max(),
            tail=local["error_cases_spread_high"].max(),
            old=halves.query("method == 'published'")["coverage"].mean(),
            new=local["coverage"].mean(),
        )
    page.table(
        shown,
        [
            "outcome",
            "comparison",
            "method",
            "error_cases",
            "error_controls",
            "coverage",
        ],
        "Means over random halves, for every outcome. The Monte Carlo intervals cover the choice of halves, not of people.",
        data=data,
        folded=True,
    )


# %% [markdown]
# ## Four ways to calibrate
#
# The fitted model stays the same. Only the people that a new score is ranked against change.
#
# | Method | Needs | What it does | Promise |
# |---|---|---|---|
# | `published` | Nothing | Ranks among the training population | None, once the population changes |
# | `recentred` | Local predictors | Moves the calibration scores to the local mean and SD | None |
# | `weighted` | Local predictors | Weights calibration people by their resemblance to locals {cite:p}`tibshirani2019` | About alpha, if only the predictors shift and the weights are right |
# | `local` | Local outcomes | Ranks among local people of the same class | At most alpha, if new people are exchangeable with them |

# %% [markdown] tags=["paper"]
# Each takes a line or two. Here a model from the simulated ADVANCE trial meets the South Asian group, SA. Its first 800
# people are the local sample, and the rest are new. A *prediction set* is a pair of booleans: whether "control" stays,
# and whether "case" does. (The [glossary](../book/glossary.md) has the other terms.)

# %% tags=["paper"]
from mccprs.conformal.weighted import density_ratio, weighted_p_values

known = page.simulated.study.outcomes
outcome = "mi" if "mi" in known else known[0]
model = page.simulated.model("ADVANCE", outcome)
training = page.simulated.cohort.labelled("ADVANCE", outcome)
sample = page.simulated.cohort.labelled("SA", outcome)
X, y = sample.X.to_numpy(), sample.y

local = model.recalibrated(X[:800], y[:800])
weights = density_ratio(training.X, X[800:])
four_sets = {
    "published": model.predict_set(X[800:], alpha),
    "recentred": model.recentred(X[:800]).predict_set(X[800:], alpha),
    "weighted": weighted_p_values(model, X[800:], *weights).p > alpha,
    "local": local.predict_set(X[800:], alpha),
}

# %% tags=["hide-input", "paper"]
from mccprs.book.page import SIMULATED
from mccprs.evaluation.validity import validity_table


def show_sets(named_sets, caption):
    page.table(
        pd.concat(
            validity_table(sets.astype(float), y[800:], alpha).assign(method=name)
            for name, sets in named_sets.items()
        ),
        ["method", "sizes", "error_cases", "error_controls", "coverage"],
        caption
        + " {outcome} in SA, with {n} cases in the local sample, and exact 95% intervals.",
        outcome=outcome,
        n=y[:800].sum(),
        data=SIMULATED,
    )


show_sets(four_sets, "The four ways, on the same new people.")

# %% [markdown] tags=["paper"]
# One small sample has wide intervals, and one local calibration can be lucky or unlucky. The rest of the chapter gathers more evidence.

# %% [markdown]
# ## In this study
#
# For `local`, each person is calibrated on everyone else in their population outside their own family. Error is
# then near alpha by construction, so its line shows where the error on *new* people would lie for a calibration set
# of this size. The other lines are exact binomial intervals. In a training population, `local` is `published`.

# %%
validity = page.results("validity").query("alpha == @alpha and method in @FOUR")

# %% tags=["hide-input"]
page.report_skipped()
show_errors(
    validity,
    "comparison",
    "error in each class, and the share with a single label.",
)
page.report_gaps(validity)
page.table(
    validity,
    [
        "outcome",
        "comparison",
        "method",
        "sizes",
        "error_cases",
        "error_controls",
        "coverage",
    ],
    "The four methods in every comparison.",
    folded=True,
)
overlap = page.results("overlap")
if len(overlap):
    page.table(
        overlap,
        [
            "outcome",
            "comparison",
            ("Training cases", "{training_cases:n}"),
            ("Effective cases", "{effective_cases:.0f}"),
            ("Effective controls", "{effective_controls:.0f}"),
            ("Cannot be called control", "{no_overlap:.0%}"),
        ],
        'What weighting leaves. Someone unlike the training cases outweighs them all, and keeps the label "case" '
        "whatever their score.",
        folded=True,
    )

# %% [markdown]
# Cross-fitting hides how much one calibration varies. To see that, split each test population at random, calibrate
# on one half, measure on the other, and repeat. Random halves are exchangeable, so the mean must hold; read the spread.

# %%
halves = page.results("repeated_splits", repeats=splits)

# %% tags=["hide-input"]
if halves.empty:
    page.say(
        "*This needs a test population that was not trained on, with enough people.*"
    )
else:
    show_halves(halves)

# %% [markdown]
# ## How many local cases?
#
# With $n$ calibration cases, a label is excluded for the $k = \lfloor \alpha (n + 1) \rfloor$ strangest ranks. The
# error on new cases then follows a Beta$(k,\, n + 1 - k)$ law from one calibration set to the next. Its mean is at
# most alpha, but a given clinic has one calibration set, not the mean. The *training-conditional* option lowers $k$
# until the error is at most alpha in all but a share delta of calibration sets {cite:p}`vovk2012`.

# %%
cases = np.arange(5, 301)
plans = pd.concat(
    [
        plan(cases, alpha).assign(promise="On average"),
        plan(cases, alpha, delta=0.1).assign(promise="In 9 calibrations of 10"),
    ]
)

# %% tags=["hide-input", "slide"]
page.figure(
    plots.curves(
        plans,
        "n_cases",
        "error",
        panel="promise",
        reference=alpha,
        percent="y",
        xlabel="Local cases",
        ylabel="Error among new cases",
    ),
    "Mean error, and the range that holds 95% of calibration sets. The grey line is alpha.",
    alt="A saw-toothed mean error at or under alpha, inside a band that narrows as local cases grow.",
    data=EXACT,
)
page.say(
    "At alpha = {alpha:g}, nobody can be called `control` with fewer than {least} cases, or {strict} with "
    "`delta=0.1`. With 100 cases, the realised error still lies anywhere from {error_low:.1%} to {error_high:.1%}.",
    alpha=alpha,
    least=cases_needed(alpha),
    strict=cases_needed(alpha, 0.1),
    **plan(100, alpha).iloc[0],
)
page.table(
    pd.DataFrame(
        {
            "alpha": level,
            "least": cases_needed(level),
            "strict": cases_needed(level, 0.1),
        }
        for level in sorted({0.01, 0.02, 0.05, 0.1, 0.2, alpha})
    ),
    [
        "alpha",
        ("Needed, on average", "{least:n}"),
        ("Needed, in 9 calibrations of 10", "{strict:n}"),
    ],
    "Local cases needed for each alpha. With fewer, nobody can be called control.",
    data=EXACT,
)

# %% [markdown]
# | You have | Do this |
# |---|---|
# | At least the cases in that table | Calibrate locally, with `recalibrated`. |
# | Fewer, such as 10 | Calibrate locally all the same. The `case` calls rest on the controls, so they hold. For `control` calls, accept an alpha for cases of at least 1/(n + 1), which is 0.091 for 10 cases. |
# | Predictors but no outcomes | No method can promise alpha. Try weighting if the populations overlap, report the calls as unchecked, and collect outcomes. |

# %% [markdown] tags=["paper"]
# The classes need not share a level. Missing a case usually costs more than a false alarm, and a looser level for
# controls buys more `case` calls without touching the promise to cases.

# %% tags=["paper"]
options = {
    "One alpha": local.predict_set(X[800:], alpha),
    "Controls at 0.2": local.predict_set(X[800:], {"control": 0.2, "case": alpha}),
    "With delta 0.1": local.predict_set(X[800:], alpha, delta=0.1),
}

# %% tags=["hide-input", "paper"]
show_sets(options, "Three promises from one local calibration.")

# %% [markdown] tags=["paper"]
# ## Four kinds of shift
#
# To learn *why* a method fails we need the truth. Each repeat trains an MI model on 4,098 simulated people like WB,
# then meets a population changed in no way, in one of these four ways, or in all. At strength 1:
#
# - **Means and PCs move.** Every score falls by half an SD, and two PCs move by two SDs.
# - **Variances change.** Score SDs grow by half, and PC SDs double.
# - **Effects weaken.** Every log odds ratio loses 40%.
# - **Prevalence rises.** It triples, while cases and controls each look as before.
#
# One more method joins in. *PC-adjusted* standardises each polygenic score in mean and variance given the PCs, using
# unlabelled people of both populations, and leaves the PCs out of the model. The *oracle* calibrates on true risks,
# as if local data were unlimited. Errors are measured against true risks in 2,000 further people.

# %% tags=["paper"]
from mccprs.experiments.scenarios import run_scenarios

settings = page.study.parameters.model_copy(update={"combine": "pooled"})
runs = run_scenarios(settings, kinds, [strength], repeats=repeats)
summary = summarise(runs, ["scenario", "method", "local_cases"])

# %% tags=["hide-input", "paper", "slide"]
main = summary.query(
    "(local_cases == 0 and method != 'oracle, refitted') or (method == 'local' and local_cases == 40)"
)
page.figure(
    results.error_and_coverage(main, "scenario", alpha),
    "Means over {n} repeats, with Monte Carlo intervals. Local calibration has 40 cases, and folds are pooled.",
    alt="Published error is far above alpha under most shifts. Local and oracle hold it in all six.",
    n=repeats,
    data=SIMULATED,
)
page.table(
    summary,
    [
        ("Scenario", "{scenario}"),
        "method",
        ("Local cases", "{local_cases}"),
        "error_cases",
        (
            "Single repeats",
            "{error_cases_spread_low:.1%} to {error_cases_spread_high:.1%}",
        ),
        "error_controls",
        interval("Coverage", "coverage", ".1%"),
    ],
    "Every method in every scenario: means with Monte Carlo intervals, and the middle 95% of single repeats.",
    data=SIMULATED,
)

# %% [markdown] tags=["paper"]
# ### Without labels

# %% tags=["remove-input", "paper"]
worst = summary.query("local_cases == 0").set_index(["scenario", "method"])
worst = worst.assign(
    error=worst[["error_cases", "error_controls"]].max(axis="columns")
)
if "all" in kinds:
    every = worst.loc["All at once"]
    excess = every["error"] - alpha
    page.say(
        "With all shifts at once, the worse class's error is {published:.1%} as published. Recentring takes it to "
        "{recentred:.1%}"
        + (
            ", which removes {removed:.0%} of the excess"
            if excess["published"] > 0.01
            else ""
        )
        + ", and PC adjustment to {adjusted:.1%}. Weighting gives {weighted:.1%}, but its calibration cases "
        "are worth {effective:.0f} people, and {covered:.1%} get a single label against the oracle's {oracle:.1%}.",
        published=every["error"]["published"],
        recentred=every["error"]["recentred"],
        removed=1 - max(excess["recentred"], 0) / excess["published"],
        adjusted=every["error"]["PC-adjusted"],
        weighted=every["error"]["weighted"],
        effective=runs.query("scenario == 'All at once'")["effective_cases"].mean(),
        covered=every["coverage"]["weighted"],
        oracle=every["coverage"]["oracle"],
    )
if "prevalence" in kinds:
    page.say(
        "**Recentring can do harm.** When only prevalence rises, the published calibration is right, and its worse "
        "error is {published:.1%}. Recentring mistakes the extra cases for a shift, and makes it {recentred:.1%}.",
        **worst.loc["Prevalence rises", "error"],
    )
if "effects" in kinds:
    page.say(
        "**Nothing without labels can see weaker effects**, because the predictors look the same. The worse error is "
        "{published:.1%} as published, {recentred:.1%} recentred and {weighted:.1%} weighted.",
        **worst.loc["Effects weaken", "error"],
    )

# %% [markdown] tags=["paper"]
# PC adjustment removes only what the PCs predict. It cannot correct a difference in age, or a change in variance
# between populations that sit at the same place on the PCs.
#
# ### With 10 to 100 local cases
#
# Whole ranks waste error. At alpha = 0.05, 30 cases allow one rank in 31, which is 3.2%. Several deterministic rules
# try to get more from the same people:
#
# - **Trimmed** keeps only the first 19, 39, 59, ... people of each class, so that $k/(n+1)$ meets alpha. It is exactly
#   valid, but depends on the order of enrolment.
# - **Interpolated** puts the cut-off between two calibration scores. It is valid on average if the class's density
#   falls away through that tail. Use `recalibrated(..., interpolate=True)`.
# - **PC-adjusted** and **half to refit** try for a better score; the second spends half the cases on it.
#
# To trim, let `plan` say how many of a class to keep, and pass only those people to `recalibrated`.


# %% tags=["paper"]
def trim(members):
    plans = plan(np.arange(len(members), 0, -1), alpha)
    return members[: plans["n_cases"][plans["error"].round(12).idxmax()]]


kept = np.concatenate([trim(np.flatnonzero(y[:800] == label)) for label in (0, 1)])
trimmed = model.recalibrated(X[kept], y[kept])
interpolated = model.recalibrated(X[:800], y[:800], interpolate=True)

# %% tags=["hide-input", "paper"]
labelled = runs.query("local_cases > 0")
curve = summarise(
    labelled.groupby(
        ["method", "local_cases", "repeat"], sort=False, as_index=False
    )[MEASURES].mean(),
    ["method", "local_cases"],
)
oracles = runs.groupby("method")["coverage"].mean()
page.figure(
    plots.curves(
        curve,
        "local_cases",
        "coverage",
        hue="method",
        reference=oracles["oracle"],
        percent="y",
        xlabel="Local cases",
        ylabel="Coverage",
    ),
    "The price of few cases, averaged over the scenarios, with Monte Carlo intervals. The grey line is the oracle.",
    alt="Coverage climbs towards the oracle as local cases grow; trimmed and interpolated get there soonest.",
    data=SIMULATED,
)
plain = summary.query("method == 'local'")
page.figure(
    plots.curves(
        plain,
        "local_cases",
        "error_cases_spread",
        hue="method",
        panel="scenario",
        reference=alpha,
        percent="y",
        xlabel="Local cases",
        ylabel="Error among cases",
    ),
    "Plain local calibration: the mean error, and the middle 95% of single repeats. The grey line is alpha.",
    alt="In every scenario the mean error is at or under alpha, while single repeats spread well above it.",
    data=SIMULATED,
)
few = labelled.query("20 <= local_cases <= 50")
ranked = summarise(
    few.groupby(["method", "repeat"], as_index=False)[MEASURES].mean(), ["method"]
)
ranked = ranked.assign(
    high=few.groupby("method")["error_cases"].quantile(0.975).to_numpy()
)
candidates = summary.query("local_cases > 0")
failed = set(candidates.loc[exceeds(candidates, alpha), "method"])
ranked = ranked[~ranked["method"].isin(failed)].sort_values(
    "coverage", ascending=False
)
page.table(
    ranked,
    [
        "method",
        interval("Coverage", "coverage", ".1%"),
        "error_cases",
        "error_controls",
        ("97.5th percentile, cases", "{high:.1%}"),
    ],
    "Rules whose mean error held in both classes, with 20 to 50 local cases, best first.",
    data=SIMULATED,
)
page.say(
    "Plain `local` exceeds alpha beyond Monte Carlo error in {over} of {n} settings; its highest mean is {top:.1%}. "
    "With 20 to 50 cases the most single labels come from **{best}**: {covered:.1%} of people, against {plain:.1%} "
    "for plain `local`, {oracle:.1%} for the oracle and {refitted:.1%} for an oracle that also refits the model. "
    "Spending all of alpha has a price too: the error of a single calibration set is more often above it.",
    over=exceeds(plain, alpha).sum(),
    n=len(plain),
    top=plain[MEASURES[:2]].max().max(),
    best=ranked["method"].iloc[0],
    covered=ranked["coverage"].iloc[0],
    plain=few.query("method == 'local'")["coverage"].mean(),
    oracle=oracles["oracle"],
    refitted=oracles["oracle, refitted"],
)

# %% [markdown] tags=["paper"]
# ### Try it: shift and local cases
#
# Turn up all the shifts together, and then add local cases. The first slider moves the published error. The second
# moves only the spread and the price of the local one.

# %% tags=["hide-input", "paper", "slide"]
strengths, sizes = (0, 0.5, 1, 1.5), (10, 20, 40, 100, 200)
grid = run_scenarios(settings, ["all"], strengths, sizes, max(2, repeats // 2))
grid = summarise(grid, ["strength", "method", "local_cases"])
grid = grid[grid["method"].isin(FOUR)]


def under_shift(shift, n):
    rows = grid[(grid["strength"] == shift) & grid["local_cases"].isin([0, n])]
    figure = results.error_and_coverage(results.with_spread(rows), "method", alpha)
    figure.legends.clear()
    for ax, name in zip(figure.axes, MEASURES, strict=True):
        ax.set_xlim(np.array([-0.02, 1.05]) * grid[f"{name}_spread_high"].max())
    before, after = (
        rows.set_index("method").loc[name] for name in ("published", "local")
    )
    if n < cases_needed(alpha):
        repair = f"With only {n} local cases nobody can be called control, so no case is missed and none is ruled out."
    else:
        repair = (
            f"With {n} local cases the long-run mean is {plan(n, alpha)['error'][0]:.1%}; these repeats "
            f"estimate it at {after['error_cases']:.1%} (Monte Carlo interval {max(after['error_cases_low'], 0):.1%} to "
            f"{after['error_cases_high']:.1%})."
        )
    return figure, (
        f"The published method misses {before['error_cases']:.1%} of cases. {repair} "
        f"Under local calibration, {after['coverage']:.0%} of people get a single label."
    )


page.explorer(
    under_shift,
    {
        "Strength of shift": {s: f"{s:g}" for s in strengths},
        "Local cases": {n: str(n) for n in sizes},
    },
    start=[1, 40],
    caption="Means over repeats, and the middle 95% of single repeats. The dashed line is alpha.",
    alt="Error among cases, error among controls and coverage for the four methods.",
    data=SIMULATED,
)

# %% [markdown] tags=["paper"]
# ## On real people
#
# The same test by halves, in [NHANES](real_people.ipynb). There are no scores or PCs there to adjust.

# %% tags=["hide-input", "paper", "slide"]
from mccprs.book.page import NHANES

nhanes = page.nhanes()
if nhanes:
    real = nhanes.repeated_splits(splits)
    show_halves(real, NHANES)
    errors = real.assign(error=real[MEASURES[:2]].max(axis="columns")).pivot_table(
        "error", ["test", "outcome"], "method"
    )
    harmed = (errors["recentred"] > errors["published"]) & (
        errors["recentred"] > alpha
    )
    page.say(
        "Recentring lowers the worse class's error in {better} of {n} pairs of a group and an outcome, and in {worse} it raises that error to "
        "above alpha. These groups differ from the White group in prevalence as well as in age, and recentring cannot "
        "tell the two apart.",
        better=(errors["recentred"] < errors["published"]).sum(),
        n=len(errors),
        worse=harmed.sum(),
    )
    means = real.groupby("method")["coverage"].mean()
    page.say(
        "With three predictors the groups overlap well, which suits weighting. The highest error in "
        "any of them goes from {before:.1%} to {after:.1%}, and mean coverage from {old:.1%} to {new:.1%}.",
        before=errors["published"].max(),
        after=errors["weighted"].max(),
        old=means["published"],
        new=means["weighted"],
    )

# %% [markdown] tags=["paper"]
# Random halves cannot break exchangeability, but time can. A clinic calibrates on past patients and judges future ones,
# so calibrate each group on the surveys of 2005 to 2012, and test on those of 2013 to 2018.

# %% tags=["paper"]
from mccprs.conformal.pvalues import split_p_values

later = []
groups = (
    nhanes.predictions.query("model == 'full'").groupby(
        ["test", "outcome"], observed=True
    )
    if nhanes
    else []
)
for (group, name), rows in groups:
    people = rows.query("method == 'published'")
    year = nhanes.cohort.described["year"][people["row"]].to_numpy()
    past, future = people[year < 2013], people[year >= 2013]
    p_values = {
        "published": future[["p_control", "p_case"]].to_numpy(),
        "local": split_p_values(past["score"], past["y"], future["score"]),
    }
    later += [
        validity_table(p, future["y"], alpha).assign(
            test=group, outcome=name, method=method
        )
        for method, p in p_values.items()
    ]

# %% tags=["hide-input", "paper"]
if nhanes:
    over_time = pd.concat(later, ignore_index=True)
    show_errors(
        over_time,
        "test",
        "error in the later surveys, with exact 95% intervals.",
        NHANES,
    )
    forward = over_time.query("method == 'local'")
    page.say(
        "Across time, local calibration's error averages {cases:.1%} among cases and {controls:.1%} among controls. Its "
        "whole interval is above alpha in {over} of {n} results, one for each class, group and outcome. That is observed, not promised, and one "
        "calibration set can be unlucky without any drift.",
        cases=forward["error_cases"].mean(),
        controls=forward["error_controls"].mean(),
        n=2 * len(forward),
        over=(forward[["error_cases_low", "error_controls_low"]] > alpha)
        .sum()
        .sum(),
    )

# %% [markdown]
# ## Recap
#
# - Calibrate locally, by class. It is the only one of the four whose promise needs no assumption about the shift.
# - That promise is an average over the population. [Calibrate along age, sex and ancestry](who_is_missed.ipynb) too, as `mccprs fit` does.
# - Too few cases cost coverage, never validity. With more, the realised error comes nearer its mean.
# - Without labels, recentring is a gamble. Weighting can help where populations overlap, and abstains where they do not. Say so if you use them.
#
# ## Limits
#
# The promise needs new people to be exchangeable with the local calibration people, so it lapses if recruitment or
# diagnosis changes. It holds for a population as a whole, not for each age or sex within it, where
# [the error can be far higher](who_is_missed.ipynb). Repeated halves reuse the same people, so their intervals describe this sample and not the next.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A clinic has 12 local cases and calibrates locally at alpha = 0.05. Its error among cases is zero. Is that good news?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# It is no news. With 12 cases the smallest p-value is 1/13, so "case" is never excluded and nobody is called
# `control`. The clinic needs 19 cases, or an alpha of at least 1/13 for cases.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Calibrate `model` on all of AFR for `outcome`. Store in `afr_coverage` the share of *SA* (the array `X`) who get a
# single label at alpha = 0.1. Which promise covers those calls?
# :::

# %% hint="Use page.simulated.cohort.labelled(\"AFR\", outcome), then recalibrated and predict_set. A single label is a row that sums to 1." tags=["solution", "hide-cell"]
afr = page.simulated.cohort.labelled("AFR", outcome)
sets = model.recalibrated(afr.X.to_numpy(), afr.y).predict_set(X, 0.1)
afr_coverage = float(np.mean(sets.sum(axis=1) == 1))
page.say(
    "No promise covers them: a calibration is local only to the population that it came from."
)
afr_coverage
