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
# Two evaluations of one score can disagree without either being wrong. They may mix populations differently, draw on
# people who volunteered differently, or have different shares of cases. Changing one thing at a time shows which
# {cite:p}`comparing`.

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
participation = (
    2.0  # how much likelier a high-scoring case is assumed to be to take part
)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from mccprs.book.page import Page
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
)
seed = page.study.seed
analysis = page.analysis

# %% [markdown] tags=["paper"]
# ## Mixing populations can reverse an association
#
# The source's example has two populations and a score that is simply high or low. The *risk difference* is the risk
# among people with a high score, minus the risk among those with a low one.

# %% tags=["paper"]
counts = pd.DataFrame(
    [
        ("A", 1, 1, 100),
        ("A", 1, 0, 100),
        ("A", 0, 1, 320),
        ("A", 0, 0, 480),
        ("B", 1, 1, 120),
        ("B", 1, 0, 680),
        ("B", 0, 1, 10),
        ("B", 0, 0, 190),
    ],
    columns=["population", "high", "y", "people"],
)
example = counts.loc[counts.index.repeat(counts["people"])]
unweighted = comparisons.risk_differences(example)

# %% tags=["hide-input", "paper"]
EXAMPLE = "Made-up example, from the source"
risk_columns = [
    "population",
    ("Risk, high score", "{risk_if_high:.4f}"),
    ("Risk, low score", "{risk_if_low:.4f}"),
    ("Difference", "{difference:+.4f}"),
]
page.table(
    unweighted,
    risk_columns,
    "Harmful within each population, and protective in the mixture.",
    data=EXAMPLE,
)

# %% [markdown] tags=["paper"]
# Most high scores belong to B, where the disease is rarer. The marginal contrast is largely B against A.
#
# ## Participation changes it again
#
# Suppose that 80% of people took part, but only half of A's high-scoring cases and of B's low-scoring cases. Each
# participant then stands for one over their chance of taking part.

# %% tags=["paper"]
shy = (example["y"] == 1) & (example["high"] == (example["population"] == "A"))
weighted = comparisons.risk_differences(
    example, weights=1 / np.where(shy, 0.5, 0.8)
)

# %% tags=["hide-input", "paper"]
page.table(weighted[1:], risk_columns, "The same people, weighted.", data=EXAMPLE)

# %% [markdown] tags=["paper"]
# Real chances must be estimated, from what is known about those who stayed away. Here we invite simulated WB, and let
# cases with high stroke scores be the keenest. One model of participation has only age and sex. The other also knows who
# is a high-scoring case, even among those who stayed away: an oracle, which would take a registry and everyone's genotypes.

# %% tags=["paper"]
from scipy.special import expit

invited = page.simulated.cohort.labelled("WB", page.simulated.study.outcomes[0])
y, high = (
    invited.y,
    (invited.X["prs_stroke"] > invited.X["prs_stroke"].median()).to_numpy(),
)
known = invited.X[["age_at_diagnosis", "sex"]].to_numpy()

chance = expit(-1 + 0.08 * (known[:, 0] - 55) + 1.5 * y * high)
joined = np.random.default_rng(seed).random(len(y)) < chance

weights = {
    "Unweighted": np.ones(joined.sum()),
    "Weighted by age and sex": comparisons.participation_weights(known, joined),
    "Weighted by the right model": comparisons.participation_weights(
        np.c_[known, y * high], joined
    ),
}

# %% tags=["hide-input", "paper"]
from mccprs.book.page import SIMULATED

rows = pd.DataFrame(
    {
        "method": name,
        **comparisons.risk_difference(y[joined], high[joined], w),
        **comparisons.weight_diagnostics(w),
    }
    for name, w in weights.items()
)
truth = comparisons.risk_difference(y, high)["difference"]
page.figure(
    plots.dots(
        rows,
        "difference",
        "method",
        reference=truth,
        percent=True,
        xlabel="Risk difference",
    ),
    "Estimates among participants, with 95% intervals. The dashed line is the value among everyone invited.",
    alt="Only the right participation model brings the estimate back to the value among everyone invited.",
    data=SIMULATED,
)
page.say(
    "The wrong weights keep {wrong:.0%} of the effective sample and the right ones {right:.0%}. Diagnostics show "
    "whether weights are stable, not whether they are correct.",
    wrong=rows["effective_share"][1],
    right=rows["effective_share"][2],
)

# %% [markdown] tags=["paper"]
# ## Prevalence moves risk, not rank
#
# If cases were oversampled regardless of their scores, one number corrects every predicted risk. Add to the log-odds
#
# $$\Delta = \log\frac{p_\text{target}}{1 - p_\text{target}} - \log\frac{p_\text{sample}}{1 - p_\text{sample}}.$$
#
# From a sample with 27.5% cases to a population with 10%:

# %% tags=["paper"]
comparisons.shift_prevalence([0.1, 0.275, 0.6], sample=0.275, target=0.10).round(3)

# %% [markdown]
# ## The sequence, on this study
#
# **1. Describe.** Start from [who is in each population](cohorts.ipynb), and how their scores differ.
#
# **2. Compare the mixture with its parts.** Here "high" is the top fifth of the first model's out-of-sample scores, with
# one cut-off for all the test populations.
#
# **3. Weight.** A study file says nothing about people who stayed away. So we ask a what-if: suppose that high-scoring
# cases were likelier to take part than anyone else, by the factor `participation`.

# %%
differences, diagnostics = comparisons.diagnostic_sequence(analysis, participation)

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
    "Risk differences with 95% intervals, as observed and if high-scoring cases were {factor:g} times as likely to take part.",
    alt="Risk differences for all populations together and for each, with and without weights.",
    factor=participation,
)
page.table(
    diagnostics,
    [
        "outcome",
        ("Effective share of the sample", "{effective_share:.0%}"),
        ("Largest weight / mean", "{largest:.2f}"),
        ("Weight in the heaviest 1%", "{top_share:.0%}"),
    ],
    "The assumed weights. A small effective share, or a few heavy people, would make the estimates unstable.",
)
page.table(
    differences,
    [
        "outcome",
        "population",
        ("Weighting", "{weighting}"),
        ("Risk, top fifth", "{risk_if_high:.1%}"),
        ("Risk, the rest", "{risk_if_low:.1%}"),
        interval("Difference", "difference", ".1%"),
    ],
    "The values in the figure.",
    folded=True,
)

# %% [markdown]
# **4. Keep prevalence apart.** Where populations' prevalences differ, a model's risks need shifting even if its ranking is
# sound. This is the shift that the training population's risks would need, if nothing else differed.

# %% tags=["hide-input"]
from mccprs.conformal.risk import prevalence_offset

cohort, offsets = analysis.cohort, []
for cell in analysis.first_cells:
    source = cohort.labelled(cell.train, cell.outcome).y.mean()
    target = (
        analysis.study.true_prevalence(cell.test, cell.outcome) or cell.y.mean()
    )
    offsets.append(
        cell.key
        | {
            "source": source,
            "target": target,
            "offset": prevalence_offset(source, target),
        }
    )
page.table(
    pd.DataFrame(offsets),
    [
        "outcome",
        "comparison",
        ("Prevalence, training", "{source:.1%}"),
        ("Prevalence, target", "{target:.1%}"),
        ("Shift in log-odds", "{offset:+.2f}"),
    ],
    "The prevalence correction. It changes no AUROC.",
)

# %% [markdown]
# ## What this means for MCCP
#
# MCCP is immune to one of the three. Its p-values compare a person with one class at a time, so oversampling cases does
# not affect them. It is not immune to the others. A calibration shared by several populations holds for their mixture and
# not for each, which is why we [calibrate locally](shift.ipynb). And if participation depends on the score within a class,
# calibration people are not exchangeable with patients.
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
# In the first table, what would the marginal difference be if both populations had half of their people in each score group?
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

# %% hint="Pass weights[\"Weighted by the right model\"] to comparisons.weight_diagnostics, and multiply by joined.sum()." tags=["solution", "hide-cell"]
right = comparisons.weight_diagnostics(weights["Weighted by the right model"])
effective_people = float(joined.sum() * right["effective_share"])
effective_people
