# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["title"]
# # The study

# %% [markdown]
# These pages apply Mondrian cross-conformal prediction (MCCP) as in {cite:t}`kodji2026`. A *case* is someone with the
# outcome, and a *control* someone without it. Each person keeps both labels unless their score is too unusual for one
# of them. Someone who keeps both is `uncertain`, and *coverage* is the share of people left with a single label. An
# *error* is a person who loses their true label. The method aims to keep errors under a share *alpha* of each class.

# %% tags=["parameters", "hide-input"]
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

# %% tags=["hide-input"]
from mccprs.book.page import Page
from mccprs.figures import results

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
alpha = page.study.alpha
validity = page.results("validity").query("alpha == @alpha")

# %% tags=["remove-input"]
page.say(
    "{name} predicts {outcomes} from {n} "
    + ("predictor" if len(page.design.predictors) == 1 else "predictors")
    + ". Models are trained on {train} and tested in {test}, at alpha = {alpha:g}.",
    name=page.design.name,
    outcomes=validity["outcome"].unique(),
    n=len(page.design.predictors),
    train=validity["train"].unique(),
    test=validity["test"].unique(),
    alpha=alpha,
)
page.report_skipped()
if page.design.min_count > 1:
    page.say(
        "So that this book can be shared, a count of people under {n}, other than zero, is withheld with whatever "
        "rests on it, and every other count is rounded to the nearest 5. Rates come from those rounded counts and "
        "other statistics keep two digits, in figures and downloads too, so totals may not add up.",
        n=page.design.min_count,
    )

# %% [markdown]
# ## Is the error level held?
#
# A score is unusual only by comparison with other people, who are called the *calibration set*. The method `published`
# takes them from the training population, as the paper does. The method `local` takes them from the population being
# tested, which keeps its error near alpha by construction. Read the error among cases first: they are usually few, so
# an overall figure can hide it.

# %% tags=["hide-input"]
shown = validity.query("method in ['published', 'local']")
errors = results.longer(
    shown.query("method == 'published'"),
    {"cases": "error_cases", "controls": "error_controls"},
    "among",
    "error",
)
too_high = errors.query("error_low > @alpha")
if errors["error"].isna().all():
    page.say(
        "**This book cannot say:** every error rests on too few people to show."
    )
elif too_high.empty:
    page.say(
        "**{verdict}** For `published`, no error shown has its whole interval above alpha.",
        verdict="This book can answer only in part, as some errors are withheld."
        if errors["error"].isna().any()
        else "Yes, as far as these data can tell.",
    )
else:
    page.say(
        "**Not everywhere.** For `published`, the whole interval lies above alpha in {places}. The highest such error "
        "is {error:.0%}, among {among}, for {outcome} in {test} when trained on {train}.",
        places=too_high["test"].unique(),
        **too_high.loc[too_high["error"].idxmax()],
    )
for number, (outcome, rows) in enumerate(shown.groupby("outcome", sort=False)):
    page.figure(
        results.error_and_coverage(rows, "comparison", alpha),
        "{outcome}: error in each class, and the share with a single label. The dashed line is alpha. Bars are 95% "
        "intervals; for a local error, the range to expect on new people.",
        alt="{outcome}: error among cases, error among controls and coverage, for each method and population.",
        folded=number > 0,
        outcome=outcome,
    )
page.report_gaps(shown)

# %% [markdown]
# ```{tableofcontents}
# ```
