# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Holding the error level in every population
#
# Mondrian cross-conformal prediction (MCCP) aims to leave out the true label of at most a share *alpha* of cases, and
# of controls. That promise is approximate, and covers people like those whom it was calibrated on. In another
# population it can fail, and {cite:t}`kodji2026` leave that open. This chapter mends it: keep the model, and rank each
# new score among people of the new population. That takes local people whose outcomes are known. *Coverage*, the share
# of people who get a single label, may then fall or rise.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - See why a calibration fails in a new population.
# - Repair it with local people whose outcomes are known.
# - Tell what the repair promises on average from what one clinic gets.
# :::

# %% tags=["parameters", "hide-input", "any-study", "public-data"]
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
splits = 200  # of each test population into calibration and test people

# %% tags=["hide-input"]
from mccprs.book.page import Page
from mccprs.conformal.planning import cases_needed
from mccprs.evaluation.repeats import MEASURES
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
ERRORS = ["error_cases", "error_controls"]

# %% [markdown] tags=["paper"]
# ## Why does the promise fail?
#
# Because a conformal p-value is a rank among the calibration people, and the new population's scores may lie elsewhere. We fit a
# model in the simulated White British group, WB, and take it to the African or Caribbean group, AFR. The first half of
# AFR will be our *local* people, whose outcomes we know. The second half are *new* people, who need a call.

# %% tags=["hide-input", "paper"]
import numpy as np
import pandas as pd
import seaborn as sns

from mccprs import MCCPClassifier
from mccprs.book.page import NHANES, SIMULATED
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.pvalues import split_p_values
from mccprs.evaluation.validity import validity_table

cohort, settings = page.simulated.cohort, page.simulated.study
outcome = "mi" if "mi" in settings.outcomes else settings.outcomes[0]
base = ElasticNetLogistic(
    settings.penalty, settings.l1_ratio, random_state=settings.seed
)

# %% tags=["paper"]
home, away = cohort.labelled("WB", outcome), cohort.labelled("AFR", outcome)
model = MCCPClassifier(base, settings.folds, settings.combine, settings.seed)
model.fit(home.X, home.y)

half = len(away.y) // 2
X_local, y_local = away.X[:half], away.y[:half]
X_new, y_new = away.X[half:], away.y[half:]

# %% tags=["hide-input", "paper", "slide"]
scored = pd.concat(
    pd.DataFrame({"Population": name, "score": model.mean_score(one.X), "y": one.y})
    for name, one in {"WB": home, "AFR": away}.items()
).reset_index(drop=True)
grid = sns.displot(
    scored,
    x="score",
    hue="Population",
    col=scored["y"].map({0: "Controls", 1: "Cases"}),
    col_order=["Controls", "Cases"],
    kind="kde",
    common_norm=False,
    palette=page.palette,
    height=2.6,
    aspect=1.3,
)
grid.set_titles("{col_name}").set_xlabels("Score (higher is more like a case)")
page.figure(
    grid,
    "{outcome}: one model's scores in the population that it came from, and in another.",
    alt="In controls and in cases alike, the curve of AFR's scores lies to one side of WB's.",
    data=SIMULATED,
    outcome=outcome,
)
controls = scored.query("y == 0").groupby("Population")["score"]
moved = (controls.mean()["AFR"] - controls.mean()["WB"]) / controls.std()["WB"]
page.say(
    "Controls in AFR score {size:.1f} standard deviations {side} than controls in WB. Higher scores make a healthy "
    'person look strange for a control, so the label "control" is left out too often. Lower scores do the same to cases.',
    size=abs(moved),
    side="higher" if moved > 0 else "lower",
)

# %% [markdown] tags=["slide"]
# ## The repair: rank among local people
#
# The model stays as it is. Only the people whom a new score is ranked against change.
#
# | Method | Ranks a new score among | Promise |
# |---|---|---|
# | `published` | The training population, as the paper does | None, once the population changes |
# | `local` | People of the new population whose outcomes are known | An error of at most alpha in each class, on average |
#
# Local calibration assumes nothing about how the populations differ. It needs only that new people are exchangeable
# with the local ones: drawn from the same population in the same way.

# %% [markdown] tags=["paper"]
# It takes one line. We then count, among the new people, how often each model leaves out the true label.

# %% tags=["paper"]
local = model.recalibrated(X_local, y_local)

checked = pd.concat(
    validity_table(one.predict_p(X_new), y_new, alpha).assign(method=name)
    for name, one in {"published": model, "local": local}.items()
)

# %% tags=["hide-input", "paper", "slide"]
page.table(
    checked,
    ["method", "sizes", *MEASURES],
    "Before and after local calibration. {outcome} in the new half of AFR, with exact 95% intervals.",
    data=SIMULATED,
    outcome=outcome,
)
before, after = checked.to_dict("records")
page.say(
    "We asked for an error of at most {alpha:.1%}. As published, the worse class's error is {old:.1%}. Calibrated on "
    "{n} local cases and {m} local controls, it is {new:.1%}, and {coverage:.0%} of people get a single label.",
    alpha=alpha,
    old=max(before[name] for name in ERRORS),
    new=max(after[name] for name in ERRORS),
    n=y_local.sum(),
    m=half - y_local.sum(),
    coverage=after["coverage"],
)

# %% [markdown] tags=["paper"]
# That is one small sample, and one calibration, which can be lucky or unlucky. We need more evidence.

# %% [markdown]
# ## Does it hold in this study?
#
# Split each test population at random. Calibrate on one half, measure on the other, and repeat. The mean over the
# splits tests the promise, and their spread shows what a single clinic might get.

# %%
BOTH = ["published", "local"]
halves = page.results("repeated_splits", repeats=splits, rules=False)


# %% tags=["hide-input"]
def show_halves(halves, data=None):
    """Draw the outcome on which the published method does worst, and sum up all of them."""
    halves = halves[halves["method"].isin(BOTH)].reset_index(drop=True)
    halves["worse"] = halves[ERRORS].max(axis="columns")
    worst = halves.sort_values("worse", ascending=False)["outcome"].iloc[0]
    page.figure(
        results.error_and_coverage(
            results.with_spread(halves[halves["outcome"] == worst]),
            "comparison",
            alpha,
        ),
        "{outcome}: error in each class, and the share with a single label. Dots are means over {n} random halves, "
        "and lines hold the middle 95% of single halves. The dashed line is alpha.",
        alt="Error among cases, error among controls and coverage in each population, as published and calibrated locally.",
        data=data,
        outcome=worst,
        n=splits,
    )
    page.report_gaps(halves)
    old, new = (halves[halves["method"] == name] for name in BOTH)
    if old["worse"].notna().any():
        page.say(
            "Over all outcomes and populations, the highest error that can be shown for the published method is "
            "{top:2%}, where alpha is {alpha:2%}.",
            top=old["worse"].max(),
            alpha=alpha,
        )
    if len(new := new.dropna(subset=MEASURES)):
        page.say(
            "Under local calibration the highest mean error is {top:2%}. Among unrelated people its true value is at "
            "most alpha, and any excess is the noise of a finite number of splits. A single calibration varies "
            "more: where it varies most, one in forty misses {tail:2%} of cases or more. On average {coverage:.0%} of "
            "people get a single label.",
            top=new["worse"].max(),
            tail=new["error_cases_spread_high"].max(),
            coverage=new["coverage"].mean(),
        )


page.report_skipped()
if halves.empty:
    page.say(
        "*This needs a test population that was not trained on, with enough people. In a training population, the "
        "published calibration is local already.*"
    )
else:
    show_halves(halves)
page.say(
    "At this alpha, local calibration needs {n} cases before it can call anyone `control`. With fewer, its error "
    "among cases is zero only because nobody is ruled out.",
    n=cases_needed(alpha),
)

# %% [markdown] tags=["paper"]
# ## Does it hold for real people?
#
# We repeat the test by halves in [NHANES](real_people.ipynb) {cite:p}`nhanes`, with a model of age, sex and the duration
# of diabetes that was fitted in the White group. These errors are means over halves, so they differ a little from that
# chapter's, which count everyone once.

# %% tags=["hide-input", "paper", "slide"]
nhanes = page.nhanes()
if nhanes:
    show_halves(
        nhanes.table("repeated_splits", repeats=splits, rules=False), NHANES
    )

# %% [markdown] tags=["paper"]
# ## Does it last?
#
# Random halves are exchangeable by construction. Past and future patients need not be, and a clinic calibrates on the
# first to judge the second. So we calibrate each NHANES group on the surveys of 2005 to 2012, and test on those of 2013
# to 2018.

# %% tags=["paper"]
if nhanes:
    everyone = nhanes.predictions.query("model == 'full' and method == 'published'")
    year = nhanes.cohort.described["year"].to_numpy()
    later = []
    for (group, name), people in everyone.groupby(
        ["test", "outcome"], observed=True
    ):
        early = year[people["row"]] < 2013
        past, future = people[early], people[~early]
        p = split_p_values(past["score"], past["y"], future["score"])
        errors = validity_table(p, future["y"], alpha)
        later.append(errors.assign(test=group, outcome=name))

# %% tags=["hide-input", "paper"]
if nhanes:
    forward = pd.concat(later, ignore_index=True)
    page.figure(
        results.error_and_coverage(forward, "test", alpha, hue="outcome"),
        "Local calibration on the earlier surveys, tested on the later ones. Lines are exact 95% intervals, and the "
        "dashed line is alpha.",
        alt="Error among cases, error among controls and coverage in the later surveys, for each group and outcome.",
        data=NHANES,
    )
    page.say(
        "{verdict} Years later, the error averages {cases:.1%} among cases and {controls:.1%} among controls, against an alpha "
        "of {alpha:.1%}. Its whole interval is above alpha in {over} of the {n} results, one for each class, group and "
        "outcome. That is observed, not promised, and one calibration can be unlucky without any drift. Check the "
        "error again as new outcomes come in.",
        verdict="Not everywhere."
        if (forward[["error_cases_low", "error_controls_low"]] > alpha).any(
            axis=None
        )
        else "No failure is clear.",
        cases=forward["error_cases"].mean(),
        controls=forward["error_controls"].mean(),
        alpha=alpha,
        n=2 * len(forward),
        over=(forward[["error_cases_low", "error_controls_low"]] > alpha)
        .sum()
        .sum(),
    )

# %% [markdown]
# ## Every comparison
#
# The folded table uses everyone in each test population. For `local`, each person is ranked among all the others
# outside their own family. Its error is then near alpha by construction, so the range beside it shows where the error on
# *new* people would lie. Where a model is tested in its own training population, there is nothing to repair, and
# `local` repeats `published`. The table also has [two repairs that need no local outcomes](without_labels.ipynb), and
# promise less. `recentred` moves the calibration scores to the local mean and spread, and `weighted` counts each
# calibration person by their resemblance to the locals.

# %% tags=["hide-input"]
METHODS = ["published", "recentred", "weighted", "local"]
validity = page.results("validity").query("alpha == @alpha and method in @METHODS")
page.table(
    validity,
    ["outcome", "comparison", "method", "sizes", *MEASURES],
    "Four ways to calibrate, in every comparison.",
    folded=True,
)
page.report_gaps(validity)

# %% [markdown]
# ## Recap
#
# - A calibration belongs to a population. Where scores move, one class's error can rise far above alpha.
# - Keep the model, and calibrate it on local cases and controls. That needs no assumption about the shift.
# - The promise is a mean over calibrations. With [few cases](few_cases.ipynb), a single one can be well off.
# - It is also a mean over the population. [Calibrate along age, sex and ancestry](who_is_missed.ipynb) too, as `mccprs fit` does.
#
# ## Limits
#
# The promise lapses if recruitment or diagnosis changes after the calibration. Local calibration restores the error
# level, and not the accuracy that a score has lost: a weaker score gives fewer single labels. Repeated halves reuse
# the same people, so they describe this sample and not the next.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# After local calibration, a clinic finds that fewer of its patients get a single label than before. A colleague wants
# the published calibration back. What do you check first?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# The error in each class. A calibration that has slipped makes extra calls by taking the true label from one class, so
# more single labels can be a symptom of the fault. Compare coverage only between methods that hold their error.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Calibrate `model` on all of SA for `outcome`. Store in `sa_coverage` the share of the new people from *AFR*, `X_new`,
# who get a single label at alpha = 0.1. Which promise covers those calls?
# :::

# %% hint="Use cohort.labelled(\"SA\", outcome), then recalibrated and predict_set. A single label is a row that sums to 1." tags=["solution", "hide-cell"]
sa = cohort.labelled("SA", outcome)
sets = model.recalibrated(sa.X, sa.y).predict_set(X_new, 0.1)
sa_coverage = float(np.mean(sets.sum(axis=1) == 1))
page.say(
    "No promise covers them: a calibration is local only to the population that it came from."
)
sa_coverage
