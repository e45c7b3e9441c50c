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
from importlib.metadata import version

import pandas as pd

from mccprs.book.page import Page
from mccprs.figures import plots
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
# A *case-control* study recruits more than its share of cases. AUROC compares cases with controls, so it does not
# care how many of each there are. The positive predictive value (PPV), the share of flagged people who are cases,
# does care. With sensitivity $Se$ (the share of cases flagged), specificity $Sp$ (the share of controls left alone)
# and the true prevalence $\pi$, Bayes's rule recovers it:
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
# The headline of a report is how well the model ranks everyone in each test population, with an interval.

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
    export=True,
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
page.report_skipped()

# %% [markdown]
# Journals ask for much more, and two checklists say what. TRIPOD+AI {cite:p}`collins2024` is for any prediction
# model, and its items keep their own numbers here. PRS-RS {cite:p}`wand2021` is for polygenic scores. Its 22 items
# have names but no numbers, so we number them in their published order. The wording is ours and is short: answer
# against the originals.
#
# A run knows what it did to the data, but not where they came from or what the results mean. Each item therefore has
# what the run can state, and what is left for the authors.

# %% [markdown] tags=["paper"]
# In these tables, "first page" is not this book's front page. It is the summary that opens the book which
# `mccprs build --study` writes for [a study of your own](own_cohort.ipynb).


# %% tags=["hide-input", "definitions"]
def facts(study, analysed):
    """What the run did, by topic. `analysed` lists its comparisons, so a skipped population is not claimed."""
    train, test, outcomes = (
        list(analysed[key].unique()) for key in ("train", "test", "outcome")
    )
    given, timed = (
        study.model == "given",
        [name for name in outcomes if name in study.time],
    )
    scores, others = in_words(study.scores), study.pcs + study.covariates
    groups = dict.fromkeys(study.along + study.subgroups)
    penalty = (
        "chosen by cross-validation" if study.penalty == "cv" else study.penalty
    )
    net = f"elastic-net logistic regression (penalty {penalty}, lasso share {study.l1_ratio:g})"
    estimator = {
        "elastic_net": f"An {net}",
        "logistic": "A logistic regression, with a weak prior only if a coefficient runs away",
        "xgboost": f"XGBoost trees, added to an {net}",
        "lightgbm": f"LightGBM trees, added to an {net}",
    }[study.estimator]
    linear = "trees" not in estimator

    def sentences(*parts):
        return " ".join(part for part in parts if part)

    def when(condition, text, otherwise=""):
        return text if condition else otherwise

    def fitted(text):
        return when(
            given, "Does not apply to a prediction that is judged as given.", text
        )

    both = [name for name in test if name in train]
    return {
        "aim": when(
            given,
            f"Evaluates {in_words(study.given_columns)} as given. Labels are calibrated on {in_words(train)}; tested in {in_words(test)}.",
            f"Develops and evaluates a model. Trained on {in_words(train)}; tested in {in_words(test)}.",
        ),
        "sampling": when(
            study.prevalence,
            f"Cases were oversampled; a prevalence is stated for {in_words(study.prevalence)}.",
            when(
                study.case_control,
                "Declared case-control, with no prevalence stated.",
            ),
        ),
        "populations": f"Populations analysed: {in_words(dict.fromkeys(train + test))}.",
        "checks": "IDs were checked for repeats, and columns for unreadable values, by the same rules in every population.",
        "outcome": sentences(
            f"{in_words(outcomes)}, read by one coding in every population.",
            timed
            and f"For {in_words(timed)}, the horizon is {study.horizon:g}, in the unit of the time column.",
            when(
                set(timed) & set(study.competing),
                "People with a competing event count as controls.",
            ),
            when(
                study.source == "ukb",
                f"Dated events count for {study.horizon or study.follow_up_years:g} years after baseline; earlier ones "
                + when(study.incident_only, "are left out.", "count too."),
            ),
        ),
        "predictors": f"{in_words(study.predictors)}.",
        "scores": when(
            study.scores,
            f"{scores}, taken as supplied.",
            "The study lists no polygenic score.",
        ),
        "others": when(
            study.covariates,
            f"{in_words(study.covariates)}.",
            "The study lists none.",
        ),
        "size": "The first page says how many cases a local calibration needs.",
        "missing": sentences(
            "People with no outcome are left out.",
            when(
                given,
                "So is anyone without the given value, which is never imputed.",
                "So is anyone who lacks over half of the predictors. Other gaps take the median of the people fitted on.",
            ),
            when(
                timed,
                "Inverse-probability weights make up for those censored before the horizon.",
            ),
        ),
        "split": sentences(
            when(
                not given,
                f"The training people are split into {study.folds} folds, by seed {study.seed}.",
            ),
            when(
                both and not given,
                f"In {in_words(both)}, each person is scored by a model fitted without them.",
            ),
            when(
                study.family,
                "Families share a fold, and test people with a relative in "
                + when(given, "calibration", "training")
                + " are left out.",
                "There is no family column, so relatives were neither removed nor accounted for.",
            ),
        ),
        "form": fitted(
            sentences(
                "Categories become indicators.",
                when(
                    linear,
                    "Numbers enter as straight lines, with no interactions.",
                    "Trees can add curves and interactions.",
                ),
                when(
                    "elastic-net" in estimator,
                    "The penalty applies to standardised predictors.",
                ),
            )
        ),
        "model": fitted(
            f"{estimator}. One is fitted without each fold, and their scores are averaged."
        ),
        "integrated": when(
            study.scores and others,
            when(given, "For comparison only, the", "The")
            + f" scores are fitted together with {in_words(others)}.",
            "No model joins scores with other predictors.",
        ),
        "clusters": "Each population is reported apart. Nothing is pooled across them.",
        "measures": sentences(
            f"AUROC, and error in each class at alpha = {study.alpha:g}.",
            "Where a risk is known, its Brier score, calibration and net benefit.",
            when(
                study.scores,
                "The model with the scores is compared with one without them, in the same people.",
            ),
        ),
        "updating": sentences(
            "Labels, and risks where known, are recalibrated in each test population, never with a person's own outcome.",
            when(
                study.along,
                f"They are also calibrated along {in_words(study.along)}.",
            ),
        ),
        "computed": f"The run used mccprs {version('mccprs')}.",
        "imbalance": sentences(
            when(
                "elastic-net" in estimator and not given,
                "The elastic net weights cases and controls equally. Risks are then recalibrated on held-out folds.",
                "Classes are not reweighted or resampled to fit a model.",
            ),
            "Each class is calibrated apart for its label.",
        ),
        "fairness": "Error in each class is measured in each population"
        + when(groups, f", and by {in_words(groups)}.", "."),
        "output": f"A risk, and a set of labels: a label stays if its conformal p-value is above {study.alpha:g}.",
        "flow": "First page: participant flow.",
        "characteristics": "First page: characteristics of each population.",
        "distribution": when(
            study.scores, "First page: each score's mean and SD in each population."
        ),
        "coefficients": fitted(
            when(linear, "First page: coefficients. ")
            + "The command mccprs fit can save the whole model."
        ),
        "results": "First page: every measure, with its interval, for each population.",
        "effects": when(
            study.scores, "First page: each score's odds or hazard ratio per SD."
        ),
        "ranking": "AUROC, in this chapter."
        + when(study.scores, " First page: what the scores add to it."),
        "calibration": "First page: mean risk, slope and plot, wherever a risk can be judged.",
        "updated": "First page: risks and errors, before and after local calibration.",
        "subgroups": when(
            groups,
            f"Error was examined by {in_words(groups)}. The first page names groups that are clearly above alpha.",
            "None within a population.",
        ),
    }


# Each item: its number, its topic, the fact that answers it, and what only the authors can add.
TRIPOD = [
    ("1", "Title", None, "Name the kind of study, the people and the outcome."),
    ("2", "Abstract", None, "Follow the separate checklist for abstracts."),
    (
        "3a",
        "Clinical setting",
        None,
        "Why a model is needed, and which ones exist.",
    ),
    (
        "3b",
        "Purpose",
        None,
        "Whom it is for, who uses it, and at what point in care.",
    ),
    ("3c", "Inequalities", None, "Known gaps in health between groups."),
    ("4", "Aims", "aim", "The question behind the study."),
    (
        "5a",
        "Data sources",
        "sampling",
        "Where each sample came from, why, and whom it represents.",
    ),
    ("5b", "Dates", None, "When recruitment and follow-up began and ended."),
    ("6a", "Centres", None, "Their kind, number and place."),
    ("6b", "Eligibility", None, "Who could take part."),
    ("6c", "Treatment", None, "What people received, and how that was handled."),
    ("7", "Preparing the data", "checks", "All cleaning done before the run."),
    (
        "8a",
        "Outcome",
        "outcome",
        "Its definition, why it was chosen, and whether it was assessed alike in all groups.",
    ),
    ("8b", "Outcome assessors", None, "Who they were, if judgement was needed."),
    ("8c", "Blinding", None, "Whether the outcome was assessed blind."),
    ("9a", "Choice of predictors", None, "How they were picked before the run."),
    ("9b", "Predictors", "predictors", "How and when each was measured."),
    ("9c", "Predictor assessors", None, "Who they were, if judgement was needed."),
    (
        "10",
        "Sample size",
        "size",
        "How the size was decided, and why it is enough.",
    ),
    ("11", "Missing data", "missing", "Why values are missing."),
    ("12a", "Use of the data", "split", ""),
    ("12b", "Form of predictors", "form", "Any transformation before the run."),
    (
        "12c",
        "Model building",
        "model",
        "Why this model, and any others that were tried.",
    ),
    (
        "12d",
        "Differences between clusters",
        "clusters",
        "Any centres within a population.",
    ),
    ("12e", "Measures", "measures", "Why these suit the purpose."),
    ("12f", "Updating", "updating", ""),
    (
        "12g",
        "Computing predictions",
        "computed",
        "How any supplied score or risk was computed.",
    ),
    ("13", "Class imbalance", "imbalance", ""),
    ("14", "Fairness", "fairness", "Why these groups."),
    ("15", "Output", "output", "Why this alpha."),
    (
        "16",
        "Training and test data",
        None,
        "How their settings, eligibility and definitions differ.",
    ),
    ("17", "Ethics", None, "Approval and consent."),
    ("18a", "Funding", None, "Who paid, and their role."),
    ("18b", "Interests", None, "Each author's conflicts."),
    ("18c", "Protocol", None, "Where it is, or that there is none."),
    (
        "18d",
        "Registration",
        None,
        "The register and number, or that there is none.",
    ),
    ("18e", "Access to data", None, "Whether and how others can get them."),
    (
        "18f",
        "Access to code",
        "computed",
        "Where the study file and any other code are.",
    ),
    ("19", "Patients and public", None, "How they were involved, if at all."),
    (
        "20a",
        "Flow of people",
        "flow",
        "Exclusions before the run, and length of follow-up.",
    ),
    (
        "20b",
        "Who they are",
        "characteristics",
        "Dates, treatments and the amount of missing data.",
    ),
    ("20c", "Test against training people", "characteristics", ""),
    ("21", "Numbers analysed", "flow", ""),
    (
        "22",
        "The full model",
        "coefficients",
        "Where others can get it, and on what terms.",
    ),
    (
        "23a",
        "Performance",
        "results",
        "Key subgroups, from the tables of mccprs evaluate.",
    ),
    ("23b", "Performance across clusters", "clusters", ""),
    ("24", "Results of updating", "updated", "The updated model itself."),
    (
        "25",
        "Meaning",
        None,
        "What the results mean beside earlier work, fairness included.",
    ),
    ("26", "Limits", None, "Biases, uncertainty and reach."),
    (
        "27a",
        "Poor input in use",
        None,
        "What to do when a value is absent or doubtful.",
    ),
    ("27b", "Demands on users", None, "What they must do and know."),
    ("27c", "Further work", None, "What should be studied next."),
]
PRS_RS = [
    (
        "1",
        "Kind of study",
        "aim",
        "Whether each score is new, and its PGS Catalog ID.",
    ),
    ("2", "Purpose", None, "What the model should predict, and for what use."),
    (
        "3",
        "Design and recruitment",
        "sampling",
        "Design, eligibility and dates, and any overlap with the discovery samples.",
    ),
    ("4", "Participants", "characteristics", ""),
    (
        "5",
        "Ancestry",
        "populations",
        "How ancestry was assigned, here and in the discovery samples.",
    ),
    ("6", "Genetic data", None, "Genotyping, imputation and quality control."),
    ("7", "Other variables", "others", "How each was measured."),
    ("8", "Outcome", "outcome", "How it was defined and found."),
    ("9", "Missing data", "missing", "How missing genotypes were handled."),
    (
        "10",
        "Making the score",
        "scores",
        "Its variants, weights and tuning, and whether it was fixed in advance.",
    ),
    ("11", "Kind of model", "model", ""),
    ("12", "Combined model", "integrated", "Why these variables."),
    ("13", "Spread of the score", "distribution", "Any scaling before the run."),
    ("14", "Strength of association", "effects", "Variance explained, if wanted."),
    ("15", "Discrimination", "ranking", ""),
    ("16", "Calibration", "calibration", ""),
    ("17", "Subgroups", "subgroups", "Which were planned in advance."),
    ("18", "Meaning", None, "What the score adds to what is used now."),
    ("19", "Limits", None, "Biases and unknowns."),
    ("20", "Reach", None, "Whom the results apply to."),
    ("21", "Intended use", None, "Whether and how it could serve in care."),
    (
        "22",
        "Openness",
        None,
        "Where the variants, weights and results are deposited.",
    ),
]


def checklist(items, known):
    rows = [
        (number, topic, known[fact] if fact else "", rest)
        for number, topic, fact, rest in items
    ]
    return pd.DataFrame(rows, columns=["item", "topic", "run", "authors"])


# %% tags=["hide-input"]
known = facts(page.design, areas)
for name, items in {"TRIPOD+AI": TRIPOD, "PRS-RS": PRS_RS}.items():
    page.table(
        checklist(items, known),
        [
            ("Item", "{item}"),
            ("Topic", "{topic}"),
            ("From this run", "{run}"),
            ("Left for the authors", "{authors}"),
        ],
        "{name} checklist.",
        export=True,
        name=name,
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
