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
# Nothing in this chapter is simulated. We train on White adults with diabetes in the US survey NHANES
# {cite:p}`nhanes`, and test in its four other groups.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Run the paper's analysis on public data.
# - Find a failure that the overall error hides.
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

# %% tags=["hide-input"]
from mccprs.book.page import NHANES, Page
from mccprs.figures import findings, results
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
alpha = page.study.alpha
nhanes = page.nhanes()

# %% [markdown]
# ## The people
#
# We take adults from seven survey cycles, 2005 to 2018, whose diabetes was diagnosed at 30 or later. There are no
# genotypes, so the model has only the paper's three clinical predictors: sex, age at diagnosis and duration. The
# groups are self-reported race and ethnicity, not genetic ancestry. Folds are pooled by default.

# %% tags=["hide-input"]
if nhanes:
    page.table(
        *characteristics_layout(nhanes.characteristics()),
        "Mean (SD), or count (share of those with a known value). The p-value compares the four test groups.",
    )

# %% [markdown]
# ## Was the error level held?

# %%
if nhanes:
    validity = nhanes.validity().query("method == 'published' and alpha == @alpha")

# %% tags=["hide-input", "slide"]
if nhanes:
    findings.error_by_class(page, validity, alpha)
    age = (
        nhanes.characteristics()
        .query("variable == 'age'")
        .set_index("population")["mean"]
    )
    page.say(
        "Age explains the direction. The White group is {white:.0f} years old on average and the others {low:.0f} "
        "to {high:.0f}. A model that leans on age gives younger cases low scores, and takes them for controls.",
        white=age["White"],
        low=age.drop("White").min(),
        high=age.drop("White").max(),
    )

# %% [markdown]
# ## MCCP against LR-SP

# %% tags=["hide-input"]
if nhanes:
    scored = nhanes.discrimination()
    page.figure(
        results.coverage_curves(scored, "auroc"),
        "AUROC among the people selected, with 95% bands out of sample. Points grow with alpha, up to 0.40.",
        alt="AUROC against coverage for MCCP and LR-SP, for four outcomes in four NHANES groups.",
    )
    findings.subset_summary(page, results.beside_refit(scored, "lowest evaluable"))
    findings.operating_point_tables(page, scored)

# %% [markdown]
# With three predictors, a refit has little room to fit noise. Compare the gap between dashed and solid lines with
# [the one for seventeen](advance_trained.ipynb).
#
# ## Recap
#
# The shift that breaks the promise need not be genetic: a difference in age is enough. Look at cases separately,
# and then [repair the calibration](shift.ipynb).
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
