# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From sets to decisions
#
# Alpha is not the chance that a call is wrong. If 4% of people get a wrong label and only 10% get a single label at
# all, up to four calls in ten are wrong. What is a call worth, and what would a clinic do with it?

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Read the predictive values of the calls.
# - Compare policies on a decision curve.
# - Count the work that each call creates.
# :::

# %% tags=["parameters", "hide-input", "any-study"]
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
# Illustrative minutes of staff time for the calls case, uncertain, control and unpredictable.
minutes = [45.0, 10.0, 0.0, 20.0]

# %% tags=["hide-input"]
from mccprs.book.page import Page
from mccprs.book.parameters import like
from mccprs.evaluation.decisions import net_benefit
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
)
alpha = page.study.alpha
minutes = like([0.0], minutes)  # plain papermill gives a list as text
analysis = page.analysis

# %% [markdown]
# ## What a call is worth
#
# PPV is the share of `case` calls that are right, and NPV the share of `control` calls. Judge each against the
# prevalence, which is what you knew before the test. From here on, calls are calibrated
# [locally](shift.ipynb), and cross-fitted. A prevalence stated in the study file replaces the sample's.

# %%
values = analysis.call_values()
local = values.query("method == 'local' and train == @analysis.cells[0].train")

# %% tags=["hide-input", "slide"]
risks = local.assign(
    after=1 - local["npv"],
    after_low=1 - local["npv_high"],
    after_high=1 - local["npv_low"],
)
page.figure(
    plots.dots(
        results.longer(
            risks,
            {"case": "ppv", "Everyone": "prevalence", "control": "after"},
            "call",
            "risk",
        ),
        "risk",
        "comparison",
        hue="call",
        panel="outcome",
        percent=True,
        xlabel="Share who are cases",
    ),
    "How many are truly cases among those called case, among everyone, and among those called control, with exact "
    "95% intervals.",
    alt="The share of cases after each call, beside the prevalence, for each outcome and population.",
)
if local["wrong"].notna().any():
    page.say(
        "At alpha = {alpha:g}, from {least:.0%} to {most:.0%} of single-label calls are wrong, over the outcomes "
        "and populations whose value is shown. With a rare outcome these are mostly controls called `case`: a small share of a large class "
        "outnumbers the true cases.",
        alpha=alpha,
        least=local["wrong"].min(),
        most=local["wrong"].max(),
    )
page.table(
    values,
    [
        "outcome",
        "comparison",
        "method",
        ("Prevalence", "{prevalence:.1%}"),
        "coverage",
        interval("PPV", "ppv", ".0%"),
        interval("NPV", "npv", ".1%"),
        ("Single labels wrong", "{wrong:.0%}"),
    ],
    "Predictive values of the published and the local calls.",
)

# %% [markdown]
# ## Decision curves
#
# Someone who would act at a risk of $t$ counts a false alarm as $t/(1-t)$ of a case found. *Net benefit* is cases
# found less false alarms at that rate, per person {cite:p}`vickers2019`. Doing nothing scores zero. At your
# threshold, choose the highest line.

# %%
curves = analysis.decision_curves().query("train == @analysis.cells[0].train")

# %% tags=["hide-input"]
page.figure(
    plots.curves(
        curves,
        "threshold",
        "net_benefit",
        hue="policy",
        dashes="policy",
        panel=results.BY_CELL,
        reference=0,
        percent="x",
        share="x",
        floor=-0.25,
        xlabel="Risk at which you would act",
        ylabel="Net benefit",
    ),
    "Net benefit of acting on everyone, on the calls at alpha = {alpha:g}, and on locally calibrated risk.",
    alt="Decision curves for four policies, for each outcome and population.",
    alpha=alpha,
)
benefit = curves.pivot_table(
    "net_benefit", ["test", "outcome", "threshold"], "policy"
)
by_calls = ["Act if called case", "Act unless called control"]
benefit = benefit.reindex(
    columns=[*by_calls, "Act if risk is over the threshold"]
).dropna()
if len(benefit):
    lead = 1000 * (benefit.iloc[:, -1] - benefit[by_calls].max(axis="columns"))
    page.say(
        "Acting on risk does at least as well as the better of the two call policies at {share:.0%} of these "
        "points. Its median lead is {lead:.1f} net cases for every 1,000 people.",
        share=(lead >= 0).mean(),
        lead=lead.median(),
    )

# %% [markdown]
# Each policy built on calls suits one narrow range of thresholds: acting on all but `control` helps below
# about the prevalence, and acting on `case` between the prevalence and the PPV.
#
# ## A pathway, and its workload
#
# Every call needs an action, including the two that are not answers. This pathway is an example, not advice.
#
# | Call | Example action |
# |---|---|
# | `case` | An earlier review, with confirmatory tests. No treatment on the call alone. |
# | `uncertain` | Usual care, with the standard clinical risk assessment. |
# | `control` | Usual care. Nothing is withdrawn, since some cases get this call. |
# | `unpredictable` | Check the record and the sample, then treat as uncertain. |

# %%
calls = ["case", "uncertain", "control", "unpredictable"]
workload = local.assign(hours=local[calls] @ minutes / 60)

# %% tags=["hide-input", "slide"]
page.figure(
    plots.stacked_bars(
        workload, calls, "test", panel="outcome", xlabel="Share of people"
    ),
    "Who goes down each path at alpha = {alpha:g}.",
    alt="Stacked bars of the four calls, for each outcome and population.",
    alpha=alpha,
)
page.table(
    workload,
    [
        "outcome",
        "test",
        *[(call.capitalize(), f"{{{call}:n}}") for call in calls],
        ("Staff hours", "{hours:n}"),
    ],
    "People and staff time for every 1,000 people, at the illustrative minutes in the parameters.",
)

# %% [markdown] tags=["paper"]
# ## One person's report
#
# Here is what one simulated person might be handed. We calibrate on part of SA, and pick the highest-scoring person
# from the rest.

# %% tags=["paper"]
simulated = page.simulated
outcome = simulated.study.outcomes[-1]
sample = simulated.cohort.labelled("SA", outcome)
X, y = sample.X.to_numpy(), sample.y
model = simulated.model("WB", outcome).recalibrated(X[:-30], y[:-30])
people = model.predict_table(X[-30:], alpha)
person = people.loc[people["risk"].idxmax()]

# %% tags=["hide-input", "paper"]
from mccprs.figures.report import individual_report
from mccprs.figures.style import label

page.html(
    individual_report(simulated.study, person, label(outcome), "SA", y[:-30].mean())
)

# %% [markdown]
# ## Recap
#
# - For a rare outcome, most `case` calls are wrong even when the error level holds.
# - Judge a policy by net benefit at thresholds that you could defend.
# - Plan for the people called `uncertain`: with a weak model, they are most people.
#
# ## Limits
#
# The decision curves have no intervals, and are noisy where cases are few. Nothing here shows that acting on a call
# improves anyone's health; that takes a trial.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# Prevalence is 5%. A `case` call goes to 20% of cases and 5% of controls. What share of `case` calls are right?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# Of 1,000 people, 50 are cases and 10 of them get the call; so do 47.5 of the 950 controls. The PPV is 10/57.5, or
# about 17%.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# For `analysis.cells[0]`, store in `top_tenth_benefit` the net benefit, at a threshold of 0.05, of acting on everyone
# whose score is above the 90th percentile.
# :::

# %% hint="Compare cell.score with np.quantile(cell.score, 0.9), and pass the result to net_benefit." tags=["solution", "hide-cell"]
import numpy as np

cell = analysis.cells[0]
top_tenth_benefit = net_benefit(
    cell.score > np.quantile(cell.score, 0.9), cell.y, 0.05
)
top_tenth_benefit
