# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Designing a validation
#
# To *validate* a polygenic score is to measure how well it predicts in people who had no part in making it. The usual
# measure is AUROC, the chance that a random case outscores a random control: 0.5 is a coin toss. A score can seem better or
# worse than it is because of how those people were gathered. Such faults are made before any statistic is computed, and
# most cannot be repaired afterwards {cite:p}`designs`. The [glossary](../book/glossary.md) has the book's other terms.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Know what overlap, relatives, unequal phenotypes and case-control sampling each do.
# - Give an interval that allows for families.
# - Report a validation so that others can judge it.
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
draws = 100  # simulated studies behind each average

# %% tags=["hide-input", "definitions"]
import pandas as pd

from mccprs.book.page import Page
from mccprs.figures import plots
from mccprs.figures.style import label
from mccprs.figures.text import in_words

# %% tags=["hide-input"]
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

# %% tags=["hide-input", "paper"]
import numpy as np
from sklearn.metrics import roc_auc_score

from mccprs.book.page import SIMULATED
from mccprs.figures.tables import interval
from mccprs.practice import design_flaws as flaws

page.data = SIMULATED

# %% [markdown] tags=["paper"]
# ## What if people are in both samples?
#
# A score's weights are estimated in a *discovery* sample. To see what goes wrong when its people are used again, we make a
# world in which genes do nothing. Each of 2,500 people has 0, 1 or 2 copies of 300 variants, and a disease that strikes one
# in five at random. Each variant's weight is its covariance with the disease in the first 1,500 people.

# %% tags=["paper"]
rng = np.random.default_rng(seed)
genotypes = rng.binomial(2, 0.5, size=(2500, 300))
disease = rng.random(2500) < 0.2

weights = (disease[:1500] - disease[:1500].mean()) @ genotypes[:1500] / 1500
score = genotypes @ weights

samples = {
    "New people": slice(1500, 2500),
    "Half new": slice(1000, 2000),
    "Discovery people": slice(0, 1000),
}
pd.Series(
    {
        name: roc_auc_score(disease[rows], score[rows])
        for name, rows in samples.items()
    },
    name="AUROC",
).round(2)

# %% [markdown] tags=["paper"]
# In new people the score does as well as a coin, give or take chance. In the discovery people it looks useful, because the
# weights have memorised their luck.
#
# One study is noisy. `flaws.measure` repeats such a study many times and averages the results, now with variants that do
# affect the disease. A *Monte Carlo interval* shows how much that average could change with other random draws.

# %% tags=["paper"]
overlap = flaws.measure(flaws.overlap, draws, seed)


# %% tags=["hide-input", "paper"]
def show(table, caption, alt):
    figure = plots.dots(
        table, "auroc", "setting", xlabel="AUROC that the study would report"
    )
    page.figure(
        figure,
        caption + " Lines are Monte Carlo intervals.",
        alt=alt,
    )


show(
    overlap,
    "Overlap between discovery and validation.",
    "AUROC climbs steadily with the share of overlap.",
)
none, _, _, half, _ = overlap.to_dict("records")
page.say(
    "Overlap flatters a score. With half of the validation people shared, AUROC goes from {clean:.2f} to {flawed:.2f}. "
    "It also breaks a conformal predictor that those people calibrate. Asked to miss at most 5% of new "
    "cases, it misses {missed:.1%}, against {sound:.1%} with no overlap.",
    clean=none["auroc"],
    flawed=half["auroc"],
    missed=half["missed"],
    sound=none["missed"],
)

# %% [markdown] tags=["paper"]
# Cohorts with different names can share people. Compare identifiers.
#
# ## What if relatives are on both sides?
#
# Siblings share half of their genetic variation, and a home. A weight that fits one sibling's luck partly fits the others'.
# We halve 750 families of four into discovery and validation samples, either person by person or family by family.

# %% tags=["paper"]
relatives = flaws.measure(flaws.relatives, draws, seed)

# %% tags=["hide-input", "paper"]
show(
    relatives,
    "Families of four, halved in two ways.",
    "A random split gives a higher AUROC than a split by family.",
)
page.say(
    "Relatives act as a milder overlap. The AUROC is {auroc[0]:.2f} when families stay together, and {auroc[1]:.2f} "
    "when they are split at random.",
    auroc=relatives["auroc"],
)

# %% [markdown] tags=["paper"]
# Relatives who stay together on one side bias nothing, but they carry less information than as many strangers. An interval
# must count families, not people. DeLong's, the usual interval for an AUROC, counts people. We ask how often each 95%
# interval holds the truth, in large and very alike families.

# %% tags=["paper"]
clustering = flaws.measure(flaws.clustering, 10 * draws, seed)

# %% tags=["hide-input", "paper"]
page.table(
    clustering,
    [
        ("Interval", "{setting}"),
        interval("Holds the true AUROC", "held", ".1%"),
        ("Mean width", "{width:.3f}"),
    ],
    "100 families of eight, with a correlation of 0.6 in both score and underlying risk.",
)
page.say(
    "DeLong's interval holds the truth in {held[0]:.0%} of studies, and the clustered one in {held[1]:.0%}. A study "
    "file with a `family` column gets the clustered one.",
    held=clustering["held"],
)

# %% [markdown] tags=["paper"]
# ## What if the disease is recorded differently?
#
# A *phenotype* is the disease as a study records it. Here the score is exactly as good in three groups, but short
# follow-up hides some cases in one, and self-report also adds false ones in another.

# %% tags=["paper"]
phenotypes = flaws.measure(flaws.phenotypes, draws, seed)

# %% tags=["hide-input", "paper"]
show(
    phenotypes,
    "The same score and disease under three definitions.",
    "False reports lower the AUROC far more than unseen cases do.",
)
page.say(
    "A group assessed by self-report would appear to lose {gap:.2f} of AUROC, and ancestry would get the blame. A few false "
    "reports among many controls dilute the cases more than unseen cases dilute the controls.",
    gap=phenotypes["auroc"].iloc[0] - phenotypes["auroc"].iloc[-1],
)

# %% [markdown] tags=["paper"]
# ## What if cases were oversampled?
#
# A *case-control* study recruits more than its share of cases. AUROC compares cases with controls, so it does not care how
# many of each there are. The positive predictive value (PPV), the share of flagged people who are cases, does care. With
# sensitivity $Se$, specificity $Sp$ and the true prevalence $\pi$, Bayes's rule recovers it:
#
# $$\text{PPV} = \frac{Se\,\pi}{Se\,\pi + (1 - Sp)(1 - \pi)}.$$

# %% tags=["paper"]
sampling = flaws.measure(flaws.case_control, draws, seed)

# %% tags=["hide-input", "paper"]
page.table(
    sampling,
    [
        ("Sample", "{setting}"),
        ("AUROC", "{auroc:.3f}"),
        ("PPV in the sample", "{ppv:.1%}"),
        ("PPV, corrected", "{corrected_ppv:.1%}"),
    ],
    "The true prevalence is 5%, so the first row is the truth.",
)
page.say(
    "The AUROC barely moves. But a sample that is half cases shows a PPV of {ppv:.0%}, where the population's is "
    "{truth:.0%}. Bayes's rule brings it back to {corrected_ppv:.0%}.",
    **sampling.iloc[-1],
    truth=sampling["ppv"].iloc[0],
)
page.data = page.study.data_label

# %% [markdown]
# ## This study's report
#
# A study file can answer only part of what a reader needs. The rest is left open, for its authors.


# %% tags=["hide-input", "definitions"]
def checklist(study, analysed):
    """Each item, and what the study file shows. It never claims what a study file cannot know."""
    yours = "To be stated by the authors"
    train, test = (list(analysed[role].unique()) for role in ("train", "test"))
    overlap = "No ID appears twice."
    if both := [name for name in test if name in train]:
        overlap += f" In {in_words(both)}, each person is scored by a model fitted without them."
    relatives = (
        "No family column, so relatives were neither removed nor accounted for."
    )
    if study.family:
        relatives = "Families share a fold, and test people with a relative in training are left out."
    follow_up = yours
    if study.source == "ukb":
        before = "are left out" if study.incident_only else "count"
        follow_up = f"Events before baseline {before}; events count for {study.horizon or study.follow_up_years:g} years after it."
    sampling = "Not declared case-control, so the sample's prevalence is used."
    if study.prevalence or study.case_control:
        sampling = (
            f"Case-control. Prevalence is stated for: {in_words(study.prevalence)}."
        )
    return {
        "Populations": f"Trained on {in_words(train)}; tested in {in_words(test)}.",
        "How populations were defined": yours,
        "Scores": f"{in_words(study.scores)}.",
        "Score version, and whether it was fixed in advance": yours,
        "Other predictors": "; ".join(map(label, study.pcs + study.covariates))
        or "None",
        "Overlap between training and test": overlap,
        "Overlap with the scores' discovery studies": yours,
        "Relatedness": relatives,
        "Outcomes": f"{in_words(study.outcomes)}, each coded once for all populations.",
        "Ascertainment and follow-up": follow_up,
        "Sampling": sampling,
        "Transformation": "Predictors are imputed and standardised in each training fold, not in test people.",
        "Recalibration": "The model as trained and its local recalibration are reported apart.",
        "Measures": f"AUROC, and error by class at alpha = {study.alpha:g}; {study.folds} folds, seed {study.seed}.",
    }


# %% tags=["hide-input"]
answers = checklist(page.design, page.results("discrimination"))
page.table(
    pd.DataFrame(answers.items(), columns=["item", "answer"]),
    [("Item", "{item}"), ("In this study", "{answer}")],
    "Reporting checklist.",
)
page.report_skipped()

# %% [markdown]
# The headline of such a report is the AUROC of everyone in each test population, with an interval.

# %%
areas = page.results("discrimination").query(
    "point == 'whole sample' and scoring == 'out-of-sample'"
)

# %% tags=["hide-input"]
page.figure(
    plots.dots(
        areas, "auroc", "comparison", panel="outcome", reference=0.5, xlabel="AUROC"
    ),
    "Whole-sample AUROC. Lines are 95% intervals, {how}. The dashed line is a coin toss.",
    alt="AUROC with its interval for each outcome and each pair of training and test populations.",
    how="clustered by family"
    if page.design.family
    else "which treat people as unrelated, since the study has no family column",
)
page.table(
    areas,
    ["outcome", "comparison", "sizes", "auroc"],
    "Every AUROC in the figure.",
    folded=True,
)

# %% [markdown]
# ## What this means for MCCP
#
# Mondrian cross-conformal prediction (MCCP) promises to err for at most a share alpha of cases, and of controls. That
# promise has the same weak points. Calibration people who helped to make the score look too easy, so new people are missed
# more often than alpha. A case in the promise is a case as it was recorded for calibration. Only case-control sampling is
# harmless to the promise, and even then a predicted risk needs the true prevalence.
#
# ## Recap
#
# Fix the score, the populations and the measures before seeing outcomes. Check overlap by identifier, keep families
# together, and define the outcome in one way for everyone.
#
# ## Limits
#
# A gap between populations that survives all this is still a description of those populations, not an effect of ancestry.

# %% [markdown] tags=["paper"]
# The simulations use a small discovery sample and close relatives, so that each flaw is easy to see. In a study of a
# million people, the same overlap does less.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# Controls were recruited by asking for healthy volunteers, who tend to have low scores. Is the AUROC still valid?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# No. Case-control sampling keeps the AUROC only if selection depends on the outcome alone. These controls score lower than
# real ones, so the AUROC is too high and a conformal predictor would err on too many real controls.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Store in `leak` how much the random split of relatives adds to the AUROC, compared with the split by family.
# :::

# %% hint="Index `relatives` by its column setting, and subtract the two values of auroc." tags=["solution", "hide-cell"]
by_split = relatives.set_index("setting")["auroc"]
leak = float(by_split["Split at random"] - by_split["Split by family"])
leak
