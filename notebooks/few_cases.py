# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Calibrating on few cases
#
# [Local calibration](shift.ipynb) ranks a new person's score among local cases and among local controls, and so holds
# each class's error to the level *alpha*. Controls are plentiful, but a small population may offer only a few dozen
# cases. The promise survives that {cite:p}`vovk2012`. This chapter shows what is lost, and how to get some of it back.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Work out the error that a number of cases gives, on average and for one clinic.
# - Choose between a promise on average and one for the calibration in hand.
# - Get more single labels from the same few cases.
# :::

# %% tags=["parameters", "hide-input"]
alpha = 0.05
seed = 0
folds = 5
penalty = 0.01
l1_ratio = 0.5
repeats = 80  # of each simulated scenario
strength = 1.0
kinds = ["none", "means", "variances", "effects", "prevalence", "all"]

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from mccprs import MCCPClassifier
from mccprs.book.page import EXACT, SIMULATED, Page
from mccprs.book.parameters import like
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.planning import cases_needed, excluded_ranks, plan
from mccprs.evaluation.repeats import MEASURES, exceeds, performance, summarise
from mccprs.experiments.scenarios import draw, run_scenarios
from mccprs.figures import plots
from mccprs.figures.tables import interval

page = Page(
    data=SIMULATED,
    alpha=alpha,
    seed=seed,
    folds=folds,
    penalty=penalty,
    l1_ratio=l1_ratio,
    combine="pooled",  # a mean over folds errs under alpha, which would hide a small shift
)
kinds = like([""], kinds)  # plain papermill gives a list as text

# %% [markdown]
# ## What can 30 cases promise?
#
# We fit a model of heart attack (MI) on simulated people like the paper's White British group, and take it to a
# population whose polygenic scores are lower. A clinic there enrols people until it has 30 cases, and calibrates on
# them. Because the people are simulated, we can measure its error against the true risks of many more.

# %%
rng = np.random.default_rng(seed)
home, _ = draw(seed, "none", strength, 4098, rng)
base = ElasticNetLogistic(penalty, l1_ratio, random_state=seed)
model = MCCPClassifier(base, folds, random_state=seed).fit(home.X, home.y)
new, true_risk = draw(seed, "means", strength, 10_000, rng)


def enrol(n_cases):
    people, _ = draw(seed, "means", strength, 2000, rng)
    end = np.flatnonzero(people.y)[n_cases - 1] + 1
    return people.X[:end], people.y[:end]


clinics = [enrol(30) for _ in range(5)]
five = pd.DataFrame(
    performance(model.recalibrated(X, y).predict_set(new.X, alpha), true_risk)
    for X, y in clinics
)

# %% tags=["hide-input", "slide"]
RATES = [
    ("Error, cases", "{error_cases:.1%}"),
    ("Error, controls", "{error_controls:.1%}"),
    "coverage",
]
page.table(
    five.assign(
        clinic=list("ABCDE"), controls=[(y == 0).sum() for _, y in clinics]
    ),
    [("Clinic", "{clinic}"), ("Local controls", "{controls:n}"), *RATES],
    "Five clinics in one population, each with 30 cases. Coverage is the share with a single label.",
)
if k := int(excluded_ranks(30, alpha)):
    page.say(
        "A new case is equally likely to take any of 31 ranks among the 30 local ones. At alpha = {alpha:g} we may "
        "give up {k} of those ranks, so the mean error is {k}/31, or {mean:.1%}. But each clinic's cut-off rests on its "
        "own lowest cases, and these five miss between {least:.1%} and {most:.1%}.",
        alpha=alpha,
        k=k,
        mean=k / 31,
        least=five["error_cases"].min(),
        most=five["error_cases"].max(),
    )
else:
    page.say(
        "With 30 cases the smallest p-value is 1/31, which is above alpha = {alpha:g}. No case is missed, because "
        "nobody can be called `control`.",
        alpha=alpha,
    )

# %% [markdown]
# ## How much does one calibration vary?
#
# We can say exactly, whatever the model. With $n$ calibration cases, the label "case" is excluded for the
# $k = \lfloor \alpha (n + 1) \rfloor$ lowest ranks. From one calibration set to the next, the error on new cases then
# follows a Beta$(k,\, n + 1 - k)$ law, whose mean is $k / (n + 1)$.
#
# A clinic has one calibration set, not the mean of many. The *training-conditional* promise lowers $k$ until the error
# is at most alpha in all but a share *delta* of calibration sets. `plan` gives the law under either promise.

# %%
cases = np.arange(5, 301)
on_average = plan(cases, alpha)
nine_in_ten = plan(cases, alpha, delta=0.1)

# %% tags=["hide-input", "slide"]
page.figure(
    plots.curves(
        pd.concat(
            [
                on_average.assign(promise="At most alpha on average"),
                nine_in_ten.assign(promise="At most alpha in 9 calibrations of 10"),
            ]
        ),
        "n_cases",
        "error",
        panel="promise",
        reference=alpha,
        percent="y",
        xlabel="Local cases",
        ylabel="Error among new cases",
    ),
    "Mean error, and the band that holds 95% of calibration sets. The grey line is alpha.",
    alt="A saw-toothed mean error at or under alpha, inside a band that narrows as local cases grow.",
    data=EXACT,
)
page.say(
    "With 100 cases, one calibration's error still lies anywhere from {error_low:.1%} to {error_high:.1%}. At alpha = "
    "{alpha:g}, nobody can be called `control` with fewer than {least} cases, or with fewer than {strict} under the "
    "stricter promise.",
    alpha=alpha,
    least=cases_needed(alpha),
    strict=cases_needed(alpha, 0.1),
    **plan(100, alpha).iloc[0],
)

# %% [markdown] tags=["slide"]
# ## Three ways to get more calls
#
# Ranks are whole numbers, so part of alpha usually goes unspent: that is the saw-tooth. At alpha = 0.05, 30 cases allow
# one rank in 31, which is only 3.2%.
#
# - **Trim.** Rank among just 19 of the 30, chosen at random. One rank in 20 is exactly 5%, and the promise stays exact.
# - **Interpolate.** Put the cut-off between two calibration scores. The promise then needs scores to thin out towards the tail.
# - **Loosen the controls' alpha.** That allows more false alarms, and leaves the promise to cases untouched.

# %% [markdown]
# Each is one argument. Here they are in clinic A.

# %%
X, y = clinics[0]
plain = model.recalibrated(X, y)
trimmed = model.recalibrated(X, y, trim_for=alpha)
interpolated = model.recalibrated(X, y, interpolate=True)

sets = {
    "Plain": plain.predict_set(new.X, alpha),
    "Trimmed": trimmed.predict_set(new.X, alpha),
    "Interpolated": interpolated.predict_set(new.X, alpha),
    "Controls at 0.2": plain.predict_set(new.X, {"control": 0.2, "case": alpha}),
}

# %% tags=["hide-input"]
options = pd.DataFrame(
    {"rule": name, **performance(one, true_risk)} for name, one in sets.items()
)
page.table(options, [("Rule", "{rule}"), *RATES], "Four rules in clinic A.")
page.say(
    "An alpha of 0.2 for controls takes coverage from {plain:.0%} to {loose:.0%}, and misses the same cases. "
    "One clinic cannot judge the other two rules: trimming, for one, changes the cut-off only if it happens to drop one "
    "of the lowest cases.",
    plain=options["coverage"].iloc[0],
    loose=options["coverage"].iloc[-1],
)

# %% [markdown]
# ## Which rule gives the most calls?
#
# To compare them we need many clinics. We reuse [the last chapter's simulation](without_labels.ipynb), in which a new
# model meets each of six populations (no shift, four shifts singly, and all at once), and the rules get from 10 to 100
# local cases. The *oracle* calibrates on true risks, as if cases were unlimited. The rule `delta 0.1` is the
# training-conditional promise, which calls nobody `control` until it has the cases that it needs.

# %%
runs = run_scenarios(page.study.parameters, kinds, [strength], repeats=repeats)

# %% tags=["hide-input", "slide"]
RULES = ["local", "local, trimmed", "local, interpolated", "local, delta 0.1"]


def over_repeats(rows, by):
    """Rows of one repeat share a model, so they are averaged before the repeats are."""
    means = rows.groupby([*by, "repeat"], sort=False, as_index=False)[
        MEASURES
    ].mean()
    return summarise(means, by)


labelled = runs.query("method in @RULES")
oracle = runs.query("method == 'oracle'")["coverage"].mean()
page.figure(
    plots.curves(
        over_repeats(labelled, ["method", "local_cases"]),
        "local_cases",
        "coverage",
        hue="method",
        reference=oracle,
        percent="y",
        xlabel="Local cases",
        ylabel="Share with a single label",
    ),
    "The price of few cases, averaged over the populations, with Monte Carlo intervals. The grey line is the oracle.",
    alt="Coverage climbs towards the oracle as local cases grow. Trimmed and interpolated get there soonest, and delta 0.1 last.",
)
few = labelled.query("20 <= local_cases <= 50")
ranked = over_repeats(few, ["method"]).set_index("method")
ranked["unlucky"] = few.groupby("method")["error_cases"].quantile(0.975)
page.say(
    "With 20 to 50 cases, plain local calibration gives a single label to {plain:.1%} of people, trimming to "
    "{trimmed:.1%} and interpolation to {interpolated:.1%}. Unlimited cases would give {oracle:.1%}.",
    plain=ranked["coverage"]["local"],
    trimmed=ranked["coverage"]["local, trimmed"],
    interpolated=ranked["coverage"]["local, interpolated"],
    oracle=oracle,
)

# %% tags=["hide-input"]
page.table(
    ranked.reset_index(),
    [
        "method",
        interval("Coverage", "coverage", ".1%"),
        "error_cases",
        "error_controls",
        ("Error, cases: the unluckiest 1 in 40", "{unlucky:.1%} or more"),
    ],
    "The rules with 20 to 50 local cases. Means, with Monte Carlo intervals.",
)
every = summarise(labelled, ["scenario", "method", "local_cases"])
over = exceeds(every, alpha).sum()
page.say(
    "The mean error is above alpha, beyond Monte Carlo error, in {over} of the {n} combinations of a rule, a population "
    "and a number of cases. Spending all of alpha has a price, though: one trimmed calibration in forty misses "
    "{trimmed:.0%} of cases or more, against {plain:.0%} without trimming.",
    over=over or "none",
    n=len(every),
    trimmed=ranked["unlucky"]["local, trimmed"],
    plain=ranked["unlucky"]["local"],
)

# %% [markdown]
# ## Would the cases be better spent on the model?
#
# A case that helps to fit the score cannot also calibrate it. We try spending half of them on updating the model,
# where that has the most to gain: in the population with every shift at once. We also try adjusting the polygenic
# scores for the principal components (PCs) of ancestry, which costs no cases.

# %% tags=["hide-input"]
if "all" in kinds:
    hardest = runs.query("scenario == 'All at once'")
    RIVALS = ["local", "local, half to refit", "local, PC-adjusted"]
    rivals = over_repeats(
        hardest.query("method in @RIVALS and 20 <= local_cases <= 50"), ["method"]
    )
    rivals = rivals.set_index("method").loc[RIVALS]
    page.table(
        rivals.reset_index(),
        ["method", interval("Coverage", "coverage", ".1%"), *MEASURES[:2]],
        "Two tries at a better score, with 20 to 50 local cases. Means, with Monte Carlo intervals.",
    )
    coverage = rivals["coverage"]
    ceiling = hardest.groupby("method")["coverage"].mean()
    page.say(
        "{verdict}: with half of the cases spent on the score, {half:.1%} of people get a single label, against "
        "{plain:.1%} when all of them calibrate. PC adjustment gives {adjusted:.1%}. Even with unlimited cases, a "
        "model fitted afresh would give {refitted:.1%}, against {kept:.1%} for the one that we have.",
        verdict="Yes"
        if coverage["local, half to refit"] > coverage["local"]
        else "No",
        half=coverage["local, half to refit"],
        plain=coverage["local"],
        adjusted=coverage["local, PC-adjusted"],
        refitted=ceiling["oracle, refitted"],
        kept=ceiling["oracle"],
    )
else:
    page.say('*This needs "all" among the `kinds`.*')

# %% [markdown]
# ## Recap
#
# - Too few cases cost single labels. They never raise the mean error above alpha.
# - One clinic's error can be well above the mean. `delta` guards against that, and needs more cases.
# - Trimming or interpolation spends the part of alpha that whole ranks leave over. Only trimming keeps the promise
#   with no further assumption.
# - [Which method, and how many cases?](which_method.ipynb) turns this into a plan.
#
# ## Limits
#
# The Beta law is for unrelated people who count equally, and tied scores make the error smaller than it says. Trimming
# makes the calls depend on a random choice of cases, so fix the seed before you look at them. The gains in coverage are
# observed on one simulated model.
#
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
# Ask clinic A's calibration, `plain`, for the stricter promise at alpha = 0.1, with a delta of 0.1. Store in
# `strict_coverage` the share of `new.X` who get a single label. Are 30 cases enough for it?
# :::

# %% hint="predict_set takes delta. A single label is a row that sums to 1." tags=["solution", "hide-cell"]
strict = plain.predict_set(new.X, 0.1, delta=0.1)
strict_coverage = float(np.mean(strict.sum(axis=1) == 1))
page.say("Yes: that promise needs {n} cases.", n=cases_needed(0.1, delta=0.1))
strict_coverage
