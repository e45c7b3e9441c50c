# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Comparing evaluations
#
# Two studies of one polygenic score can disagree without either being wrong. They may mix populations differently, draw on
# people who volunteered differently, or have different shares of cases. To learn which of these is at work, change one at
# a time {cite:p}`comparing`.
#
# Our measure is the *risk difference*: the risk of disease among people with a high score, minus the risk among the
# rest. It is shown as a decimal or in percentage points: 0.01 and 1% are the same difference. The
# [glossary](../book/glossary.md) has the book's other terms.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Set an association in a mixture of populations beside the one within each.
# - Weight for participation, and check the weights.
# - Move risks to another prevalence, and know what that leaves unchanged.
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
participation = 2.0  # a high-scoring case is this much likelier to take part

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy.special import expit

from mccprs.book.page import EXACT, Page
from mccprs.figures import plots
from mccprs.figures.tables import interval
from mccprs.practice import comparisons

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
seed = page.study.seed

# %% [markdown] tags=["paper"]
# ## Can mixing populations reverse an association?
#
# Take a made-up example from our source, the teaching note cited above. It has two populations, A and B, and a score
# that is simply high or low. The risk in each row is its cases over its people.

# %% tags=["paper"]
page.data = "Made-up example, from the source"
counts = pd.DataFrame(
    [
        ("A", "high", 100, 100),
        ("A", "low", 320, 480),
        ("B", "high", 120, 680),
        ("B", "low", 10, 190),
    ],
    columns=["population", "score", "cases", "controls"],
).set_index(["population", "score"])


def with_risk(table):
    return table.assign(risk=table["cases"] / (table["cases"] + table["controls"]))


with_risk(counts)

# %% [markdown] tags=["paper"]
# In both populations a high score adds 0.10 to the risk. Now forget who belongs where, and add up the rows.

# %% tags=["paper"]
with_risk(counts.groupby("score").sum())

# %% [markdown] tags=["paper"]
# Yes: in the mixture, a high score seems to protect. Most high scores belong to B, where the disease is rarer, so high
# against low is largely B against A. This is *confounding* by population, also known as Simpson's paradox.
#
# ## Does it matter who took part?
#
# Suppose that 80% of the people invited took part, but only half of A's high-scoring cases and of B's low-scoring
# cases. Each participant then stands for one over their chance of taking part. That number is their *weight*.
# Weighting the first table gives the counts among everyone invited.

# %% tags=["paper"]
chances = pd.DataFrame(
    {"cases": [0.5, 0.8, 0.8, 0.5], "controls": 0.8}, counts.index
)
with_risk(counts / chances).round(3)

# %% [markdown] tags=["paper"]
# It does. Among everyone invited, a high score adds about twice as much risk in A as it seemed to, and less than it seemed
# to in B. The two populations looked alike only because of who stayed away.
#
# Real chances are unknown, and must be estimated from what is recorded about everyone invited. To see how that can fail, we
# invite the [simulated](cohorts.ipynb) White British (WB) group. Older people are keener to join, and so are cases whose
# polygenic score for stroke is above the median.

# %% tags=["paper"]
from mccprs.book.page import SIMULATED

page.data = SIMULATED
invited = page.simulated.cohort.labelled("WB", page.simulated.study.outcomes[0])
y, score = invited.y, invited.X["prs_stroke"]
high = (score > score.median()).to_numpy()
known = invited.X[["age_at_diagnosis", "sex"]].to_numpy()

chance = expit(-1 + 0.08 * (known[:, 0] - 55) + 1.5 * y * high)
joined = np.random.default_rng(seed).random(len(y)) < chance
pd.DataFrame(
    {"case": y == 1, "high score": high, "share who joined": joined}
).groupby(["case", "high score"]).mean().round(2)

# %% [markdown] tags=["paper"]
# `participation_weights` fits a logistic regression of who joined, and returns one over each participant's fitted chance.
# One model has only age and sex. The other also knows who is a high-scoring case, even among those who stayed away. That
# would take a disease registry and everyone's genotypes.

# %% tags=["paper"]
weights = {
    "Unweighted": np.ones(joined.sum()),
    "Weighted by age and sex": comparisons.participation_weights(known, joined),
    "Weighted by the right model": comparisons.participation_weights(
        np.c_[known, y * high], joined
    ),
}
estimates = pd.DataFrame(
    {"method": name} | comparisons.risk_difference(y[joined], high[joined], w)
    for name, w in weights.items()
)
truth = y[high].mean() - y[~high].mean()

# %% tags=["hide-input", "paper"]
page.figure(
    plots.dots(
        estimates,
        "difference",
        "method",
        reference=truth,
        percent=True,
        xlabel="Risk difference",
    ),
    "Estimates among participants, with 95% intervals. The dashed line is the value among everyone invited.",
    alt="Only the right participation model brings the estimate back to the value among everyone invited.",
)
page.say(
    "Among everyone invited, the risk difference is {truth:.1%}. The participants give {found[0]:.1%} unweighted, "
    "{found[1]:.1%} weighted by age and sex, and {found[2]:.1%} under the right model.",
    truth=truth,
    found=estimates["difference"],
)

# %% [markdown] tags=["paper"]
# Could the weights themselves have warned us? The usual check is the *effective share* of the sample, the squared mean
# weight over the mean squared weight. It is 1 when weights are equal, and falls when a few people carry most of the weight.

# %% tags=["paper"]
pd.Series(
    {name: w.mean() ** 2 / np.mean(w**2) for name, w in weights.items()},
    name="Effective share",
).round(2)

# %% [markdown] tags=["paper"]
# They could not. The wrong weights look as healthy as the right ones. This check says whether an estimate is stable, and
# nothing about whether it is correct.
#
# ## What does prevalence change?
#
# *Prevalence* is the share of people who are cases. If cases were oversampled regardless of their scores, one number
# corrects every predicted risk. Add to its log-odds
#
# $$\Delta = \log\frac{p_\text{target}}{1 - p_\text{target}} - \log\frac{p_\text{sample}}{1 - p_\text{sample}}.$$
#
# Here are three people's risks, moved from a sample with 27.5% cases to a population with 10%.

# %% tags=["paper"]
page.data = EXACT
risks = pd.DataFrame(
    {"In the sample": [0.1, 0.275, 0.6]}, ["Low", "Average", "High"]
)
risks["In the population"] = comparisons.shift_prevalence(
    risks["In the sample"], sample=0.275, target=0.10
)
risks.round(3)

# %% tags=["remove-cell", "paper"]
page.data = page.study.data_label

# %% [markdown] tags=["paper"]
# Every risk falls, and the three people keep their order. Prevalence changes risks, and leaves ranks alone.
#
# Now we look for all three causes in turn, in the book's simulated cohorts.

# %% [markdown]
# ## The sequence, on this study
#
# **1. Describe.** Start from [who is in each population](cohorts.ipynb), and how their scores differ.
#
# **2. Compare the mixture with its parts.** We take the model of the first training population, and call the top fifth of
# its scores "high", with one cut-off for all the test populations. Nobody is scored by a model that saw their outcome.
#
# **3. Weight.** A study file says nothing about people who stayed away. So we ask a what-if: suppose that
# high-scoring cases were likelier to take part than anyone else, by the factor `participation`. Weighting then counts
# each of them for less.

# %%
differences = page.results(
    comparisons.RISK_DIFFERENCES, participation=participation
)

# %% tags=["hide-input"]
page.figure(
    plots.dots(
        differences,
        "difference",
        "population",
        hue="weighting",
        panel="outcome",
        reference=0,
        percent=True,
        xlabel="Risk in the top fifth minus risk in the rest",
    ),
    "Risk differences in the mixture and in each population. Lines are 95% intervals, and the dashed line is no "
    "difference. The weighted values suppose that high-scoring cases were {factor:g} times as likely to take part.",
    alt="Risk differences for all populations together and for each, with and without weights.",
    factor=participation,
)
page.report_skipped()
shown = differences.dropna(subset="difference")
for outcome in shown.query("population == @comparisons.MIXED")["outcome"].head(1):
    found = shown.query("outcome == @outcome").set_index(
        ["weighting", "population"]
    )["difference"]
    page.say(
        "Take {outcome}. With everyone together, the risk difference is {observed:+#.2g}, and the what-if turns it into "
        "{weighted:+#.2g}. The further apart these are, the more the result depends on who took part.",
        outcome=outcome,
        observed=found["As observed", comparisons.MIXED],
        weighted=found["Weighted", comparisons.MIXED],
    )
    parts = found["As observed"].drop(comparisons.MIXED)
    if len(parts) > 1:
        page.say(
            "Within {names} it is {values}. A mixture that lies outside the range of its parts is partly measuring the "
            "differences between them.",
            names=parts.index,
            values=parts.map("{:+#.2g}".format),
        )

# %% [markdown]
# **4. Keep prevalence apart.** Where prevalences differ, a model's risks need shifting even if its ranking is sound. The
# next table gives the shift in log-odds that the training population's risks would need, if nothing else differed. A
# negative shift lowers every risk.

# %%
offsets = page.results(comparisons.PREVALENCE_OFFSETS)

# %% tags=["hide-input"]
page.table(
    offsets.assign(
        note=np.where(
            offsets["known"], offsets.get("note", ""), "prevalence not stated"
        )
    ),
    [
        "outcome",
        "comparison",
        ("Prevalence, training", "{source:#.2g}"),
        ("Prevalence, target", "{target:#.2g}"),
        ("Shift in log-odds", "{offset:+.2f}"),
    ],
    "The prevalence correction. It changes nobody's rank.",
)
sizes = offsets["offset"].dropna().astype(float).abs()
if sizes.max() > 0.05:
    largest = offsets.loc[sizes.idxmax()]
    page.say(
        "The largest shift is for {outcome} in {test}, where each person's odds would be multiplied by {factor:.2g}.",
        **largest[["outcome", "test"]],
        factor=np.exp(largest["offset"]),
    )
page.table(
    differences,
    [
        "outcome",
        "population",
        ("Weighting", "{weighting}"),
        ("Risk, top fifth", "{risk_if_high:#.2g}"),
        ("Risk, the rest", "{risk_if_low:#.2g}"),
        interval("Difference", "difference", "+#.2g"),
    ],
    "Every risk difference in the figure.",
    folded=True,
)
page.table(
    differences.query(
        "weighting == 'Weighted' and population == @comparisons.MIXED"
    ),
    [
        "outcome",
        ("Effective share of the sample", "{effective_share:.0%}"),
        ("Largest weight over the mean", "{largest:.1f}"),
    ],
    "Checks on the what-if's weights. A small effective share, or a few heavy people, would make its estimates unstable.",
    folded=True,
)

# %% [markdown]
# ## What this means for MCCP
#
# Mondrian cross-conformal prediction (MCCP) compares a person with the cases and with the controls, one class at a time.
# So oversampling cases does not affect its promise about error. The other two causes do. A calibration shared by several
# populations holds for their mixture and not for each, which is why we [calibrate locally](shift.ipynb). And if
# participation depends on the score within a class, the people who calibrated are no fair sample of future patients.
#
# ## Recap
#
# Change one thing at a time, and say which quantity moved. A result that shifts under an adjustment is sensitive to it;
# that does not make the adjusted result the true one.
#
# ## Limits
#
# Weights correct only for what was measured, and only where everyone had some chance of taking part. A risk difference is
# an association, and splitting a score in two wastes most of it.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# In the first table, what would the mixture's risk difference be if both populations had half of their people in each score group?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# It would be +0.10, as within each. Population would no longer be associated with the score, so it could not confound it.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Store in `effective_people` the effective number of participants under the right weights: their number times the
# effective share.
# :::

# %% hint="Take the weights named 'Weighted by the right model'. Divide the square of their sum by the sum of their squares." tags=["solution", "hide-cell"]
right = weights["Weighted by the right model"]
effective_people = float(right.sum() ** 2 / (right**2).sum())
effective_people
