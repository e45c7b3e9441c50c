# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Equal sample sizes
#
# Test populations differ in size as well as in kind. To tell the two apart, {cite:t}`kodji2026` cut the larger
# ones down to the size of the smallest and ran the comparison again.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Downsample while keeping the share of cases, and check that little else changed.
# - See which results depend on sample size alone.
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

# %% tags=["hide-input"]
from mccprs.book.page import Page
from mccprs.evaluation.downsampling import downsample
from mccprs.evaluation.roc import auroc
from mccprs.figures import findings, results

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
analysis = page.analysis

# %% [markdown]
# ## Is the subsample like the whole?
#
# Cases and controls are sampled separately, for each outcome. The model is the first training population's, and
# is not refitted. The paper tests each subsample against the whole that contains it, which makes the p-values too
# large. So we also test it against the people left out.

# %%
checks = analysis.downsampling_checks()

# %% tags=["hide-input"]
if len(checks):
    page.say(
        "Of {n} tests, {whole} have p < 0.05 against the whole and {rest} against those left out. Chance alone "
        "would give about {expected:.1f}.",
        n=len(checks),
        whole=(checks["p_value"] < 0.05).sum(),
        rest=(checks["p_left_out"] < 0.05).sum(),
        expected=0.05 * len(checks),
    )
page.table(
    checks,
    [
        "outcome",
        "test",
        "variable",
        ("Test", "{statistical_test}"),
        ("p, against the whole", "{p_value:p}"),
        ("p, against those left out", "{p_left_out:p}"),
    ],
    "Covariates and principal components before and after downsampling.",
)
for (test, outcome), curves in analysis.downsampling_densities().groupby(
    ["test", "outcome"], sort=False
):
    page.figure(
        results.density_panels(curves),
        "Densities in {test} before and after downsampling for {outcome}.",
        alt="Original and downsampled density curves for each covariate in {test}.",
        folded=True,
        test=test,
        outcome=outcome,
    )

# %% [markdown]
# ## The comparison at equal sizes

# %%
scored = analysis.discrimination(downsampled=True)

# %% tags=["hide-input"]
page.figure(
    results.coverage_curves(scored, "auroc"),
    "AUROC among the people selected after downsampling, with 95% bands out of sample. The smallest population is unchanged.",
    alt="AUROC against coverage for MCCP and LR-SP in populations of equal size.",
)
findings.subset_summary(page, results.beside_refit(scored, "lowest evaluable"))
findings.operating_point_tables(page, scored)
findings.rate_figures(page, scored)

# %% [markdown]
# ## What size alone does
#
# A random subsample holds the same kind of people and is scored by the same model. An honest measure should get
# noisier, and be no higher on average.

# %%
keys = ["train", "test", "outcome"]
full = results.beside_refit(analysis.discrimination(), "whole sample").set_index(
    keys
)
small = results.beside_refit(scored, "whole sample").set_index(keys)
both = (
    small.join(full.add_prefix("full_"))
    .query("n_controls < full_n_controls")
    .reset_index()
)

# %% tags=["hide-input"]
page.table(
    both,
    [
        "outcome",
        "test",
        ("Out of sample, all", "{full_auroc:.2f}"),
        ("Out of sample, downsampled", "{auroc:.2f}"),
        ("Refit, all", "{full_refit_auroc:.2f}"),
        ("Refit, downsampled", "{refit_auroc:.2f}"),
    ],
    "Whole-sample AUROC before and after downsampling.",
)
if len(both):
    page.say(
        "Downsampling changes the out-of-sample AUROC by {own:+.3f} on average, and the refit AUROC by {refit:+.3f}.",
        own=(both["auroc"] - both["full_auroc"]).mean(),
        refit=(both["refit_auroc"] - both["full_refit_auroc"]).mean(),
    )

# %% [markdown]
# ## Recap
#
# A refit has the same number of coefficients however few people it describes, so it tends to rise as a sample
# shrinks. Refit AUROCs of populations of different sizes cannot be compared.
#
# ## Limits
#
# This is one random subsample; another seed gives another. Equal sizes do not give equal numbers of cases, and it
# is cases that limit precision.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A small group has a higher refit AUROC than a large one. Does the model work better in the small group?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# The refit cannot say. Its optimism grows as cases get fewer, and it does not use the model being judged except
# to select people. Compare out-of-sample values, with their intervals.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Downsample `analysis.cells[0]` to 749 people with each of the seeds 0 to 99. Store the standard deviation
# (NumPy's default) of the out-of-sample AUROC in `auroc_spread`.
# :::

# %% hint="downsample(cell.y, 749, seed) gives rows; use them on cell.y and cell.score." tags=["solution", "hide-cell"]
import numpy as np

cell = analysis.cells[0]
subsamples = [downsample(cell.y, 749, number) for number in range(100)]
auroc_spread = float(
    np.std([auroc(cell.y[rows], cell.score[rows]).auroc for rows in subsamples])
)
auroc_spread
