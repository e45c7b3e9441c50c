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
# A conformal model gives each person a *call*: `case`, `control`, `uncertain` (either could be true) or `unpredictable`
# (unusual for both). It aims to leave out the true label for at most a share *alpha* of each class. But alpha is not the
# chance that a call is wrong. If 4% of people get a wrong label and only 10% get a single label at all, four of those
# labels in ten are wrong. What is a call worth, and what would a clinic do with it?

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
horizon = None
train = "ADVANCE"
test = "WB"
outcome = "mi"
# Illustrative minutes of staff time for the calls case, uncertain, control and unpredictable.
minutes = [45.0, 10.0, 0.0, 20.0]

# %% tags=["hide-input"]
from mccprs.book.page import Page
from mccprs.book.parameters import like
from mccprs.evaluation.decisions import UNKNOWN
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
minutes = like([0.0], minutes)  # plain papermill gives a list as text

# %% [markdown]
# ## What is a call worth?
#
# Three numbers answer that. The *prevalence* is the share of people who are cases, which is all that we knew before the
# test. The *positive predictive value* (PPV) is the share of `case` calls that are right. The *negative predictive
# value* (NPV) is the share of `control` calls that are right. A call is useful as far as it moves a person's chance
# away from the prevalence.
#
# The calls in this chapter are [calibrated locally](shift.ipynb): each person is ranked among the others in their own
# population, so the error level holds on average.

# %% [markdown] tags=["paper"]
# We begin with one comparison, by default heart attack (MI) in the simulated White British group (WB), with the model
# from the ADVANCE trial. `predictions` has everyone's two p-values, from which the calls follow. The
# [glossary](../book/glossary.md) defines these terms.

# %% tags=["paper"]
import numpy as np
import pandas as pd
import seaborn as sns

from mccprs.conformal.sets import call_table
from mccprs.figures import style

train, test, outcome = page.comparison(train, test, outcome)
cohort = page.people(outcome)
people = (
    page.analysis.predictions.query(
        "model == @cohort.study.model and method == 'local'"
    )
    .query("train == @train and test == @test and outcome == @outcome")
    .reset_index(drop=True)
)
p = people[["p_control", "p_case"]].to_numpy()
people["call"] = call_table(p, alpha)["call"]
people["truth"] = np.where(people["y"], "Cases", "Controls")
pd.crosstab(people["truth"], people["call"], margins=True)

# %% [markdown] tags=["paper"]
# Alpha is a promise about the *rows*: few cases are called `control`, and few controls are called `case`. A patient knows
# their call and not their row, so they need the *columns*.

# %% tags=["paper"]
share_of_cases = people.groupby("call", observed=True)["y"].mean()
share_of_cases["Everyone"] = people["y"].mean()
share_of_cases.to_frame("Share who are cases").style.format("{:.1%}")

# %% tags=["remove-input", "paper"]
if {"case", "control"} <= set(share_of_cases.index):
    page.say(
        "Before the test, a person's chance of {outcome} was {Everyone:.1%}. A `case` call takes it to {case:.1%}, "
        "which is the PPV. A `control` call takes it to {control:.1%}, so the NPV is {npv:.1%}. The `case` call is "
        "wrong {wrong:.0%} of the time although the error level holds, because a small share of the many controls "
        "can outnumber the true cases.",
        outcome=outcome,
        npv=1 - share_of_cases["control"],
        wrong=1 - share_of_cases["case"],
        **share_of_cases,
    )

# %% [markdown]
# ### In every population
#
# Predictive values depend on the prevalence, so a sample that was enriched for cases would flatter the PPV. If the study
# file states a `prevalence`, it replaces the sample's. If cases look oversampled and none is stated, the predictive
# values, net benefit and workload are left blank, with a note that says why.

# %%
values = page.results("call_values")
first = values["train"].iloc[0]  # the first training population
local = values.query("method == 'local' and train == @first")

# %% tags=["hide-input", "slide"]
if (values["note"] == UNKNOWN).any():
    page.say(
        "*Cases look oversampled in {places}, and the study states no prevalence. State `prevalence` in the study "
        "file, or `case_control: false` if they really are this common.*",
        places=values.loc[values["note"] == UNKNOWN, "test"].unique(),
    )
risks = local.assign(
    after=1 - local["npv"],
    after_low=1 - local["npv_high"],
    after_high=1 - local["npv_low"],
)
groups = {"case": "ppv", "Everyone": "prevalence", "control": "after"}
if local["prevalence"].notna().any():
    page.figure(
        plots.dots(
            results.longer(risks, groups, "call", "risk"),
            "risk",
            "comparison",
            hue="call",
            panel="outcome",
            percent=True,
            xlabel="Share who are cases",
        ),
        "The chance of being a case after each call, and before any. Bars are exact 95% intervals.",
        alt="The share of cases after each call, beside the prevalence, for each outcome and population.",
    )
known = risks.dropna(subset=["ppv", "after"])
if len(known):
    page.say(
        "Averaged over the comparisons in which both calls can be shown, the chance of being a case is "
        "{prevalence:.1%} before the test, {ppv:.1%} after a `case` call and {after:.1%} after a `control` call.",
        **known[list(groups.values())].mean(),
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
    "Predictive values in every comparison. The method published calibrates in the training population. Coverage is "
    "the share of people with a single label.",
    folded=True,
)

# %% [markdown]
# ## Is it better to act on the calls or on risk?
#
# That depends on how a false alarm weighs against a case found. Someone who would act at a risk of 10% accepts nine
# false alarms for each case. In general, a *threshold* of $t$ counts a false alarm as $t/(1-t)$ of a case. *Net benefit*
# is the cases found less the false alarms at that rate, for each person tested {cite:p}`vickers2019`. Doing nothing
# scores zero.

# %% [markdown] tags=["paper"]
# A *policy* says who is acted on. We compare two that use the calls with acting on everyone, and with acting when a
# person's locally calibrated `risk` passes the threshold. Net benefit against the threshold is a *decision curve*.


# %% tags=["paper", "worked"]
def net_benefit(act, threshold):
    found = np.mean(act & (people["y"] == 1))
    false_alarms = np.mean(act & (people["y"] == 0))
    return found - false_alarms * threshold / (1 - threshold)


def policies(threshold):
    return {
        "Act on everyone": True,
        "Act unless called control": people["call"] != "control",
        "Act if called case": people["call"] == "case",
        "Act if risk is over the threshold": people["risk"] >= threshold,
    }


curve = pd.DataFrame(
    {"Threshold": t, "Policy": name, "Net benefit": net_benefit(act, t)}
    for t in np.arange(1, 31) / 100
    for name, act in policies(t).items()
)

# %% tags=["paper"]
ax = sns.lineplot(
    curve, x="Threshold", y="Net benefit", hue="Policy", style="Policy",
    palette=style.colours(curve["Policy"]), linewidth=2,
)  # fmt: skip
bands = page.results("decision_curves").query(
    "train == @train and test == @test and outcome == @outcome"
)
for policy, colour in style.colours(curve["Policy"]).items():
    band = bands[bands["policy"] == policy]
    ends = band["net_benefit_low"], band["net_benefit_high"]
    ax.fill_between(band["threshold"], *ends, color=colour, alpha=0.15, lw=0)
ax.set_ylim(bottom=-0.25 * people["y"].mean(), top=1.05 * people["y"].mean())
page.figure(
    ax,
    "Decision curves for {outcome} in {test}, with 95% bands. At your own "
    "threshold, choose the highest line.",
    alt="Net benefit of four policies, falling as the threshold rises.",
    outcome=outcome,
    test=test,
)

# %% [markdown]
# A policy built on calls is one fixed cut, so it suits one narrow range of thresholds. Acting on all but `control`
# beats acting on everyone only above the risk that is left after a `control` call, 1 − NPV. From about the prevalence
# up to the PPV, acting on `case` is the better of the two call policies. Acting on risk moves its cut with the
# threshold. A band shows how well one curve is known. All four come from the same people and so err together, and two
# whose bands overlap may still differ. Here is the comparison for every outcome and population.

# %%
curves = page.results("decision_curves").query("train == @first")

# %% tags=["hide-input"]
by_calls = ["Act if called case", "Act unless called control"]
by_risk = "Act if risk is over the threshold"
benefit = curves.pivot_table(
    "net_benefit", ["test", "outcome", "threshold"], "policy"
)
benefit = benefit.reindex(columns=[*by_calls, by_risk]).dropna()
if benefit.empty:
    page.say(
        "**This book cannot say:** there is no threshold at which all three policies can be shown."
    )
else:
    lead = 1000 * (benefit[by_risk] - benefit[by_calls].max(axis="columns"))
    page.say(
        "**{winner}, more often than not.** Acting on risk does at least as well as the better of the two call "
        "policies at {share:.0%} of the thresholds, outcomes and populations that can be compared. The median difference is "
        "{lead:+.1f} net cases for every 1,000 people.",
        winner="On risk" if (lead >= 0).mean() >= 0.5 else "On the calls",
        share=(lead >= 0).mean(),
        lead=lead.median(),
    )
if curves["net_benefit"].notna().any():
    page.figure(
        plots.curves(
            curves,
            "threshold",
            "net_benefit",
            hue="policy",
            panel=results.BY_CELL,
            reference=0,
            percent="x",
            share="x",
            floor=-0.25,
            xlabel="Risk at which you would act",
            ylabel="Net benefit",
        ),
        "Decision curves for every outcome and population. The calls are at alpha = {alpha:g}, bands are 95% intervals, "
        "and the grey line is doing nothing.",
        alt="Decision curves for four policies, for each outcome and population.",
        folded=True,
        alpha=alpha,
    )

# %% [markdown]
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
#
# The package's table also says how many people in 1,000 get each call. Multiply by the minutes that each
# action takes, which are illustrative and set in the parameters.

# %%
calls = ["case", "uncertain", "control", "unpredictable"]
workload = local.dropna(subset=calls)
hours = workload[calls] * minutes / 60

# %% tags=["hide-input", "slide"]
if workload.empty:
    page.say("*The share of people with each call cannot be shown for this study.*")
else:
    page.figure(
        plots.stacked_bars(
            workload, calls, "test", panel="outcome", xlabel="Share of people"
        ),
        "Who goes down each path at alpha = {alpha:g}.",
        alt="Stacked bars of the four calls, for each outcome and population.",
        alpha=alpha,
    )
    page.say(
        "On average {uncertain:.0%} of people are `uncertain`. The pathway takes about {total:n} staff hours for "
        "every 1,000 people, and {theirs:n} of those hours go to the uncertain.",
        uncertain=workload["uncertain"].mean() / 1000,
        total=5 * round(hours.sum(axis="columns").mean() / 5),
        theirs=5 * round(hours["uncertain"].mean() / 5),
    )

# %% [markdown] tags=["paper"]
# ## One person's report
#
# What might a person be handed? We calibrate the model from WB on 800 people of the simulated South Asian group (SA).
# From the rest of that group we take the person of middling risk with each call. The first report is open, and the
# others unfold.

# %% tags=["paper"]
simulated = page.simulated  # a report never shows a real person
condition = simulated.study.outcomes[-1]
sample = simulated.cohort.labelled("SA", condition)
X, y = sample.X.to_numpy(), sample.y
model = simulated.model("WB", condition).recalibrated(X[:800], y[:800])
by_call = (
    model.predict_table(X[800:], alpha)
    .sort_values("risk")
    .groupby("call", observed=True)
)
typical = {call: rows.iloc[len(rows) // 2] for call, rows in by_call}

# %% tags=["hide-input", "paper"]
CONDITIONS = {"stroke": "a stroke", "mi": "a heart attack"}
words = CONDITIONS.get(condition, "poor kidney function")
MEANINGS = {
    "case": ("Higher concern", f"are unusual for someone who has not had {words}"),
    "uncertain": (
        "Cannot tell",
        f"would be ordinary for someone who has had {words}, and for someone who has not",
    ),
    "control": ("Lower concern", f"are unusual for someone who has had {words}"),
    "unpredictable": (
        "Unusual results",
        f"are unusual both for people who have had {words} and for those who have not",
    ),
}


def in_100(share):
    return (
        "fewer than 1 in 100"
        if share < 0.005
        else f"about {100 * share:.0f} in 100"
    )


def report(person):
    headline, meaning = MEANINGS[person["call"]]
    filled = round(100 * person["risk"])
    circles = '<i class="affected"></i>' * filled + "<i></i>" * (100 - filled)
    return f"""<div class="report">
<p class="report-banner"><span class="data-label">Simulated person</span> For research and teaching only; not for medical decisions.</p>
<p class="report-title">Your chance of {words}: {headline.lower()}</p>
<p>Your results {meaning}. The method's name for this result is <code>{person["call"]}</code>.</p>
<p><b>Your risk.</b> Of people with results like yours, {in_100(person["risk"])} have had {words}.
We compared you with South Asian people who have type 2 diabetes. Among all of them it is {in_100(y[:800].mean())}.</p>
<div class="report-people" role="img" aria-label="{filled} of 100 circles are filled">{circles}</div>
<p><b>How we know.</b> Of people <em>without</em> the condition, {in_100(person["p_control"])} score as high as you
or higher (p = {person["p_control"]:.3f}). Of people <em>with</em> it, {in_100(person["p_case"])} score as low as you
or lower (p = {person["p_case"]:.3f}). We set a possibility aside when that share is {100 * alpha:g} in 100 or less.</p>
<p><b>What this is not.</b> It is not a diagnosis. On average, up to {100 * alpha:g} in 100 people with the
condition are wrongly told that their results are unusual for it, and so are as many in 100 without it.
That is not the chance that your own result is wrong: for that, read your risk.</p>
</div>"""


opened, *others = (call for call in MEANINGS if call in typical)
page.html(report(typical[opened]))
for call in others:
    page.html(
        f'<details class="result-figure"><summary>The report for the call <code>{call}</code></summary>'
        f"{report(typical[call])}</details>"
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
# The decision curves are noisy where cases are few, and their bands are for each curve, not for the gap between two.
# Nothing here shows that acting on a call improves anyone's health; that takes a trial. These calls are calibrated by
# population alone. Those of `mccprs predict` also [follow age, sex and ancestry](who_is_missed.ipynb) by default, so
# their predictive values differ.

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
# Store in `top_tenth_benefit` the net benefit, at a threshold of 0.05, of acting on everyone in `people` whose `score`
# is above its 90th percentile.
# :::

# %% hint="Compare the column score with its quantile(0.9), and pass the result to net_benefit." tags=["solution", "hide-cell"]
top_tenth = people["score"] > people["score"].quantile(0.9)
top_tenth_benefit = float(net_benefit(top_tenth, 0.05))
top_tenth_benefit
