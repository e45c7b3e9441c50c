# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What a screen costs and promises
#
# The [last chapter](screening.ipynb) built the diabetes screen of {cite:t}`khattab2026`. We call their paper *the
# source*. The screen's stage 1 reads health records and 73 polygenic scores, and flags people for a blood test. A
# clinic will ask more than how well it ranks them. Does it find more cases than a free questionnaire, does that pay
# for the scores, and how many cases will it miss? The [glossary](../book/glossary.md) has the book's terms.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compare two screening rules at equal specificity.
# - Turn extra cases into money, and see what that sum assumes.
# - Fix the share of cases missed, and count the price in blood tests.
# :::

# %% tags=["parameters", "hide-input", "public-data"]
alpha = 0.05
folds = 5
seed = 0
n_bootstrap = 1000
cohort_fraction = 0.3  # 1.0 gives the published sizes
tuning_trials = 8
calibration_draws = 200

# %% tags=["hide-input", "definitions"]
import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from mccprs.book.page import NHANES, SIMULATED, Page
from mccprs.conformal.folds import stratified_splits
from mccprs.conformal.planning import cases_needed
from mccprs.evaluation.nri import nri
from mccprs.evaluation.roc import auroc, paired_auroc_test
from mccprs.evaluation.thresholds import youden_metrics
from mccprs.evaluation.validity import share
from mccprs.figures import plots
from mccprs.figures.tables import interval
from mccprs.practice.screening.ada import HIGH_RISK, ada_points
from mccprs.practice.screening.boosting import fit_boosted
from mccprs.practice.screening.imputation import impute
from mccprs.practice.screening.manifest import CLINICAL, PUBLISHED, SCORES
from mccprs.practice.screening.rates import flag_rates
from mccprs.practice.screening.simulate import simulate_cohort, three_parts
from mccprs.practice.screening.survey import SURVEY_PREDICTORS, undiagnosed_adults

# %% tags=["hide-input"]
page = Page(
    alpha=alpha, folds=folds, seed=seed, n_bootstrap=n_bootstrap, data=SIMULATED
)
source = PUBLISHED["results"]
RATES = [
    interval("Sensitivity", "sensitivity", ".1%"),
    interval("Specificity", "specificity", ".1%"),
]

# %% [markdown]
# ## The screen
#
# We take up the same two simulated cohorts and two of the same models: stage 1, and the *clinical* model, its twin
# without the scores. Both are fitted in the development cohort, and judged in the external one. Each flags people by
# Youden's rule, at the threshold with the largest sum of *sensitivity* (the share of cases flagged) and *specificity*
# (the share of controls left alone).

# %%
development = simulate_cohort("development", cohort_fraction, seed)
to_fit, to_cut, _ = three_parts(development, seed)
external = impute(
    simulate_cohort("external", cohort_fraction, seed), CLINICAL, seed
)
y = external["case"].to_numpy() == 1

tuning = {"trials": tuning_trials, "folds": folds, "seed": seed}
stage_1 = fit_boosted(to_fit, CLINICAL + SCORES, **tuning)
clinical = fit_boosted(to_fit, CLINICAL, **tuning)


def youden_flags(model):
    best = youden_metrics(to_cut["case"], model.score(to_cut), n_bootstrap=0)
    return model.score(external) >= best["threshold"]


score, flagged = stage_1.score(external), youden_flags(stage_1)
truth = pd.Series(np.where(y, "Cases", "Controls"), name="truth")
pd.crosstab(
    truth, np.where(flagged, "Flagged", "Not flagged"), colnames=["Stage 1"]
)

# %% [markdown]
# ## Does it beat the questionnaire?
#
# The American Diabetes Association's questionnaire, the *ADA test*, flags anyone with five points or more
# {cite:p}`cdc_risk_test`. Any rule finds more cases by flagging more people, so we give stage 1 the threshold that flags as
# many controls as its rival does. Finding that threshold takes external outcomes. So that nobody helps to set their own, we
# cut the cohort into folds, and each fold gets its threshold from the others.


# %% tags=["definitions"]
def matched_flags(y, score, rival):
    flags = np.empty(len(y), dtype=bool)
    for others, fold in stratified_splits(y.astype(int), folds, seed):
        controls = others[~y[others]]
        specificity = 1 - rival[controls].mean()
        flags[fold] = score[fold] > np.quantile(score[controls], specificity)
    return flags


# %%
ada = ada_points(external) >= HIGH_RISK
matched = matched_flags(y, score, ada)
rivals = pd.DataFrame(
    {"rule": rule} | flag_rates(y, flags)
    for rule, flags in {"ADA test": ada, "Stage 1, matched": matched}.items()
)

# %% tags=["hide-input"]
page.table(
    rivals,
    [("Rule", "{rule}"), *RATES, ("Flagged", "{flagged:.1%}")],
    "The external cohort at matched specificity, with 95% intervals.",
)


def verdict(moves):
    if moves["nri_low"] > 0:
        return "Stage 1 is ahead"
    return (
        "The questionnaire is ahead"
        if moves["nri_high"] < 0
        else "Neither is clearly ahead"
    )


moves = nri(y, matched, ada, n_bootstrap, seed)[-1]
page.say(
    "{verdict}. The *net reclassification improvement* (NRI), the gain in sensitivity plus the gain in specificity, "
    "is {nri:+.3f} (95% interval {nri_low:+.3f} to {nri_high:+.3f}). The source reports {published:+.3f}.\n\n"
    "The questionnaire is a hard rival here. It uses inactivity, which stage 1 never sees. It also counts family "
    "history, which stage 1 has little reason to learn: {family[0][1]:.0%} of development cases have one and "
    "{family[0][0]:.0%} of controls, against {family[1][1]:.0%} and {family[1][0]:.0%} in the external cohort.",
    family=[
        people.groupby("case")["family_history"].mean()
        for people in (development, external)
    ],
    **moves,
    verdict=verdict(moves),
    published=source["nri_against_ada"],
)

# %% [markdown]
# ## Does it pay?
#
# The source sets a year's cost of diabetes against the price of the scores, for every 1,000 people screened. Each extra case
# flagged earns a credit, and everyone's scores must be paid for. A *bootstrap* gives the interval: it redraws the numbers of
# cases gained and lost.


# %% tags=["definitions"]
def savings(y, new, old, credit, price):
    change = y * (new.astype(int) - old)  # -1 for a case lost, 1 for a case gained
    shares = np.bincount(change + 1, minlength=3) / len(y)
    redrawn = np.random.default_rng(seed).multinomial(len(y), shares, n_bootstrap)
    low, high = np.quantile(redrawn @ [-1, 0, 1] / len(y), [0.025, 0.975])
    extra = pd.Series(
        {"saving": change.mean(), "saving_low": low, "saving_high": high}
    )
    return {"extra_cases": 1000 * change.mean(), **1000 * (extra * credit - price)}


# %% [markdown]
# The source gives no formula. Its totals agree with its NRI if each case found saves a year's cost *and* each case missed
# loses it, so we infer that it counts both. A case that moves from missed to found is then worth the cost twice. We show that
# sum, and the one that counts it once.

# %%
care, prices = PUBLISHED["costs"]["annual_care"], PUBLISHED["costs"]["score_prices"]
money = pd.DataFrame(
    {"times": times, "price": price} | savings(y, matched, ada, times * care, price)
    for times in (2, 1)
    for price in prices
)
credits = money["times"] * money["extra_cases"]
money["break_even"] = (1000 * money["price"] / credits).where(credits > 0)

# %% tags=["hide-input"]
reported = pd.DataFrame(
    source["savings"], index=["published", "published_low", "published_high"]
).T
page.table(
    money.merge(
        reported.rename_axis("price").reset_index().assign(times=2), "left"
    ).assign(
        counted=lambda table: table["times"].map({2: "Twice", 1: "Once"}),
        note="none",
    ),
    [
        ("Case counted", "{counted}"),
        ("Price of scores", "{price:n}"),
        interval("Saving", "saving", "n"),
        ("Break-even cost of care", "{break_even:n}"),
        interval("Published saving", "published", "n"),
    ],
    "Savings of stage 1 over the ADA test, in US dollars for each 1,000 people screened, with 95% intervals. "
    "The price of scores is for one person. "
    "A year's care costs {care:n}; break-even is what it would have to cost for the scores to pay.",
    data=f"{SIMULATED}, beside published values",
    care=care,
)
theirs = (source["savings"][prices[0]][0] + 1000 * prices[0]) / (2 * care)
page.say(
    "At the lower price and with each case counted twice, the scores {answer} here. They find {ours:+.1f} extra "
    "cases for every 1,000 people, where the source's saving implies {theirs:+.1f}. Counting each case once, the "
    "source's own saving would be {once:n} dollars.",
    theirs=theirs,
    ours=money["extra_cases"].iloc[0],
    answer="pay" if money["saving"].iloc[0] > 0 else "do not pay",
    once=theirs * care - 1000 * prices[0],
)

# %% [markdown]
# Flagging a case does not prevent it, so the credit is generous. The interval covers sampling alone, and leaves out
# that larger doubt. Compare the break-even with what you believe early warning is worth.
#
# ## Whom do the scores rescue?
#
# A case is *rescued* if stage 1 flags them and the clinical model does not, again at matched specificity. The
# source counts these by quartile of the diabetes score. We also count the reverse.


# %% tags=["definitions"]
def changes_by_quartile(y, polygenic, new, old):
    quartile = pd.qcut(polygenic, 4, labels=["Q1", "Q2", "Q3", "Q4"])
    people = pd.DataFrame(
        {
            "quartile": quartile,
            "Cases": y,
            "Rescued": new & ~old,
            "Lost": old & ~new,
        }
    )
    return people[y].groupby("quartile", observed=True).sum()


# %%
without_scores = youden_flags(clinical)
with_scores = matched_flags(y, score, without_scores)
changes = changes_by_quartile(
    y, external["prs_diabetes"], with_scores, without_scores
)
changes

# %% tags=["hide-input", "slide"]
page.figure(
    plots.dots(
        pd.concat(
            changes.reset_index().assign(
                change=change, **share("share", changes[change], changes["Cases"])
            )
            for change in ("Rescued", "Lost")
        ),
        "share",
        "quartile",
        hue="change",
        percent=True,
        xlabel="Share of the quartile's cases",
    ),
    "External cases rescued and lost by adding the scores, with 95% intervals. Q4 has the highest diabetes scores.",
    alt="The shares of cases rescued and lost in each quartile of the diabetes score.",
)
rescued = changes["Rescued"] / changes["Cases"]
gradient = (
    chi2_contingency(
        [changes["Rescued"], changes["Cases"] - changes["Rescued"]]
    ).pvalue
    if rescued.any()
    else 1
)
page.say(
    "The share rescued runs from {low:.1%} in Q1 to {high:.1%} in Q4 (chi-squared p-value {p:p}); the source has "
    "{Q1:.1%} and {Q4:.1%}. Expect such a gradient from any model that uses the score, since it moves high scorers "
    "up and low scorers down. The balance is what counts: {Rescued:n} cases rescued and {Lost:n} lost.",
    low=rescued.iloc[0],
    high=rescued.iloc[-1],
    p=gradient,
    **changes.sum(),
    **source["rescued_external"],
)

# %% [markdown]
# ## A first stage with a promise
#
# Here we leave the source. Youden's rule treats sensitivity and specificity as equally precious, and promises neither. A
# screen would rather say: *we miss at most a share alpha of cases*. That is the case half of
# [Mondrian conformal prediction](mondrian.ipynb). Rank each new person among known cases, who are said to *calibrate* the
# rule. Send them for a test unless their score is among the lowest alpha.


# %% tags=["definitions"]
def conformal_flags(known_cases, score):
    at_or_below = np.sort(known_cases).searchsorted(score, "right")
    return (at_or_below + 1) / (len(known_cases) + 1) > alpha


# %%
carried = conformal_flags(stage_1.score(to_cut.query("case == 1")), score)
fixed = {"Youden, development": flagged, "Conformal, development": carried}
pd.DataFrame(
    {
        rule: {"Cases missed": 1 - flags[y].mean(), "People tested": flags.mean()}
        for rule, flags in fixed.items()
    }
).T.round(3)

# %% [markdown]
# The second row is that rule, judged in the external cohort, but its known cases came from the development cohort.
# The promise holds only for new cases who are *exchangeable* with them, as if drawn from the same population, and the
# external ones are not. Whatever this rule misses, it promised nothing.
#
# So we calibrate on external cases: those in a random half of each population. One threshold can be shared by the whole
# cohort, or each population can have its own. Every rule is judged on the other half.

# %% tags=["definitions"]
SHARED, OWN = "Conformal, whole cohort", "Conformal, own population"


def one_split(y, score, groups, fixed, rng):
    known = np.zeros(len(y), dtype=bool)
    for group in groups.values():
        for members in (np.flatnonzero(group & y), np.flatnonzero(group & ~y)):
            known[rng.choice(members, len(members) // 2, replace=False)] = True
    for name, group in groups.items():
        new, own = group & ~known, score[known & y & group]
        rules = {
            OWN: conformal_flags(own, score[new]),
            SHARED: conformal_flags(score[known & y], score[new]),
        } | {rule: flags[new] for rule, flags in fixed.items()}
        for rule, flags in rules.items():
            yield rule, name, len(own), 1 - flags[y[new]].mean(), flags.mean()


# %% [markdown]
# One split is luck, so we repeat it many times. The next table gives the mean share of cases missed.


# %% tags=["definitions"]
def many_splits(people, score, fixed):
    y, population = people["case"].to_numpy() == 1, people["population"]
    groups = {
        name: (population == name).to_numpy()
        for name in population.value_counts().index
    }
    rng = np.random.default_rng(seed)
    rows = [
        row
        for _ in range(calibration_draws)
        for row in one_split(y, score, groups, fixed, rng)
    ]
    return pd.DataFrame(
        rows, columns=["rule", "population", "own_cases", "missed", "tested"]
    )


# %%
splits = many_splits(external, score, fixed)
splits.pivot_table("missed", "rule", "population", sort=False).round(3)


# %% tags=["hide-input", "slide"]
def show_splits(splits, data):
    words = {"missed": "Cases missed", "tested": "People sent for a blood test"}
    long = splits.rename(columns=words).melt(
        ["rule", "population"], list(words.values()), "panel"
    )
    values = long.groupby(["panel", "rule", "population"], sort=False)["value"]
    summary = (
        values.mean()
        .to_frame()
        .assign(value_low=values.quantile(0.025), value_high=values.quantile(0.975))
    )
    figure = plots.dots(
        summary.reset_index(),
        "value",
        "population",
        hue="rule",
        panel="panel",
        xlabel="Share",
        percent=True,
        share=False,
    )
    figure.axes[0].axvline(alpha, color="grey", ls="--", lw=0.9)
    page.figure(
        figure,
        "The promise and its price. Points are means over {draws} splits, and lines hold the middle 95% of the splits. "
        "The dashed line is alpha.",
        alt="For each population and rule, the share of cases missed beside the share of people sent for a test.",
        data=data,
        draws=calibration_draws,
    )
    page.table(
        splits.groupby(["population", "rule"], sort=False, as_index=False).agg(
            missed=("missed", "mean"),
            worst=("missed", "max"),
            tested=("tested", "mean"),
        ),
        [
            "population",
            ("Rule", "{rule}"),
            ("Missed, mean", "{missed:.1%}"),
            ("Missed, worst split", "{worst:.1%}"),
            ("Tested, mean", "{tested:.0%}"),
        ],
        "Cases missed and people tested under each rule.",
        data=data,
        folded=True,
    )


def span(splits, rule, column):
    means = splits[splits["rule"] == rule].groupby("population")[column].mean()
    return f"{means.min():.1%} to {means.max():.1%}"


show_splits(splits, SIMULATED)
smallest = splits.query("rule == @OWN and own_cases == own_cases.min()")
page.say(
    "Across the populations, Youden's threshold misses {youden} of cases and tests {cheap} of people. Calibrated in "
    "each population at alpha = {alpha:g}, the conformal threshold misses {own} on average, and tests {dear}.\n\n"
    "The promise is about that average. The {population} group has {own_cases:n} calibration cases, and one split in "
    "twenty misses {unlucky:.0%} of its cases or more. With fewer than {needed} known cases, everyone would be tested.",
    youden=span(splits, "Youden, development", "missed"),
    cheap=span(splits, "Youden, development", "tested"),
    own=span(splits, OWN, "missed"),
    dear=span(splits, OWN, "tested"),
    alpha=alpha,
    needed=cases_needed(alpha),
    unlucky=smallest["missed"].quantile(0.95),
    **smallest.iloc[0][["population", "own_cases"]],
)

# %% [markdown]
# Our simulated ancestries differ only in how well the scores work, so a shared threshold can serve them fairly well. Real
# groups also differ in age and build.
#
# ## On real people
#
# NHANES {cite:p}`nhanes`, a US health survey, measures HbA1c, a marker of blood sugar, in adults who have never been told
# that they have diabetes. We call 6.5% or more a case. There are no genotypes, so stage 1 gets the ADA test's seven inputs,
# with age and BMI as measured, and waist size. We fit it in 2011-2014 and test it in 2015-2018.

# %%
adults = page.public_data(undiagnosed_adults)
if adults is not None:
    early, late = adults[adults["early"]], adults[~adults["early"]]
    real_y, points = late["case"].to_numpy() == 1, ada_points(late)
    real_score = fit_boosted(early, SURVEY_PREDICTORS, **tuning).score(late)

    real_ada = points >= HIGH_RISK
    real_matched = matched_flags(real_y, real_score, real_ada)
    real_splits = many_splits(late, real_score, {"ADA test": real_ada})

# %% tags=["hide-input"]
if adults is not None:
    rules = {
        "ADA test": (points, real_ada),
        "Stage 1, matched": (real_score, real_matched),
    }
    page.table(
        pd.DataFrame(
            {"rule": rule}
            | auroc(real_y, values)._asdict()
            | flag_rates(real_y, flags)
            for rule, (values, flags) in rules.items()
        ),
        [("Rule", "{rule}"), interval("AUROC", "auroc", ".3f"), *RATES],
        "Undiagnosed diabetes in {n:n} adults, of whom {cases:n} are cases, with 95% intervals. AUROC is the chance "
        "that a random case outscores a random control.",
        data=NHANES,
        n=len(late),
        cases=real_y.sum(),
    )
    moves = nri(real_y, real_matched, real_ada, n_bootstrap, seed)[-1]
    page.say(
        "{verdict}. Stage 1 differs from the questionnaire by {gap.difference:+.3f} in AUROC ({gap.difference_low:+.3f} "
        "to {gap.difference_high:+.3f}), with an NRI of {nri:+.3f} ({nri_low:+.3f} to {nri_high:+.3f}). Those "
        "are figures for everyone together. The next figure takes each group in turn.",
        verdict=verdict(moves),
        gap=paired_auroc_test(real_y, real_score, points),
        **moves,
    )
    show_splits(real_splits, NHANES)
    page.say(
        "Depending on the group, the ADA test misses {ada} of cases, and one conformal threshold for all misses "
        "{shared}. A threshold for each group misses {own}, and tests {dear} of people where the ADA test sends "
        "{cheap}. Each group has only {few} to {many} calibration cases. Ranks are whole numbers, so the mean can "
        "fall well below alpha, and the extra caution is paid for in tests.",
        ada=span(real_splits, "ADA test", "missed"),
        shared=span(real_splits, SHARED, "missed"),
        own=span(real_splits, OWN, "missed"),
        dear=span(real_splits, OWN, "tested"),
        cheap=span(real_splits, "ADA test", "tested"),
        few=real_splits["own_cases"].min(),
        many=real_splits["own_cases"].max(),
    )

# %% [markdown]
# ## Recap
#
# - Compare screening rules at matched specificity, and count the cases lost as well as those gained.
# - A saving rests on what an early flag is assumed to be worth.
# - An AUROC can survive a move to a new population while a threshold does not. Conformal prediction has the same weakness and
#   [the same repair](shift.ipynb): keep the model, and calibrate it on local cases.
# - Calibration fixes how many cases are missed. The model decides how many blood tests that takes.
#
# ## Limits
#
# The cohorts are simulated, with [the last chapter's limits](screening.ipynb). Intervals treat the fitted models and
# thresholds as fixed. The repeated splits share one cohort, so they understate how much a rule's miss rate would vary in a
# new one.
#
# In NHANES a case is one high HbA1c today, not a diagnosis within five years. "Inactive" means no moderate or
# vigorous activity at work, in travel or at leisure. Groups are self-reported, and we ignore the survey weights.
# The conformal promise covers stage 1 alone: stage 2 loses further cases.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A clinic has records of 15 cases from one group, and wants to miss at most 5% of that group's cases. Whom does
# `conformal_flags` send for a test?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# Everyone. Even a person who scores below all 15 cases gets 1/16, which is above 0.05. The promise is kept, but the screen
# saves no tests until there are 19 known cases.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Do the scores save blood tests? Repeat the splits of the external cohort with the scores of the model `clinical`. Store the
# mean share of the European group tested under their own calibration in `tested_without_scores`, and compare it with stage 1's.
# :::

# %% hint="Call many_splits with no fixed rules, {}. Average `tested` where the rule is OWN and the population is European." tags=["solution", "hide-cell"]
without = many_splits(external, clinical.score(external), {})
european = without.query("rule == @OWN and population == 'European'")
tested_without_scores = float(european["tested"].mean())
tested_without_scores
