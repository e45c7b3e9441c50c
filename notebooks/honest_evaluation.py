# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Honest evaluation
#
# The paper scores each selected subset with a model refitted to that subset, following {cite:t}`sun2021`. It says
# so plainly, and it treats both methods alike. But the refitted model has seen the outcomes that it is scored on.
# How much of the result is that?

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - See what AUROC a refit gives when there is nothing to find.
# - Put a permutation null and two honest values beside each refit.
# - Test whether MCCP and LR-SP still discriminate alike.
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
permutations = 99
margin = 0.05  # a difference in AUROC smaller than this counts as "alike"
n_seeds = 12

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from mccprs.book.page import Page
from mccprs.evaluation.optimism import noise_aurocs
from mccprs.evaluation.roc import area_under_curve
from mccprs.evaluation.selection import symmetric_tails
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
seed = page.study.seed
analysis = page.analysis

# %% [markdown] tags=["paper"]
# ## Refitting to noise
#
# For stroke in AFR, {cite:t}`kodji2026` report an AUROC of 0.87 at 20.4% coverage: about 153 people, at the first
# alpha that gives ten cases. With nearly all 749 people they report about 0.70; we assume 35 cases there. For scale we add WB: its
# subset of about 1,810 people, for which they report 0.69, and all of it, with assumed numbers of cases. Give groups of
# those sizes 17 predictors of pure noise.

# %% tags=["paper"]
from mccprs.book.page import SIMULATED

sizes = [(153, 10), (749, 35), (1810, 100), (17_574, 900)]
noise = pd.DataFrame(
    [
        np.quantile(noise_aurocs(n, cases, 17, 200, seed), [0.5, 0.025, 0.975])
        for n, cases in sizes
    ],
    columns=["auroc", "auroc_low", "auroc_high"],
)

# %% tags=["hide-input", "paper", "slide"]
page.figure(
    plots.dots(
        noise.assign(size=[f"{n:,} people, {cases} cases" for n, cases in sizes]),
        "auroc",
        "size",
        reference=0.5,
        xlabel="Refit AUROC",
    ),
    "Refit AUROC with 17 predictors of noise: the median, and the middle 95% of 200 draws. The truth is 0.5.",
    alt="The refit AUROC of noise is far above one half in small groups, and nears one half in large ones.",
    data=SIMULATED,
)
page.say(
    "Noise gives a median of {small:.2f} in the small group and {large:.2f} in the whole one. This does not show "
    "that the paper's scores are noise. It shows that at these sizes a refit cannot tell us either way. In WB it "
    "gives {subset:.2f} for the subset and {whole:.2f} for everyone.",
    subset=noise["auroc"][2],
    whole=noise["auroc"][3],
    small=noise["auroc"][0],
    large=noise["auroc"][1],
)

# %% [markdown]
# ## A null beside each refit
#
# Shuffle the outcomes within a subset and refit: that is the AUROC to beat. Two other values answer the questions
# that a reader has in mind. *Out of sample* asks how good the transferred model is. *Cross-validated* asks how good
# a model built in this subset would be on new people like them.

# %%
checks = analysis.refit_checks(permutations)

# %% tags=["hide-input"]
if checks.empty:
    page.say("No subset has the ten cases and ten controls that a refit needs.")
else:
    scorings = {
        "refit": "refit_auroc",
        "refit to shuffled outcomes": "null",
        "cross-validated": "cross_validated",
        "out-of-sample": "auroc",
    }
    page.figure(
        plots.dots(
            results.longer(
                checks.query("method == 'MCCP'"), scorings, "scoring", "value"
            ),
            "value",
            "comparison",
            hue="scoring",
            panel="outcome",
            reference=0.5,
            xlabel="AUROC",
        ),
        "MCCP's subset at the lowest evaluable alpha. Lines are 95% intervals, and for shuffled outcomes the middle "
        "95% of shuffles.",
        alt="Refit, shuffled, cross-validated and out-of-sample AUROC for each outcome and population.",
    )
    subsets = checks.query("method != 'Everyone'")
    page.say(
        "Over both methods' {n} subsets, AUROC averages {refit:.2f} after the refit and {null:.2f} with shuffled "
        "outcomes, against {cv:.2f} cross-validated and {own:.2f} out of sample. The refit beats its null at "
        "p < 0.05 in {clear}.",
        n=len(subsets),
        refit=subsets["refit_auroc"].mean(),
        null=subsets["null"].mean(),
        cv=subsets["cross_validated"].mean(),
        own=subsets["auroc"].mean(),
        clear=(subsets["p_value"] < 0.05).sum(),
    )
page.table(
    checks,
    [
        "outcome",
        "comparison",
        ("Selected by", "{method}"),
        "sizes",
        "refit_auroc",
        interval("Shuffled", "null"),
        "p_value",
        ("Cross-validated", "{cross_validated:.2f}"),
        "auroc",
    ],
    "Each refit with its null, for both methods and for the whole sample.",
)

# %% [markdown] tags=["paper"]
# ## Choosing the tails raises AUROC
#
# There is a second, separate effect, and it holds out of sample too. Dropping the middle of a score drops the pairs
# that it finds hardest. Here the score never changes; only who is counted does.

# %% tags=["paper"]
rng = np.random.default_rng(seed)
y = rng.random(100_000) < 0.1
rows = []
for separation in (0, 0.4, 0.8):
    score = rng.normal(separation * y)
    for coverage in (0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1):
        kept = symmetric_tails(score, int(coverage * len(y))) != 0
        rows.append(
            (
                f"Cases {separation} SD higher",
                coverage,
                area_under_curve(y[kept], score[kept]),
            )
        )

# %% tags=["hide-input", "paper", "slide"]
page.figure(
    plots.curves(
        pd.DataFrame(rows, columns=["score", "coverage", "auroc"]),
        "coverage",
        "auroc",
        hue="score",
        percent="x",
        xlabel="Coverage: share of people kept, from both ends",
        ylabel="AUROC",
    ),
    "A score with some signal looks better in its tails. One with none does not.",
    alt="AUROC rises as coverage falls for the two informative scores, and stays near one half for the useless one.",
    data=SIMULATED,
)

# %% [markdown]
# ## Do the two methods still discriminate alike?
#
# The paper's main finding is that they do. Their subsets hold different numbers of cases, though, so a refit can
# flatter one more than the other. Out of sample, the subsets share people and a score, and the interval for the
# difference allows for that.

# %%
gaps = analysis.method_gaps()

# %% tags=["hide-input"]
if gaps.empty:
    page.say("No comparison has ten cases and ten controls in both subsets.")
else:
    scorings = {"out-of-sample": "difference", "refit": "refit_difference"}
    page.figure(
        plots.dots(
            results.longer(gaps, scorings, "scoring", "value"),
            "value",
            "comparison",
            hue="scoring",
            panel="outcome",
            reference=0,
            xlabel="AUROC of MCCP minus AUROC of LR-SP",
        ),
        "The difference at the lowest evaluable alpha, with 95% intervals out of sample.",
        alt="Differences in AUROC between the methods, scattered about zero, for each outcome and population.",
    )
    differ = gaps["p_value"] < 0.05
    alike = (
        ~differ
        & (gaps["difference_low"] > -margin)
        & (gaps["difference_high"] < margin)
    )
    page.say(
        "Of {n} comparisons, the methods differ at p < 0.05 in {differ}. In {alike} others the whole interval lies "
        "within {margin:g} of zero. The remaining {open} are too imprecise to say.",
        n=len(gaps),
        differ=differ.sum(),
        alike=alike.sum(),
        margin=margin,
        open=(~differ & ~alike).sum(),
    )

# %% [markdown] tags=["paper"]
# One study cannot settle it, so repeat the whole study over seeds, at the paper's alpha of 0.05.

# %% tags=["paper"]
from mccprs.evaluation.repeats import summarise
from mccprs.experiments.sweeps import over_seeds

runs = over_seeds(
    page.simulated.study.with_parameters({"alpha": 0.05}),
    range(seed, seed + n_seeds),
).dropna(subset="difference")
runs["optimism_gap"] = runs["refit_difference"] - runs["difference"]
by_seed = runs.groupby(["test", "seed"], sort=False, as_index=False).mean(
    numeric_only=True
)
overall = summarise(
    by_seed,
    ["test"],
    ["difference", "refit_difference", "cases_mccp", "cases_tails"],
)

# %% tags=["hide-input", "paper"]
page.table(
    overall,
    [
        "test",
        ("Cases, MCCP", "{cases_mccp:.0f}"),
        ("Cases, LR-SP", "{cases_tails:.0f}"),
        interval("Difference, out of sample", "difference", "+.3f"),
        interval("Difference, refit", "refit_difference", "+.3f"),
    ],
    "MCCP minus LR-SP, averaged over outcomes, the models trained elsewhere and {n} seeds, with Monte Carlo intervals.",
    n=n_seeds,
    data=SIMULATED,
)
widest = overall[["difference_low", "difference_high"]].abs().max().max()
page.say(
    "Out of sample the mean difference is {mean:+.3f}, and {clear} of these {n} intervals exclude zero. The widest reaches "
    "{widest:.3f} from zero, which is {side} our margin of {margin:g}. A "
    "single study, like the one in the figure, can lean either way. The refit moves a single comparison by {moved:.3f} "
    "on average.",
    mean=runs["difference"].mean(),
    clear=(overall["difference_low"] * overall["difference_high"] > 0).sum(),
    n=len(overall),
    widest=widest,
    side="inside" if widest < margin else "outside",
    margin=margin,
    moved=runs["optimism_gap"].abs().mean(),
)

# %% [markdown] tags=["paper"]
# They cut one score, so any difference comes from the balance of the two tails. LR-SP's are always equal. MCCP's follow
# the calibration, and under a shift its subset can come mostly from one end, where people are harder to rank.

# %% [markdown]
# ## Recap
#
# - With about as many coefficients as cases, a refit finds a high AUROC in noise.
# - An AUROC in the tails is not comparable with one in everyone.
# - A difference that is not significant is not yet a small one: read its interval.
#
# ## Limits
#
# The shuffles test for any signal at all, not for signal beyond age and sex, and they treat people as unrelated.
# With ten cases, the cross-validated value rests on two in each fold, and all the intervals are rough.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A subset's refit AUROC is 0.90, its shuffled median 0.87, and its out-of-sample AUROC 0.72. Is the model useless?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# No. The refit is no evidence of signal, because shuffling does nearly as well. The out-of-sample value is
# evidence, if its interval excludes 0.5. The refit ignored what thousands of training people had taught the model.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# How much of the optimism comes from the number of predictors? Store in `noise_with_three` the median refit AUROC
# for 153 people, 10 cases and 3 predictors, over 200 draws with this chapter's `seed`.
# :::

# %% hint="Call noise_aurocs as above, with 3 in place of 17, and take np.median." tags=["solution", "hide-cell"]
noise_with_three = float(np.median(noise_aurocs(153, 10, 3, 200, seed)))
noise_with_three
