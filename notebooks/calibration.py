# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Calibration
#
# Mondrian cross-conformal prediction (MCCP) lets us choose an error level, [alpha](../book/glossary.md), in advance.
# Ask for 5%, and about 5% of cases and 5% of controls should lose their true label. That promise assumes that new
# people are like the training people. Does it hold when the model moves to another population?
#
# So far, *calibration* has meant the step that ranks a new person among known people. The title uses the word's other
# sense: whether what is promised agrees with what is observed. That check needs no theory. We ask for every level
# from 0 to 1, and count the errors that we get.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compare observed with expected error, overall and in each class.
# - See why a probability cannot stand in for a p-value.
# - Read the validity gap and the Brier score, and know why they cannot be compared.
# :::

# %% tags=["parameters", "hide-input", "any-study", "needs-training"]
study = "simulated"  # or "nhanes", or the path of a study file
train = "ADVANCE"
test = "WB"
outcome = "low_egfr"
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
import pandas as pd

from mccprs.book.page import Page
from mccprs.figures import plots, results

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
design, alpha, seed = page.design, page.study.alpha, page.study.seed
train, test, outcome = page.comparison(train, test, outcome)

# %% [markdown] tags=["paper"]
# ## Count the errors in one comparison
#
# The parameters `train`, `test` and `outcome` choose the comparison. By default it uses the
# [simulated cohorts](cohorts.ipynb), and takes a model for poor kidney function (low eGFR) from the ADVANCE trial to the White
# British (WB) group. A *case* had the outcome (`y` is 1), and a *control* did not.
#
# We fit and predict as in [Trained on ADVANCE](advance_trained.ipynb). If you test in the training population, each
# fold of people is judged by a model fitted without them.

# %% tags=["paper"]
import numpy as np
import seaborn as sns
from scipy.special import expit
from sklearn.metrics import brier_score_loss

from mccprs import MCCPClassifier
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.folds import stratified_splits
from mccprs.evaluation.selection import symmetric_tails


# %% tags=["paper"]
def fit(sample):
    regression = ElasticNetLogistic(
        design.penalty, design.l1_ratio, random_state=seed
    )
    model = MCCPClassifier(
        regression, cv=design.folds, combine=design.combine, random_state=seed
    )
    return model.fit(sample.X, sample.y, groups=sample.family)


def predict(model, sample):
    table = model.predict_table(sample.X, alpha)
    return table.assign(score=model.mean_score(sample.X), y=sample.y)


# %% tags=["paper"]
cohort = page.people(outcome)
training = cohort.labelled(train, outcome)
testing = cohort.unrelated(test, outcome, to=train)

if test != train:
    people = predict(fit(training), testing)
else:
    splits = stratified_splits(testing.y, design.folds, seed, testing.family)
    people = pd.concat(
        predict(fit(testing.take(rest)), testing.take(fold))
        for rest, fold in splits
    ).sort_index()

people["truth"] = people["y"].map({0: "control", 1: "case"})
pd.crosstab(people["truth"], people["call"])

# %% [markdown] tags=["paper"]
# A label leaves a person's prediction set when its p-value is at most alpha. So the only p-value that can cause an
# error is that of the *true* label. We pick it out, and count how often it is that small.

# %% tags=["paper"]
people["p_true"] = people["p_case"].where(people["y"] == 1, people["p_control"])
people["among"] = people["y"].map({1: "Cases", 0: "Controls"})


def error_at(level, p):
    wrong = p.round(12) <= level  # rounded, so that an exact tie counts as one
    return {**wrong.groupby(people["among"]).mean(), "Everyone": wrong.mean()}


error = pd.Series(error_at(alpha, people["p_true"]), name="Error")
error.round(3)

# %% tags=["remove-input", "paper"]
page.say(
    "We asked for {alpha:.1%}. The true label is left out for {Cases:.1%} of cases and {Controls:.1%} of "
    "controls. The overall error, {Everyone:.1%}, is the mean of those two, weighted by the size of each "
    "class. Cases are {share:.0%} of the people here, so they get {share:.0%} of the weight.",
    alpha=alpha,
    share=people["y"].mean(),
    **error,
)

# %% [markdown] tags=["paper"]
# ### Every level at once
#
# Nothing has to be fitted again for another alpha, because the p-values stay the same. We can also put the same
# question to the model's probabilities, as {cite:t}`kodji2026` do: how often does the true label get a probability
# of at most alpha?

# %% tags=["paper"]
people["probability"] = expit(people["score"])  # from log-odds
people["probability_true"] = people["probability"].where(
    people["y"] == 1, 1 - people["probability"]
)
curves = pd.DataFrame(
    {"reading": reading, "alpha": level, **error_at(level, people[column])}
    for reading, column in [
        ("p-value", "p_true"),
        ("probability", "probability_true"),
    ]
    for level in np.arange(101) / 100
)

# %% tags=["paper"]
grid = sns.relplot(
    curves.melt(["reading", "alpha"], var_name="Among"),
    x="alpha", y="value", hue="Among", col="reading",
    kind="line", palette=page.palette, height=3.2,
)  # fmt: skip
for ax in grid.axes.flat:
    ax.axline((0, 0), slope=1, color="grey", linestyle=":")
grid.set_titles("Error read from the {col_name}")
page.figure(
    grid.set_axis_labels("Expected error, alpha", "Observed error"),
    "Observed against expected error for {outcome} in {test}. On the dotted "
    "diagonal the two are equal.",
    alt="Error against alpha in each class, from p-values and from probabilities.",
    outcome=outcome,
    test=test,
)

# %% [markdown] tags=["paper"]
# Start on the left. A curve above the diagonal means more errors than we asked for, and one below it means fewer. If
# the new population's scores are higher than those in training, everyone looks more like a case: more controls lose
# their label and fewer cases do, so the two curves part to opposite sides. Lower scores do the reverse. The curve
# for everyone follows the larger class, and can all but hide it.
#
# On the right, expect an S. A weak model seldom gives a probability far from one half, so almost nobody counts as
# an error at a small alpha, and almost everybody does at a large one. The model is not at fault: a probability is not
# a p-value, and never made this promise.
#
# ### A score for probabilities
#
# Probabilities have their own measure. The *Brier score* is the mean squared difference between the outcome, 0 or 1,
# and its probability, so lower is better. The paper takes it among the people selected by its rival method, LR-SP:
# as many people as get a single label from MCCP, half from each end of the score. Two guesses that ignore the
# predictors give it a scale.

# %% tags=["paper", "worked"]
n_selected = people["call"].isin(["case", "control"]).sum()
tails = people[symmetric_tails(people["score"].to_numpy(), n_selected) != 0]
guesses = {
    "The model's probability": tails["probability"],
    "One half for everyone": 0.5,
    "The training share of cases for everyone": training.y.mean(),
}
brier = pd.Series(
    {name: ((tails["y"] - guess) ** 2).mean() for name, guess in guesses.items()},
    name="Brier score",
)
brier.round(3)

# %% [markdown] tags=["paper"]
# When an outcome is rare, the last guess can beat the model without telling anyone apart. The model was fitted with
# cases and controls weighted equally, so its probabilities centre on one half however rare the outcome is. Its Brier
# score shows that weighting more than it shows skill.

# %% [markdown]
# ## Expected and observed error
#
# Here is the overall error at every alpha, for every outcome and population. MCCP errs when the true label's p-value
# is at most alpha. Its rival, LR-SP (logistic regression with stratification by predicted probability), has no
# p-values, so {cite:t}`kodji2026` count an error when the true label's *probability* is that small. A probability
# makes no promise to follow the diagonal.

# %%
validity = page.results("validity").query("method == 'published'")
both = pd.concat(
    [validity.assign(method="MCCP"), page.results("probability_errors")]
)

# %% tags=["hide-input"]
page.report_skipped()
axes = {
    "panel": results.BY_CELL,
    "diagonal": True,
    "percent": "xy",
    "xlabel": "Expected error, alpha",
    "ylabel": "Observed error",
}
for name, rows in both.groupby("train", sort=False):
    page.figure(
        plots.curves(rows, "alpha", "miscoverage", hue="method", **axes),
        "Overall error at each level, trained on {train}. Above the grey diagonal there are more errors than were asked for.",
        alt="Observed against expected error for MCCP and LR-SP, for each outcome and population.",
        paper="Fig 5, S16 Fig",
        folded=name != train,
        train=name,
    )

distances = (
    (both["miscoverage"] - both["alpha"]).abs().groupby(both["method"]).mean()
)
if distances.notna().all():
    page.say(
        "Averaged over all levels and comparisons, MCCP's curve lies {mccp:.1f} percentage points from the "
        "diagonal, and LR-SP's lies {rival:.0f} points from it.",
        mccp=100 * distances["MCCP"],
        rival=100 * distances["LR-SP"],
    )

# %% [markdown]
# ## Was the chosen level held?
#
# The overall error is called *miscoverage*, and the *validity gap* is miscoverage minus alpha. Above zero, the sets
# are wrong more often than we asked. But MCCP's promise is about each class, and the overall error mostly reflects
# the larger one. So we look at cases and controls apart.

# %%
chosen = validity.query("alpha == @alpha")

# %% tags=["hide-input"]
page.figure(
    results.error_dots(chosen, alpha),
    "MCCP's error in each class and overall, with 95% intervals. The dashed line is alpha = {alpha:g}.",
    alt="Error among cases, among controls and overall for each outcome and population, against alpha.",
    paper="Figs 6 and 7, S17 Fig",
    alpha=alpha,
)
too_high = chosen[["error_cases_low", "error_controls_low"]] > alpha
if too_high.any(axis=None):
    page.say(
        "**Not everywhere.** Some errors are too high to be put down to chance in the test sample."
    )
elif chosen[["error_cases", "error_controls"]].notna().any(axis=None):
    page.say("**No error shown is clearly above alpha.**")
for name in ("cases", "controls"):
    known = chosen.dropna(subset=f"error_{name}")
    if known.empty:
        continue
    over = (known[f"error_{name}_low"] > alpha).sum()
    worst = known.loc[known[f"error_{name}"].idxmax()]
    if over:
        verdict = "the whole interval lies above alpha in {over} of the {n} shown"
    else:
        verdict = "no interval lies wholly above alpha"
    page.say(
        "Among **{name}**, "
        + verdict
        + ". The highest error shown is {error:.1%}, "
        "for {outcome} in {test} when trained on {train}.",
        name=name,
        over=over,
        n=len(known),
        error=worst[f"error_{name}"],
        **worst,
    )
page.report_gaps(chosen)

# %% [markdown]
# A class with few people has a wide interval, so an excess there is hard to detect. An interval that reaches alpha
# does not prove that the level held.

# %% tags=["hide-input"]
errors = ["error_cases", "error_controls", "miscoverage", "validity_gap"]
page.table(
    chosen,
    ["outcome", "comparison", "sizes", "coverage", *errors],
    "Errors and the validity gap at alpha = {alpha:g}. Coverage is the share of people with a single label.",
    folded=True,
    alpha=alpha,
)
usual = validity.query("alpha <= 0.4 and train == @train")
by_class = results.longer(usual, results.ERRORS, "among", "error")
page.figure(
    plots.curves(by_class, "alpha", "error", hue="among", **axes),
    "MCCP's error in each class up to alpha = 0.4, trained on {train}. Bands are 95% intervals, and the grey diagonal is alpha.",
    alt="Observed against expected error in each class, for each outcome and population.",
    folded=True,
    train=train,
)

# %% [markdown]
# ## Brier score
#
# The paper judges LR-SP by the mean squared difference between outcome and probability, among the people that it
# selects. Saying one half for everyone scores 0.25. The model weights cases and controls equally, so its
# probabilities centre on one half, and they should not be read as risks.

# %%
selected = page.results("discrimination").query(
    "point == 'nominal' and method == 'LR-SP' and scoring == 'out-of-sample'"
)

# %% tags=["hide-input"]
page.figure(
    plots.dots(
        selected,
        "brier",
        "comparison",
        hue="method",
        panel="outcome",
        reference=0.25,
        xlabel="Brier score",
    ),
    "Brier score of LR-SP, among as many people as MCCP selects at alpha = {alpha:g}. Bars are 95% intervals, and the "
    "dashed line is 0.25.",
    alt="Brier scores for each population and outcome, against a line at 0.25.",
    paper="Figs 6 and 7, S17 Fig",
    alpha=alpha,
)
if selected["brier"].count():
    page.say(
        "The median Brier score is {brier:.2f}, against 0.25 for a guess of one half.",
        brier=selected["brier"].median(),
    )

# %% [markdown]
# ## Recap
#
# - The promised error level can be checked by counting, and in a new population it has to be.
# - Check each class. The overall error follows the larger class, and says little about the smaller one.
# - An error below alpha is safe, but it is paid for with fewer single labels or with errors in the other class.
# - Miscoverage judges sets and the Brier score judges probabilities. Neither ranks one method above the other.
#
# ## Limits
#
# The intervals describe this fitted model. Another training sample would move each curve as a whole. Which class
# bears an excess depends on how the populations differ, so it may be the other class elsewhere.
# [Local calibration](shift.ipynb), which ranks people among their own population, is the remedy for a curve above the
# diagonal.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# One person in twenty is a case. Error is 30% among cases and 3% among controls. Is the overall error under
# alpha = 0.05?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# Yes: 0.05 × 0.30 + 0.95 × 0.03 = 0.0435. The overall figure passes while nearly a third of cases are missed.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# The column `risk` of `people` undoes the equal weighting, and puts the probability on the scale of the training
# population. Store its Brier score over everyone in `risk_brier`. How much better is it than that of `probability`?
# :::

# %% hint="Give brier_score_loss the columns y and risk of people." tags=["solution", "hide-cell"]
risk_brier = brier_score_loss(people["y"], people["risk"])
risk_brier
