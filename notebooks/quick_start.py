# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Quick start: ten minutes
#
# You have a DataFrame with predictors and a yes/no outcome. You want a [call](clinic.ipynb#the-four-calls) for each new
# person, with an error level that holds in *their* population. That takes three methods: `fit`, `recalibrated` and
# `predict_table`. [Install the package](../book/about.md), then paste the cells below into a notebook, in order.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Fit a model in one population, and calibrate it in another.
# - Read its calls, and check their error on people whom it has not seen.
# :::

# %% tags=["parameters"]
alpha = 0.05  # the share of cases, and of controls, who may lose their true label
seed = 0

# %% tags=["remove-input"]
from mccprs.book.page import Page

page = Page(alpha=alpha, seed=seed)

# %% [markdown]
# ## Start from a DataFrame
#
# Ours is simulated, with one row for each person with diabetes. Put your own in its place. The outcome `mi` is 1 for a
# heart attack (a *case*) and 0 for none (a *control*). The predictors are polygenic scores, principal components of
# ancestry (PCs), age, sex and years of diabetes. A polygenic score sums a person's inherited risk of one trait:
# `prs_cad` is that for coronary artery disease. The PCs are a few numbers that summarise ancestry from DNA.

# %%
import pandas as pd

from mccprs import MCCPClassifier
from mccprs.cohorts.simulator import Simulator
from mccprs.evaluation.validity import validity_table

people = Simulator(seed).cohorts().astype({"mi": int})
context = ["age", "sex", "PC1", "PC2", "PC3", "PC4"]
predictors = [*people.filter(like="prs_"), *context, "duration"]
people[["population", "age", "sex", "prs_cad", "PC1", "mi"]].head(3).round(2)

# %% [markdown]
# We need three sets of people, with nobody in two of them. `train` fits the model, and can come from anywhere: here, the
# trial ADVANCE. `local` calibrates it, and must be a random sample of the population that will get the calls: here, the
# White British group, WB. `new` gets the calls.

# %%
train = people.query("population == 'ADVANCE'")
target = people.query("population == 'WB'")
local = target.sample(4000, random_state=seed)
new = target.drop(local.index)

sets = {"train": train, "local": local, "new": new}
pd.concat(sets).groupby(level=0, sort=False)["mi"].agg(people="size", cases="sum")

# %% [markdown]
# ## Fit, calibrate, call
#
# `fit` alone is the method of {cite:t}`kodji2026`, whose error level is meant for people like those in `train`.
# `recalibrated` keeps the model, and ranks each new score among the local cases and controls. With `context`, it asks
# whether a score is unusual for that person's age, sex and ancestry, so that the errors do not pile up in one group.
# That has a price. Being old or young no longer earns anyone a single label, so expect fewer of them than in
# [the clinic](clinic.ipynb), which used no context.

# %%
model = MCCPClassifier(random_state=seed).fit(train[predictors], train["mi"])
calibrated = model.recalibrated(local[predictors], local["mi"], context=context)
calls = calibrated.predict_table(new[predictors], alpha=alpha)

calls[["p_control", "p_case", "call", "risk"]].groupby("call").head(1).round(3)

# %% [markdown]
# That is the first person with each call. A label is ruled out when its p-value is at most `alpha`, and `call` names what
# is left: `case`, `control`, `uncertain` (both) or `unpredictable` (neither). A p-value is not a probability of disease.
# For that, read `risk`. The call compares a person with their peers, so an old `control` can have a higher risk than a
# young `case`.
#
# ## Do the calls hold?
#
# The model has seen no outcome in `new`, so those people are a fair test. Always look at cases and controls apart: an
# overall error says little about a rare outcome.

# %%
p = calibrated.predict_p(new[predictors])
check = validity_table(p, new["mi"], alpha)
check[["error_cases", "error_controls", "coverage"]].round(3)

# %% tags=["remove-input"]
page.say(
    "We asked for {alpha:.1%}. The true label was ruled out for **{error_cases:.1%}** of cases and "
    "**{error_controls:.1%}** of controls. The guarantee is an average over local samples, so any one of them lands "
    "above or below. The price is in `coverage`: only {coverage:.0%} of people get a single label, and pure noise "
    "would give one to about {noise:.0%}. Calibration makes a model honest about its errors, but no stronger.",
    noise=2 * min(alpha, 1 - alpha),
    **check.iloc[0],
)

# %% [markdown]
# Now see what the context did. We count the missed cases in each third of age, with it and without.

# %%
plain = model.recalibrated(local[predictors], local["mi"])
cases = new.query("mi == 1")
missed = pd.DataFrame(index=cases.index)
missed["without context"] = plain.predict_p(cases[predictors])[:, 1] <= alpha
missed["with context"] = calibrated.predict_p(cases[predictors])[:, 1] <= alpha
thirds = pd.qcut(cases["age"], 3, labels=["youngest", "middle", "oldest"])
by_age = missed.groupby(thirds).mean()
by_age.round(3)

# %% tags=["remove-input"]
page.say(
    "The worst third has {without:.1%} of its cases missed without the context, and {along:.1%} with it. Only the error "
    "in the whole population is guaranteed, so check the groups that you care about. Without the context, {single:.0%} "
    "of people get a single label, since age itself then counts.",
    single=validity_table(plain.predict_p(new[predictors]), new["mi"], alpha)[
        "coverage"
    ].item(),
    without=by_age["without context"].max(),
    along=by_age["with context"].max(),
)

# %% [markdown]
# ## With your own data
#
# | If you have | Then |
# |---|---|
# | One population | Split it at random into `train`, `local` and `new`. |
# | Another kind of model | Pass any scikit-learn classifier: `MCCPClassifier(estimator)`. Add `cv="prefit"` if it is fitted already. |
# | Relatives | Keep each family in one set, and pass `groups=` to `fit` and `recalibrated`. |
# | A sample enriched for cases | Pass the population's `prevalence=` to `recalibrated`, or `risk` will be too high. |
# | Follow-up times, with people lost on the way | Use [`outcome_at`](follow_up.ipynb) to make the outcome and its weights. |
# | Few local cases, or none | See [what can still be done](which_method.ipynb). |
# | Files, and no wish to write Python | Use [the commands](own_cohort.ipynb). They also check the data, and save a model that `load_model` opens. |
#
# The [Python reference](../book/api.md) has every argument.
#
# ## Recap
#
# - Fit anywhere, but calibrate on labelled people from the population that will get the calls.
# - Give age, sex and PCs as the `context`.
# - Check the error in cases and in controls, on people who took no part in either step.
#
# ## Limits
#
# At an alpha of 0.05 it takes 19 local cases before anyone can be called `control`, and some hundreds before one
# calibration's error is reliably near alpha. Someone outside the local range of the context is `uncertain`, and the column
# `note` says so. The calls are for research, not for care.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A colleague wants more local cases, and adds some from a hospital's cardiac ward. What happens to the promise?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# It is lost, unless those cases are like the population's own. If they score higher, an ordinary case looks unusually low
# beside them, and more than alpha of cases are missed. Extra cases drawn at random from the same population do no harm.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# A missed case may matter more than a false alarm. Call the new people again with
# `alpha={"case": 0.05, "control": 0.2}`, and store the share who are called `case` in `flagged`.
# :::

# %% hint="Give that alpha to calibrated.predict_table, and compare its column call with 'case'." tags=["solution", "hide-cell"]
uneven = calibrated.predict_table(new[predictors], {"case": 0.05, "control": 0.2})
flagged = float((uneven["call"] == "case").mean())
page.say(
    "About a fifth of the controls are now called `case`, and no more cases are missed than at 0.05 for both."
)
flagged
