# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Real people
#
# Does the error level survive a change of population in real data? The paper's cohorts are private, but the US health
# survey NHANES is public {cite:p}`nhanes`. We train Mondrian cross-conformal prediction (MCCP) on its White adults with
# diabetes, and test it in its four other groups. Nothing in this chapter is simulated.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Run the paper's analysis on public data.
# - Find a failure that the overall error hides, and its likely cause.
# - See how the definition of an outcome changes who is a case.
# :::

# %% tags=["parameters", "hide-input", "public-data"]
# None keeps the study's own value.
alpha = None
folds = None
seed = None
n_bootstrap = None
outcomes = None
penalty = None
l1_ratio = None
combine = None
group = "Black"  # the test group that is followed in the open
outcome = "low_egfr_2021"

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import display

from mccprs import MCCPClassifier
from mccprs.book.page import NHANES, Page
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.evaluation.validity import validity_table
from mccprs.figures import results
from mccprs.figures.tables import characteristics_layout

page = Page(
    "nhanes",
    alpha=alpha,
    folds=folds,
    seed=seed,
    n_bootstrap=n_bootstrap,
    outcomes=outcomes,
    penalty=penalty,
    l1_ratio=l1_ratio,
    combine=combine,
    data=NHANES,
)
study, alpha = page.study, page.study.alpha
nhanes = page.nhanes()  # None if the files cannot be downloaded
if nhanes:
    cohort = nhanes.cohort
    train, test, outcome = page.comparison("White", group, outcome)

# %% [markdown]
# ## The people
#
# We take adults from seven survey cycles, 2005 to 2018, whose diabetes was diagnosed at 30 or later. There are no
# genotypes, so the model has only the paper's three clinical predictors: sex, age at diagnosis, and the years since
# then (*duration*). The groups are self-reported race and ethnicity, not genetic ancestry. The outcomes are stroke, heart
# attack (myocardial infarction, MI) and poor kidney function. Other terms are in the [glossary](../book/glossary.md).

# %% tags=["hide-input"]
if nhanes:
    page.table(
        *characteristics_layout(nhanes.table("characteristics")),
        "The five groups. Mean (SD), or count (share of those with a known value). The p-value compares the four "
        "test groups.",
    )

# %% [markdown]
# ### Two definitions of poor kidney function
#
# Kidney function is estimated from creatinine in the blood, with age and sex. The result is the *estimated glomerular
# filtration rate* (eGFR), and under 60 mL/min/1.73 m² is *low*. Two versions of the CKD-EPI equation are in use, so this
# book has two outcomes:
#
# - **Low eGFR** uses the equation of 2009, which multiplies a Black person's estimate by 1.159.
# - **Low eGFR (2021)** uses its replacement, which has no term for race.
#
# The same blood sample can be low under one and not under the other.

# %%
if nhanes:
    egfr = cohort.described[["egfr_2009", "egfr_2021"]].dropna()
    low = (egfr < 60).groupby(cohort.population.rename("Group")).mean()
    low.columns = ["Low eGFR", "Low eGFR (2021)"]
    display(low.style.format("{:.1%}"))

# %% tags=["remove-input"]
if nhanes:
    page.say(
        "The newer equation takes the share of Black participants with low eGFR from {black_old:.1%} to "
        "{black_new:.1%}, and that of White participants from {white_old:.1%} to {white_new:.1%}. So the two outcomes "
        "have different cases, and each has its own model and its own error below.",
        black_old=low.loc["Black", "Low eGFR"],
        black_new=low.loc["Black", "Low eGFR (2021)"],
        white_old=low.loc["White", "Low eGFR"],
        white_new=low.loc["White", "Low eGFR (2021)"],
    )

# %% [markdown]
# ## Was the error level held?
#
# We follow one comparison first: by default, low eGFR by the 2021 equation, in the Black group. The model is fitted and
# calibrated in the White group alone. It should leave out the true label for at most a share *alpha* of cases, and of
# controls.

# %%
if nhanes:
    training = cohort.labelled(train, outcome)
    testing = cohort.labelled(test, outcome)
    base = ElasticNetLogistic(study.penalty, study.l1_ratio)
    model = MCCPClassifier(base, study.folds, study.combine, study.seed)
    model.fit(training.X, training.y)

    people = model.predict_table(testing.X, alpha)
    people["truth"] = np.where(testing.y, "Cases", "Controls")
    display(pd.crosstab(people["truth"], people["call"], margins=True))

# %% [markdown]
# Two entries are errors, because the true label was left out: the cases called `control`, who were *missed*, and the
# controls called `case`. An `uncertain` person keeps both labels, and is never an error. At a larger alpha some people
# keep neither; they are `unpredictable`, and always an error.

# %% tags=["remove-input"]
if nhanes:
    errors = validity_table(model.predict_p(testing.X), testing.y, alpha).iloc[0]
    page.say(
        "**{verdict}** For {outcome} in the {test} group we asked for {alpha:.1%}. The model misses {error_cases:.1%} "
        "of cases (95% interval {error_cases_low:.1%} to {error_cases_high:.1%}), and errs in {error_controls:.1%} of "
        "controls. Most people are controls, so the overall error of {miscoverage:.1%} says little about the cases.",
        verdict="Not for the cases."
        if errors["error_cases_low"] > alpha
        else "For the cases, as far as we can tell.",
        outcome=outcome,
        test=test,
        **errors,
    )

# %% [markdown]
# ### Who is missed?
#
# A person loses the label "case" when they score lower than nearly all the *White* cases. The score leans on age, so
# compare the ages of the two groups' cases.

# %%
if nhanes:
    everyone = cohort.described.assign(Group=cohort.population)
    cases = everyone[cohort.outcomes[outcome] == 1]
    cases = cases.query("Group in [@train, @test]")
    ax = sns.ecdfplot(cases, x="age", hue="Group", palette=page.palette)
    ax.set(xlabel="Age, years", ylabel="Share of cases this age or younger")
    page.figure(
        ax,
        "The ages of the cases of {outcome}. The survey records most people "
        "over 80 as 80, hence the step.",
        alt="Cumulative distributions of age among the two groups' cases.",
        outcome=outcome,
    )

# %% tags=["remove-input"]
if nhanes:
    missed = people.query("truth == 'Cases' and p_case <= @alpha")
    ages = cases.groupby("Group")["age"].median()
    sentence = "The median case is {home:.0f} years old in the {train} group and {away:.0f} in the {test} group. "
    if len(missed):
        sentence += (
            "Among the cases who were missed, the median age is {missed:.0f}. "
        )
    page.say(
        sentence
        + "A case who is young by the training group's standard gets a low score, and is taken for a control.",
        train=train,
        test=test,
        home=ages[train],
        away=ages[test],
        missed=cases["age"][missed.index].median(),
    )

# %% [markdown]
# ### In every group
#
# The package repeats those steps for each outcome and group. It calls this method `published`, because it calibrates
# in the training population as the paper does. *Coverage* is the share of people who get a single label.

# %%
if nhanes:
    validity = nhanes.validity().query("method == 'published' and alpha == @alpha")

# %% tags=["hide-input", "slide"]
if nhanes:
    page.figure(
        results.error_dots(validity, alpha, y="test"),
        "Error in each class and overall, for models trained on the White group. Bars are exact 95% intervals, and the "
        "dashed line is alpha = {alpha:g}.",
        alt="Error among cases, among controls and overall for each outcome and group, against alpha.",
        alpha=alpha,
    )
    page.report_gaps(validity)
    too_high = validity.query("error_cases_low > @alpha")
    page.say(
        "Of these {n} comparisons, the whole interval lies above alpha in {cases} for cases, in {controls} for "
        "controls, and in {overall} for the overall error."
        + (" Too many cases are missed for {outcomes}." if len(too_high) else ""),
        n=len(validity),
        cases=len(too_high),
        controls=(validity["error_controls_low"] > alpha).sum(),
        overall=(validity["miscoverage_low"] > alpha).sum(),
        outcomes=too_high["outcome"].unique(),
    )
    page.table(
        validity,
        [
            "outcome",
            "test",
            "sizes",
            "coverage",
            "error_cases",
            "error_controls",
            "miscoverage",
        ],
        "The same errors, with coverage: the share of people who get a single label.",
        folded=True,
    )

# %% [markdown]
# ## Does MCCP choose better people than a plain cut?
#
# The paper's rival is *LR-SP*: logistic regression with stratification by predicted probability. It takes as many people
# as MCCP gives a single label, half from each end of the same score. We compare the two subsets by *AUROC*, the chance
# that a random case outscores a random control, at the first alpha from ours upwards that leaves ten cases and ten
# controls in both.

# %%
if nhanes:
    gaps = nhanes.table("method_gaps")  # MCCP's AUROC minus LR-SP's

# %% tags=["hide-input"]
if nhanes:
    page.say(
        "**{verdict}** Over {n} comparisons, MCCP's AUROC minus LR-SP's averages {mean:+.3f}. Its 95% interval lies "
        "above zero in {better} of them and below zero in {worse}.",
        verdict="On average, yes."
        if gaps["difference"].mean() > 0.02
        else "Not by any useful margin.",
        n=len(gaps),
        mean=gaps["difference"].mean(),
        better=(gaps["difference_low"] > 0).sum(),
        worse=(gaps["difference_high"] < 0).sum(),
    )
    scored = nhanes.discrimination()
    page.figure(
        results.coverage_curves(scored, "auroc", ("outcome", "test")),
        "AUROC against coverage for every outcome and group. Solid lines and their 95% bands are out of sample, and "
        "dashed lines are the paper's refit. Points grow with alpha, and the dotted line marks ours.",
        alt="AUROC against coverage for MCCP and LR-SP, for each outcome in four NHANES groups.",
        folded=True,
    )
    page.table(
        results.beside_refit(scored, "lowest evaluable"),
        [
            "outcome",
            "test",
            "method",
            "alpha",
            "coverage",
            "sizes",
            "auroc",
            "refit_auroc",
        ],
        "AUROC in the two subsets, with 95% intervals.",
        folded=True,
    )

# %% [markdown]
# The paper's *refit* fits a new model to each subset and scores it on the same people. Three predictors leave it little
# room to fit noise. The paper has seventeen, and [Honest evaluation](honest_evaluation.ipynb) shows what that does.
#
# ## Recap
#
# - The shift that breaks the promise need not be genetic. Here it breaks for low eGFR, where the missed cases are the
#   young ones.
# - The overall error can look fine while many cases are missed. Look at cases separately, and then
#   [repair the calibration](shift.ipynb) and ask [which cases are still missed](who_is_missed.ipynb).
# - Say which equation defines low eGFR, because they disagree about who is a case.
#
# ## Limits
#
# Stroke and MI are self-reported and had already happened, so this is classification, not forecasting. Low eGFR
# rests on one blood sample, and its formula contains age. Age is top-coded at 80 or 85, which shortens duration. We
# ignore the survey weights, so the figures describe these participants and not the US population.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A younger group's cases are missed more often than alpha. Would a more accurate model cure that?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# Not by itself. Validity rests on exchangeability, not on accuracy. A model that leaned harder on age could rank
# better within every group and shift more between them.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Suppose that the test groups were one population. For the last outcome in `validity`, store the share of all
# their cases who were missed in `pooled_miss_rate`. (This needs the NHANES files.)
# :::

# %% hint="Weight each group's error_cases by its n_cases." tags=["solution", "hide-cell"]
pooled_miss_rate = None
if nhanes:
    rows = validity[validity["outcome"] == validity["outcome"].iloc[-1]]
    pooled_miss_rate = float(
        (rows["error_cases"] * rows["n_cases"]).sum() / rows["n_cases"].sum()
    )
pooled_miss_rate
