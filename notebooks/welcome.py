# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Polygenic risk that knows when it is unsure
#
# Conformal prediction lets a risk model answer "I cannot tell", and aims at an error level that you choose.
# {cite:t}`kodji2026` saw it miss that level across ancestries. We find that **the overall error can hide many missed
# cases, and that calibrating on local people restores the level on average**. With these weak models most people are
# uncertain either way, and local calibration adds some more.

# %% tags=["parameters", "remove-input", "public-data"]
# None keeps the study's own value.
alpha = None
folds = None
seed = None
n_bootstrap = None
outcomes = None
penalty = None
l1_ratio = None
combine = None

# %% tags=["remove-input"]
from mccprs.book.page import Page
from mccprs.cohorts.datasets.downloads import DataUnavailable
from mccprs.figures import results, style

page = Page(
    alpha=alpha,
    folds=folds,
    seed=seed,
    n_bootstrap=n_bootstrap,
    outcomes=outcomes,
    penalty=penalty,
    l1_ratio=l1_ratio,
    combine=combine,
)
alpha = page.study.alpha
try:
    analysis = page.built_in("nhanes")
except DataUnavailable:
    analysis = page.simulated
outcome, train = analysis.study.outcomes[-1], analysis.study.train[0]
halves = analysis.repeated_splits().query(
    "outcome == @outcome and train == @train and method in ['published', 'local']"
)
style.register(
    {
        "published": f"Calibrated in the {train} group",
        "local": "Calibrated locally",
    },
    [],
)
figure = results.error_and_coverage(results.with_spread(halves), "test", alpha)
figure.set_figheight(2.5)
caption = "{outcome}, from a model trained on the {train} group. "
if analysis.study.source == "nhanes" and outcome.startswith("low_egfr"):
    caption += "It is poor kidney function, the hardest of our outcomes to transfer; the predictors are age, sex and duration of diabetes. "
page.figure(
    figure,
    caption
    + "Asked for {alpha:.0%} (dashed), the paper's method misses up to {before:.0%} of cases. Calibrated on half of "
    "each group, about {fewest:n} to {most:n} cases, it misses up to {after:.1%} on average. Lines hold 95% of random "
    "splits. Coverage is the share who get a single label.",
    alt="Error in each class and coverage in each test population, before and after local calibration.",
    data=analysis.study.data_label,
    outcome=outcome,
    train=train,
    alpha=alpha,
    before=halves.query("method == 'published'")["error_cases"].max(),
    after=halves.query("method == 'local'")["error_cases"].max(),
    fewest=halves["n_cases"].min() / 2,
    most=halves["n_cases"].max() / 2,
)

# %% [markdown]
# **Real data:** the US health survey NHANES, and 1000 Genomes. **Simulated:** the paper's private cohorts (ADVANCE, WB,
# SA and AFR) and all other outcomes. Every figure says which.
#
# - **Clinician:** see [the four calls](by_hand.ipynb), then [what a call is worth](decisions.ipynb).
# - **Analyst:** see [how to hold the error level](shift.ipynb), then run it on [your own cohort](own_cohort.ipynb).
# - **Student:** start [with paper and pencil](by_hand.ipynb) and read on. Teachers have a [course guide](../book/course.md).
