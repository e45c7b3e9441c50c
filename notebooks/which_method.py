# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which method, and how many cases?
#
# You have a risk model from one population, and want calls that hold in another. What you can promise depends on one
# number: how many *local cases* you have. Those are people of the new population who are known to have the outcome, and
# who took no part in fitting the model. Find your row, then copy its call.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Choose a way to calibrate from the number of local cases that you have.
# - State its promise and its price.
# - Work out how many cases, and how many people, to collect.
# :::

# %% tags=["parameters", "hide-input"]
seed = 0

# %% tags=["hide-input"]
import numpy as np

from mccprs import MCCPClassifier
from mccprs.book.page import EXACT, SIMULATED, Page
from mccprs.conformal.context import ranked_sizes
from mccprs.conformal.planning import cases_needed, people_needed, plan
from mccprs.conformal.sets import CALLS, call_table
from mccprs.conformal.weighted import density_ratio, weighted_p_values
from mccprs.experiments.scenarios import draw
from mccprs.figures.images import sliders_html

page = Page(seed=seed, data=SIMULATED)

# %% [markdown] tags=["slide"]
# ## Which method?
#
# The error level, alpha, is 0.05 here: at most 5% of cases, and of controls, may lose their true label, on average
# over calibrations.
#
# | Local cases | Method and call | Promise | Price |
# |---|---|---|---|
# | [None](#no-outcomes) | Weight the training people: `weighted_p_values` | None that you can check | Few calls, unless the populations overlap |
# | [Under 19](#under-19-cases) | Calibrate locally, with a looser alpha for cases: `recalibrated` | Alpha for controls, and 1/(n+1) for n cases | More missed cases, or no `control` calls |
# | [19 to 60](#a-few-dozen-cases) | Calibrate locally, and trim: `recalibrated` with `trim_for` | Alpha in each class, on average | One clinic's error can be three times alpha, or more |
# | [Over 60](#over-60-cases) | Calibrate along age, sex and ancestry: `recalibrated` with `context` | The same, and errors spread more evenly over those | Fewer single labels, and up to half as many cases again |

# %% [markdown]
# Every promise needs new people to be exchangeable with the local ones {cite:p}`vovk2012`: drawn from the same population
# in the same way. The controls must reach the same counts as the cases, which is seldom the difficulty.
#
# ## How many cases?
#
# Set the three sliders, by touch or with the arrow keys. *Alpha* is the error level. *Delta* is the share of calibrations
# that may exceed it, if a promise on average is not enough for you. *Prevalence* is the share of your people who are cases.


# %% tags=["hide-input", "slide"]
def answer(alpha, delta, prevalence):
    least, along = (
        cases_needed(alpha, delta, context=one) for one in (False, True)
    )
    law = plan(least, alpha, delta).iloc[0]
    return (
        f"<p>You need <b>{least:,} cases</b> before anyone can be called control. Enrol "
        f"<b>{people_needed(least, prevalence):,} people</b> to be 90% sure of finding them.</p>"
        f"<p>Along a context, as <code>mccprs fit</code> calibrates, you need <b>{along:,} cases</b>, or "
        f"<b>{people_needed(along, prevalence):,} people</b>.</p>"
        f"<p>With just so many, {law['error']:.1%} of new cases are missed on average, and from {law['error_low']:.2%} to "
        f"{law['error_high']:.1%} in 95% of calibrations. The error is above alpha in {law['chance_above_alpha']:.1%} of them.</p>"
    )


shares = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3)
sliders = {
    "Alpha": {one: f"{one:g}" for one in (0.01, 0.02, 0.05, 0.1, 0.15, 0.2)},
    "Delta": {None: "none"} | {one: f"{one:g}" for one in (0.2, 0.1, 0.05, 0.01)},
    "Prevalence": {one: f"{100 * one:g}%" for one in shares},
}
page.html(
    f'<div class="calculator"><p><span class="data-label">{EXACT}</span></p>'
    f"{sliders_html(answer, sliders, [0.05, None, 0.1])}</div>"
)

# %% [markdown]
# For other values, call the functions behind it.

# %%
cases = cases_needed(alpha=0.025, delta=0.1, context=True)
{"cases": cases, "people": people_needed(cases, prevalence=0.04)}

# %% [markdown]
# That is the least that works. More cases do not lower the mean error, but they bring your one calibration closer to it.

# %% tags=["hide-input"]
collected = np.array([19, 39, 59, 99, 199, 499, 999])
ranked = [ranked_sizes(np.array([10 * n, n]))[1] for n in collected]
steadiness = plan(collected).join(plan(ranked).add_prefix("along_"))
page.table(
    steadiness,
    [
        ("Local cases", "{n_cases:n}"),
        ("Error, calibrated locally", "{error_low:.1%} to {error_high:.1%}"),
        ("Ranked along a context", "{along_n_cases:n}"),
        (
            "Error, along a context",
            "{along_error_low:.1%} to {along_error_high:.1%}",
        ),
    ],
    "The range of the error among new cases in 95% of calibrations, at alpha = 0.05.",
    data=EXACT,
)

# %% [markdown]
# Calibration along a *context*, such as age, sex and the PCs, spends some people on learning which scores are usual, and
# ranks only the rest. It ranks the first 60 cases in any event, and two thirds of a larger sample. So up to 60 it needs no
# more cases, and beyond that up to half as many again.
#
# ## The call for each row
#
# We try each on a simulated model of MI, in a population whose polygenic scores are lower than where it was trained.
# `enrol` gives the local people up to so many cases, and `count` sums up the calls for 1,000 new people.

# %%
rng = np.random.default_rng(seed)
home, _ = draw(seed, "none", 0.5, 4000, rng)
local, _ = draw(seed, "means", 0.5, 5000, rng)
new, _ = draw(seed, "means", 0.5, 1000, rng)
model = MCCPClassifier(random_state=seed).fit(home.X, home.y)


def enrol(n_cases):
    end = np.flatnonzero(local.y)[n_cases - 1] + 1
    return local.X[:end], local.y[:end]


def count(calls):
    counts = calls["call"].value_counts().reindex(CALLS, fill_value=0)
    return counts.rename_axis(None).rename("People")


# %% [markdown]
# ### No outcomes
#
# Weight the training people by their resemblance to the new ones. Report the calls as unchecked, and start collecting
# outcomes. Weighting and `recentred`, which moves the calibration scores to the local mean and spread, can both do
# harm if the disease is simply more common. [When there are no local outcomes](without_labels.ipynb) shows how each of
# these fails.

# %%
weighted = weighted_p_values(model, new.X, *density_ratio(home.X, new.X))
count(call_table(weighted.p, alpha=0.05))

# %% [markdown]
# ### Under 19 cases
#
# Calibrate locally all the same. A `case` call rests on the controls, so it holds at alpha. For `control` calls, n cases
# allow no alpha under 1/(n + 1). If that would miss too many, keep 0.05, and nobody is called `control`.

# %%
X, y = enrol(10)
few = model.recalibrated(X, y)
count(few.predict_table(new.X, alpha={"control": 0.05, "case": 1 / 11}))

# %% [markdown]
# ### A few dozen cases
#
# Calibrate locally. `trim_for` spends the part of alpha that whole ranks leave over, and
# [gives more single labels](few_cases.ipynb) under the same promise. If it matters more that the missed cases are not all
# young, or all of one ancestry, give a `context` in its place, as in the next row.

# %%
X, y = enrol(30)
trimmed = model.recalibrated(X, y, trim_for=0.05)
count(trimmed.predict_table(new.X, alpha=0.05))

# %% [markdown]
# ### Over 60 cases
#
# Calibrate along a context, so that [the misses do not fall on one group](who_is_missed.ipynb). A call then means
# "unusual for someone like you", so read `risk` beside it. With hundreds of cases you can also afford `delta`: here
# the error is at most alpha in 9 calibrations of 10.

# %%
X, y = enrol(300)
along = model.recalibrated(X, y, context=["age_at_diagnosis", "sex", "PC1", "PC2"])
count(along.predict_table(new.X, alpha=0.05, delta=0.1))

# %% [markdown]
# ## Without Python
#
# `mccprs fit` calibrates in every population of [a study](own_cohort.ipynb). If the model was fitted elsewhere, describe
# your own labelled people in a study file, and `mccprs recalibrate` saves a copy that serves them too. It needs none of
# the training data.
#
# ```sh
# mccprs check clinic.yml
# mccprs recalibrate model.json clinic.yml --out clinic-model.json
# mccprs predict clinic-model.json patients.csv --out calls.csv
# ```
#
# `check` reports the smallest alpha that your cases allow. Both `fit` and `recalibrate` calibrate along
# [the study's context](../book/study-file.md#context-and-subgroups), and `context: []` in its file turns that off.
# Weighting, trimming, delta and an alpha for each class need Python.
#
# ## Recap
#
# - Count your local cases first. They, and not the number of people, decide what you can promise.
# - Alpha = 0.05 needs 19 cases, and about 100 to keep the error of 39 calibrations in 40 under twice alpha.
# - Without outcomes there is no promise. With over 60 cases, calibrate along a context.
#
# ## Limits
#
# The counts are for unrelated people who count equally and whose outcomes are known. Relatives, weights and people lost
# to follow-up all raise them. They say when the error holds, and not how many people get a single label: that depends on
# the model. The rows of the first table are advice, and only 19 is a sharp boundary.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# One clinic has 5,000 labelled people, of whom 15 are cases. Another has 300, of whom 45 are cases. Which can rule
# people out at alpha = 0.05?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# Only the second. To call someone `control` is to find them stranger than nearly all the cases, so only cases count. With
# 15, the smallest p-value is 1/16, however many controls there are.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Take the share of cases in `local.y` as your prevalence. Store in `to_enrol` the number of people that you need, to be
# 90% sure of enough cases for alpha = 0.01 along a context.
# :::

# %% hint="Pass context=True to cases_needed, and give its result to people_needed with local.y.mean()." tags=["solution", "hide-cell"]
wanted = cases_needed(0.01, context=True)
to_enrol = people_needed(wanted, local.y.mean())
page.say(
    "Of the {n} cases, {ranked} are ranked and the rest show what is usual.",
    n=wanted,
    ranked=cases_needed(0.01),
)
to_enrol
