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
# A method that may abstain picks a subset of people to label. The paper scores that subset by a *refit*: it fits a new
# logistic regression to those people, and measures its AUROC on the same people, following {cite:t}`sun2021`. (*AUROC*
# is the chance that a random case outscores a random control, so 0.5 is a coin toss.) The paper says so plainly, and
# treats both of its methods alike. But the refitted model has seen the outcomes that it is scored on. How much of the
# result is that?

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - See what AUROC a refit gives when there is nothing to find.
# - Put a shuffled value and two honest values beside each refit.
# - Test whether the paper's two methods still discriminate alike.
# :::

# %% tags=["parameters", "hide-input", "any-study", "needs-training"]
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
test = "AFR"
outcome = "stroke"
permutations = 99
margin = 0.05  # a difference in AUROC smaller than this counts as "alike"
n_seeds = 12

# %% tags=["hide-input"]
from mccprs.book.page import Page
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
alpha, seed = page.study.alpha, page.study.seed


def how_many(flags):
    return (
        "all" if flags.all() else f"{flags.mean():.0%}" if flags.any() else "none"
    )


# %% [markdown] tags=["paper"]
# ## One subset, scored four ways
#
# We follow one comparison: by default, stroke in the simulated African or Caribbean group (AFR), with the model from
# the ADVANCE trial. The subset is everyone to whom Mondrian cross-conformal prediction (MCCP) gives a single label. As
# in the paper, we raise the error level alpha until the subset has ten cases and ten controls. That is the *lowest
# evaluable* alpha. The [glossary](../book/glossary.md) has the other terms.

# %% tags=["hide-input", "paper"]
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mccprs.evaluation.selection import operating_points

# %% tags=["paper"]
train, test, outcome = page.comparison(train, test, outcome)
published = page.analysis.predictions.query(
    "model == @page.design.model and method == 'published'"
)
people = published.query(
    "train == @train and test == @test and outcome == @outcome"
)
p = people[["p_control", "p_case"]].to_numpy()
score, truth = people["score"].to_numpy(), people["y"].to_numpy()
level = operating_points(p, score, truth, alpha)["lowest evaluable"]
subset = people[(p > level).sum(axis=1) == 1]

X, y = page.people(outcome).X.loc[subset["row"]], subset["y"].to_numpy()
pd.Series(
    {"People": len(y), "Cases": y.sum(), "Predictors": X.shape[1]},
    name="In the subset",
)

# %% [markdown] tags=["paper"]
# Now score it.
#
# - The **refit** is the paper's procedure.
# - **Shuffled** is the same procedure after the outcomes are dealt out at random, so that there is nothing to find. That
#   is the value which a refit has to beat.
# - **Cross-validated** scores the new model on people whom it left out. It asks how good a model built in this subset is.
# - **Out of sample** fits nothing. It asks how good the original model is, and that model never saw these people.

# %% tags=["paper", "worked"]
logistic = LogisticRegression(C=1e6, solver="newton-cholesky")  # next to no penalty
model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), logistic)


def refit(outcomes):
    return roc_auc_score(outcomes, model.fit(X, outcomes).decision_function(X))


rng = np.random.default_rng(seed)
shuffled = [refit(rng.permutation(y)) for _ in range(permutations)]
splitter = StratifiedKFold(5, shuffle=True, random_state=seed)
auroc = {
    "refit": refit(y),
    "shuffled": np.median(shuffled),
    "cross-validated": cross_val_score(
        model, X, y, cv=splitter, scoring="roc_auc"
    ).mean(),
    "out-of-sample": roc_auc_score(y, subset["score"]),
}
pd.Series(auroc, name="AUROC").round(2)

# %% tags=["paper"]
ax = sns.histplot(shuffled, color="#bbbbbb", label="refits to shuffled outcomes")
for name in ("refit", "cross-validated", "out-of-sample"):
    ax.axvline(auroc[name], color=page.palette[name], lw=2, label=name)
ax.set(xlabel="AUROC", ylabel="Shuffles")
ax.locator_params("y", integer=True)
ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
page.figure(
    ax,
    "One subset's AUROC against shuffled outcomes: {outcome} in {test}.",
    alt="A histogram of shuffled AUROCs, and lines at the three real values.",
    outcome=outcome,
    test=test,
)

# %% tags=["remove-input", "paper"]
page.say(
    "The refit gives {refit:.2f}. With nothing to find it typically gives {shuffled:.2f}, and {matched} of the {n} "
    "shuffles do at least as well as the real outcomes. The original model's own AUROC in these people is {own:.2f}.",
    matched=sum(value >= auroc["refit"] for value in shuffled),
    n=permutations,
    own=auroc["out-of-sample"],
    **auroc,
)

# %% [markdown] tags=["paper"]
# ## What does noise give at the paper's sizes?
#
# For stroke in AFR, {cite:t}`kodji2026` report an AUROC of 0.87 in the 20.4% of people who get a single label: about 153
# people, at the first alpha that gives ten cases. With nearly all 749 people they report about 0.70; we assume 35 cases
# there. For scale we add the White British group (WB): its subset of about 1,810 people, for which they report 0.69,
# and all of it, with assumed numbers of cases. We give groups of those sizes 17 predictors of pure noise, and refit.

# %% tags=["paper"]
from mccprs.book.page import SIMULATED
from mccprs.evaluation.optimism import noise_aurocs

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
# ## How much of each refit is real?
#
# For every subset, the package shuffles the outcomes and refits: that is the AUROC to beat. Beside it go two values that
# no model could have memorised. *Out of sample* is the original model's AUROC in the subset. *Cross-validated* is the
# refit's AUROC in people whom it left out. Each subset is taken at the first error level, from alpha upwards, that
# gives it ten cases and ten controls. In the folded table, *p* is the permutation p-value of the refit against its
# shuffles, and *LR-SP* is the paper's rival to MCCP, which takes the two ends of the score.

# %%
checks = page.results("refit_checks", permutations=permutations)

# %% tags=["hide-input"]
subsets = checks.query("method == 'MCCP'").dropna(
    subset=["refit_auroc", "cross_validated"]
)
if subsets.empty:
    page.say(
        "**This book cannot say:** no subset has the ten cases and ten controls that a refit needs."
    )
else:
    scorings = {
        "refit": "refit_auroc",
        "refit to shuffled outcomes": "null",
        "cross-validated": "cross_validated",
        "out-of-sample": "auroc",
    }
    page.figure(
        plots.dots(
            results.longer(subsets, scorings, "scoring", "value"),
            "value",
            "comparison",
            hue="scoring",
            panel="outcome",
            reference=0.5,
            xlabel="AUROC",
        ),
        "Four scorings of the people to whom MCCP gives a single label. Bars are 95% intervals, and for shuffled "
        "outcomes the middle 95% of shuffles. The dashed line is chance.",
        alt="Refit, shuffled, cross-validated and out-of-sample AUROC for each outcome and population.",
    )
    page.say(
        "On average the refit gives {refit_auroc:.2f}, where shuffled outcomes give {null:.2f}. The honest values are "
        "{auroc:.2f} out of sample and {cross_validated:.2f} cross-validated. The refit beats the shuffles at p ≤ 0.05 "
        "in {clear} of the subsets shown.",
        clear=how_many(subsets["p_value"] <= 0.05),
        **subsets[list(scorings.values())].mean(),
    )
    if (subsets[["cross_validated", "auroc"]] < 0.5).any(axis=None):
        page.say(
            "Some honest values fall under 0.5. That need not mean that a model ranks people backwards. With ten or "
            "twenty cases, chance moves an AUROC a long way in both directions, and a model refitted to so few has "
            "learned mostly noise."
        )
    page.table(
        checks,
        [
            "outcome",
            "comparison",
            ("Selected by", "{method}"),
            "sizes",
            "refit_auroc",
            interval("AUROC, shuffled", "null"),
            ("p", "{p_value:.2g}"),
            ("AUROC, cross-validated", "{cross_validated:.2f}"),
            "auroc",
        ],
        "Each refit beside its shuffles, for both methods and for the whole sample.",
        folded=True,
    )

# %% [markdown] tags=["paper"]
# ## Choosing the tails raises AUROC
#
# There is a second, separate effect, and it holds out of sample too. Dropping the middle of a score drops the pairs
# that it finds hardest. In this experiment the score never changes; only who is counted does. *Coverage* is the share
# of people kept.

# %% tags=["paper"]
is_case = rng.random(100_000) < 0.1
rows = []
for separation in (0, 0.4, 0.8):
    score = rng.normal(separation * is_case)
    for coverage in (0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1):
        low, high = np.quantile(score, [coverage / 2, 1 - coverage / 2])
        kept = (score <= low) | (score >= high)
        area = roc_auc_score(is_case[kept], score[kept])
        rows.append((f"Cases {separation} SD higher", coverage, area))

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
# The paper compares MCCP with *LR-SP*, logistic regression with stratification by predicted probability. LR-SP takes as
# many people as MCCP does, half from each end of the same score. The paper's main finding is that the two subsets have
# about the same AUROC. But they hold different numbers of cases, so a refit can flatter one more than the other. We take
# the difference out of sample too, with an interval that allows for the people whom the subsets share.

# %%
gaps = page.results("method_gaps").dropna(subset="difference")

# %% tags=["hide-input"]
if gaps.empty:
    page.say(
        "**This book cannot say:** no comparison has ten cases and ten controls in both subsets."
    )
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
        "The difference between the two methods. Points to the right of the dashed line favour MCCP. Bars are 95% "
        "intervals.",
        alt="Differences in AUROC between the methods, against zero, for each outcome and population.",
    )
    alike = (gaps["difference_low"] > -margin) & (gaps["difference_high"] < margin)
    unlike = (gaps["difference_low"] > margin) | (gaps["difference_high"] < -margin)
    if unlike.any():
        verdict = "Not everywhere."
    elif alike.all():
        verdict = "Yes."
    else:
        verdict = "Nothing here shows a large difference, but some comparisons are too imprecise to rule one out."
    page.say(
        "**{verdict}** Out of sample, MCCP minus LR-SP averages {mean:+.2f}. We count a difference under {margin:g} as "
        "alike. The whole interval is within that margin in {alike} of the comparisons, and beyond it in {unlike}. "
        "A difference can be small and still real: the interval favours MCCP in {better} of them, and LR-SP in {worse}.",
        verdict=verdict,
        mean=gaps["difference"].mean(),
        margin=margin,
        alike=how_many(alike),
        unlike=how_many(unlike),
        better=how_many(gaps["difference_low"] > 0),
        worse=how_many(gaps["difference_high"] < 0),
    )

# %% [markdown] tags=["paper"]
# ### Would another study agree?
#
# The points in that figure are not independent. They share their training people, and so their calibration, and one
# unlucky calibration tilts many points the same way. To see past that, we simulate the whole study again with other
# seeds, at the paper's alpha of 0.05, and keep the comparisons in which the population changes.

# %% tags=["paper"]
from mccprs.experiments.sweeps import over_seeds

simulated = page.simulated.study.with_parameters({"alpha": 0.05})
runs = over_seeds(simulated, range(seed, seed + n_seeds))
groups = runs.groupby(["test", "seed"], sort=False)
by_seed = groups["difference"].mean().reset_index()

# %% tags=["hide-input", "paper"]
from mccprs.evaluation.repeats import summarise

overall = summarise(by_seed, ["test"], ["difference"])
ax = sns.stripplot(
    by_seed,
    x="difference",
    y="test",
    hue="test",
    palette=page.palette,
    jitter=False,
    alpha=0.6,
    size=6,
)
mean, half_width = (
    overall["difference"],
    overall["difference_high"] - overall["difference"],
)
ax.errorbar(mean, overall.index + 0.22, xerr=half_width, fmt="D", color="#222222")
ax.axvline(0, color="#6b6b6b", ls="--", lw=0.9)
ax.set(
    xlabel="AUROC of MCCP minus AUROC of LR-SP, out of sample", ylabel="Tested in"
)
page.figure(
    ax,
    "The difference in {n} simulated studies. Each dot is one study, averaged over outcomes and training populations. "
    "Diamonds are their means, with 95% Monte Carlo intervals. The dashed line is no difference.",
    alt="For each test population, the differences of single studies and their mean, against zero.",
    n=n_seeds,
    data=SIMULATED,
)
studies = by_seed.groupby("seed")["difference"].mean()
widest = overall[["difference_low", "difference_high"]].abs().max(axis=None)
page.say(
    "**{verdict}** MCCP is ahead in {ahead} of the {n} studies. The one with this chapter's seed gives {own:+.3f}, and "
    "the mean of all is {mean:+.3f}, so do not read a winner from a single study. No interval for a mean reaches "
    "further than {widest:.3f} from zero, against our margin of {margin:g}.",
    verdict="In the long run, the difference is within our margin."
    if widest < margin
    else "These studies do not show that the two are within our margin.",
    ahead=(studies > 0).sum(),
    n=len(studies),
    own=studies[seed],
    mean=studies.mean(),
    widest=widest,
    margin=margin,
)
for name, clear in {
    "MCCP": "difference_low > 0",
    "LR-SP": "difference_high < 0",
}.items():
    if places := list(overall.query(clear)["test"]):
        page.say(
            "The difference is not zero: on average {name} is ahead in {places}, by more than Monte Carlo error.",
            name=name,
            places=places,
        )

# %% [markdown] tags=["paper"]
# Why should they differ at all? Both cut one score, so any difference comes from the balance of the two tails.
# LR-SP's are always equal. MCCP's follow the calibration, and under a shift its subset can come mostly from one end,
# where people are harder to rank.

# %% [markdown]
# ## Recap
#
# - With about as many coefficients as cases, a refit finds a high AUROC in noise.
# - An AUROC in the tails is not comparable with one in everyone.
# - A difference that is not significant is not yet a small one: read its interval. And one study's winner may be the
#   luck of its calibration.
#
# ## Limits
#
# The shuffles test for any signal at all, not for signal beyond age and sex. Raising alpha until there are ten cases
# looks at the outcomes, which no interval here allows for. With ten cases, the cross-validated value rests on two in
# each fold, and all the intervals are rough.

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
