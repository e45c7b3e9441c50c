# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # One clinic, four calls
#
# A diabetes clinic would like to know which of its patients will have a heart attack. It has their DNA, and a risk model
# that was built somewhere else. What can it honestly tell each of them? This chapter follows the clinic from start to
# finish, with no code and no formula. The clinic is invented, and its patients are simulated.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Say what a polygenic score is, and why it cannot settle one person's future.
# - Read the four calls, and say what is promised about them.
# - Meet the book's four cohorts and three outcomes.
# :::

# %% tags=["parameters", "remove-input"]
# None keeps the study's own value.
alpha = None
seed = None

# %% tags=["remove-input"]
import numpy as np
import pandas as pd
import seaborn as sns

from mccprs import MCCPClassifier
from mccprs.book.page import Page
from mccprs.cohorts.simulator import Simulator

page = Page(alpha=alpha, seed=seed)
alpha, seed = page.study.alpha, page.study.seed
simulator, rng = Simulator(seed), np.random.default_rng(seed)
cohorts = simulator.cohorts()
trial = cohorts.query("population == 'ADVANCE'")
past, new = (
    simulator.draw(simulator.populations["WB"], n, rng) for n in (3000, 1000)
)
past["Outcome"] = np.where(past["mi"], "Cases", "Controls")
cases, controls = past.query("mi == 1"), past.query("mi == 0")

# %% [markdown]
# ## A score from DNA
#
# People's DNA differs at millions of places, called *variants*. Large studies have found variants that are a little more
# common in people with heart disease. No single one matters much. A [polygenic score](../book/glossary.md) counts how many
# of them a person carries, gives more weight to the stronger ones, and adds them up.
#
# The clinic starts with its old records, because it knows how those stories ended. A patient who had a heart attack is a
# *case*, and one who did not is a *control*.


# %% tags=["remove-input", "slide"]
def two_humps(column, name):
    ax = sns.kdeplot(
        past,
        x=column,
        hue="Outcome",
        hue_order=["Cases", "Controls"],
        palette=page.palette,
        common_norm=False,
        fill=True,
    )
    ax.set(xlabel=name, ylabel="How common", yticks=[])
    ax.figure.set_size_inches(6, 2.6)
    return ax


page.figure(
    two_humps("prs_cad", "Polygenic score for heart disease"),
    "The polygenic scores of the clinic's {cases:n} past cases and {controls:n} past controls. Each hump is drawn with "
    "the same area.",
    alt="Two humps that overlap almost entirely. The cases' hump lies a little to the right.",
    cases=len(cases),
    controls=len(controls),
)
page.say(
    "Cases tend to score higher, but the two humps mostly overlap: {above:.0%} of the controls score higher than the "
    "middle case. Wherever the clinic drew one line between high risk and low, many people would be on the wrong side.",
    above=(controls["prs_cad"] > cases["prs_cad"].median()).mean(),
)

# %% [markdown]
# ## Two questions in place of one line
#
# The clinic's risk model knows a little more. It combines ten polygenic scores with age, sex and years of diabetes into
# one *risk score*. It learned how to do so in a clinical trial, and has never seen the clinic's patients.
#
# *Conformal prediction* turns that score into an answer by comparing a new patient with the old records. It starts with
# both labels, "case" and "control", and asks whether either can be ruled out:
#
# 1. **Is this score unusually low for a case?** If so, rule out "case".
# 2. **Is this score unusually high for a control?** If so, rule out "control".
#
# The clinic decides beforehand how rare "unusually" is. That choice is the *error level*, which the book calls
# [alpha](../book/glossary.md). Using the old records in this way is called *calibration*.

# %% tags=["remove-input", "slide"]
predictors = [*simulator.scores, "age", "sex", "duration"]
model = MCCPClassifier(random_state=seed).fit(trial[predictors], trial["mi"])
model = model.recalibrated(past[predictors], past["mi"])
past["score"] = model.mean_score(past[predictors])
low = past.query("mi == 1")["score"].quantile(alpha)
high = past.query("mi == 0")["score"].quantile(1 - alpha)

ax = two_humps("score", "Risk score")
left, right = ax.get_xlim()
edges = [left, *sorted([low, high]), right]
middle = "uncertain" if low < high else "unpredictable"
for name, start, end in zip(
    ["control", middle, "case"], edges, edges[1:], strict=False
):
    ax.text(
        (start + end) / 2,
        1.03,
        name,
        ha="center",
        weight="bold",
        transform=ax.get_xaxis_transform(),
    )
for line, name in ((low, "Cases"), (high, "Controls")):
    ax.axvline(line, color=page.palette[name], ls="--", lw=1.5)
page.figure(
    ax,
    "Two lines make the calls, here at an error level of {alpha:.0%}. The orange line cuts off the lowest {alpha:.0%} of "
    "past cases, and the blue line the highest {alpha:.0%} of past controls.",
    alt="The risk scores of cases and controls, cut by two lines into three stretches, each headed by its call.",
    alpha=alpha,
)

# %% [markdown]
# ## The four calls
#
# Two questions with two answers each make four results. We name each result a *call*.
#
# | Call | Ruled out | In plain words |
# |---|---|---|
# | `case` | "control" | Few people who stayed well scored this high. |
# | `control` | "case" | Few people who had a heart attack scored this low. |
# | `uncertain` | Neither | This score is ordinary for both. The model cannot tell. |
# | `unpredictable` | Both | This score is unusual for both. |
#
# The last call appears only if the two lines cross. That takes a very strong model, or a loose error level. Here are three
# of the clinic's new patients, one from each end of the risk score and one from the middle.

# %% tags=["remove-input"]
new["score"] = model.mean_score(new[predictors])
new = new.join(model.predict_table(new[predictors], alpha)).sort_values("score")
three = new.iloc[[10, 500, -10]]
page.table(
    three.assign(
        patient=["A", "B", "C"],
        lower=[
            (past.query("mi == 1")["score"] <= score).mean()
            for score in three["score"]
        ],
        higher=[
            (past.query("mi == 0")["score"] >= score).mean()
            for score in three["score"]
        ],
    ),
    [
        ("Patient", "{patient}"),
        ("Past cases who scored as low", "{lower:.1%}"),
        ("Past controls who scored as high", "{higher:.1%}"),
        ("Call", "{call}"),
    ],
    "Three new patients. A share under about {alpha:.0%} rules that label out.",
    alpha=alpha,
)

# %% [markdown]
# ## Did the clinic get what it was promised?
#
# The promise is about each kind of patient. Of those who go on to have a heart attack, no more than the error level should
# have had "case" ruled out. Those are the *missed* cases. The same goes for the controls. Because our patients are
# simulated, we can look ahead and check.

# %% tags=["remove-input", "slide"]
CALLS = ["case", "control", "uncertain", "unpredictable"]
counts = pd.crosstab(new["call"], new["mi"].map({0: "well", 1: "ill"}))
counts = counts.reindex(CALLS, fill_value=0)
page.table(
    counts.assign(people=counts.sum(axis="columns")).reset_index(),
    [
        ("Call", "{call}"),
        ("Patients", "{people:n}"),
        ("Had a heart attack", "{ill:n}"),
        ("Did not", "{well:n}"),
    ],
    "What happened to {n:n} new patients.",
    n=len(new),
)
missed = counts["ill"][["control", "unpredictable"]].sum()
alarmed = counts["well"][["case", "unpredictable"]].sum()
page.say(
    "The clinic asked for {alpha:.0%}. It missed {missed:n} of {ill:n} cases, or **{cases:.1%}**, and ruled out "
    '"control" for {alarmed:n} of {well:n} controls, or **{controls:.1%}**. The promise is an average, so one clinic '
    "lands above or below it by chance. Two things in the table matter as much:\n\n"
    "- **{uncertain:.0%} of patients are `uncertain`.** A weak model keeps its promise by saying little.\n"
    "- **A `case` call is not a diagnosis.** Of the {called:n} patients who got one, {right:n} had a heart attack, or "
    "{ppv:.0%}, against {overall:.0%} of all patients. The error level is not the chance that a call is wrong.",
    alpha=alpha,
    missed=missed,
    alarmed=alarmed,
    **counts.sum(),
    cases=missed / counts["ill"].sum(),
    controls=alarmed / counts["well"].sum(),
    uncertain=(new["call"] == "uncertain").mean(),
    called=counts.loc["case"].sum(),
    right=counts["ill"]["case"],
    ppv=new.query("call == 'case'")["mi"].mean(),
    overall=new["mi"].mean(),
)

# %% [markdown]
# Nor is `control` an all-clear: the missed cases are among those who get it.
#
# ## What could go wrong?
#
# The promise needs new patients to be like those in the records. Our clinic used its own. Had it borrowed the trial's
# records, it would have drawn the lines for an older, sicker group of people, and nothing would be promised. A change of
# *ancestry*, where people's forebears came from, can do the same. Many variants are more common in one part of the
# world than another, which shifts polygenic scores even if risk is unchanged. The rest of the book is about this. It
# [rebuilds a study](cohorts.ipynb) that moved such a model between populations, sees the promise
# [break in real people](real_people.ipynb), [restores it](shift.ipynb), and asks [who is still missed](who_is_missed.ipynb).
#
# ## The people in the rest of the book
#
# That study is by {cite:t}`kodji2026`, and we call it *the paper*. It has four *cohorts*, or groups of people, all with
# type 2 diabetes. One is the trial, ADVANCE, in which the model is built. Three come from UK Biobank, a large study of
# volunteers, and are used to test it. Their records are private, so we simulate cohorts of the same sizes.
#
# There are three *outcomes* to predict:
#
# - **Stroke.**
# - **MI**, for myocardial infarction: a heart attack.
# - **Low eGFR**: poor kidney function, judged from a blood test. Two equations are in use, so later tables show both.
#   "Low eGFR" uses that of 2009, which has a term for race, and "Low eGFR (2021)" uses its replacement, which has none.

# %% tags=["remove-input", "slide"]
WHO = {
    "ADVANCE": "The trial, European ancestry",
    "WB": "White British",
    "SA": "South Asian",
    "AFR": "African or Caribbean",
}
groups = cohorts.groupby("population")
summary = groups[["age", "stroke", "mi", "low_egfr"]].mean().loc[list(WHO)]
page.table(
    summary.assign(who=pd.Series(WHO), n=groups.size()).reset_index(),
    [
        ("Cohort", "{population}"),
        ("Stands for", "{who}"),
        ("People", "{n:n}"),
        ("Mean age", "{age:.0f}"),
        ("Stroke", "{stroke:.1%}"),
        ("MI", "{mi:.1%}"),
        ("Low eGFR", "{low_egfr:.1%}"),
    ],
    "The four cohorts, and the share of each who have each outcome.",
)

# %% [markdown]
# ## Recap
#
# - A polygenic score shifts the odds a little. The scores of cases and controls mostly overlap.
# - A label is ruled out when a score is unusual for it. That leaves `case`, `control`, `uncertain` or `unpredictable`.
# - The error level limits how many cases, and how many controls, lose their true label. It needs records of people like
#   the new ones.
#
# ## Limits
#
# No real clinic is this tidy: records have gaps, and patients change over the years. Nothing here shows that acting on a
# call helps anyone. [From sets to decisions](decisions.ipynb) asks what a call is worth.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# The clinic wants to miss fewer cases, and makes its error level five times smaller. Which way do the two lines move, and
# what does that cost?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# They move apart, because a score must now be rarer before a label is ruled out. More patients fall between them and are
# `uncertain`. The only way to have fewer errors and more single labels at once is a better model.
# :::
