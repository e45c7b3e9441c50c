# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Sixteen algorithms
#
# Conformal prediction can wrap any model, but a better model leaves fewer people uncertain. So which should it
# wrap? {cite:t}`kodji2026` compared sixteen algorithms, and kept one of the simplest: logistic regression. Does
# anything beat it here?

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compare algorithms on people whom they were not fitted to.
# - Test each against logistic regression on the same people.
# :::

# %% tags=["parameters", "hide-input", "any-study", "needs-training", "slow"]
study = "simulated"  # or "nhanes", or the path of a study file
train = "ADVANCE"
test = "WB"
outcome = "mi"
most_people = 5000  # a larger training population is subsampled, for speed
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
from mccprs.evaluation.study.algorithms import LINEAR, REFERENCE
from mccprs.figures import plots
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
design, alpha, seed = page.design, page.study.alpha, page.study.seed

# %% tags=["paper"]
import pandas as pd
import seaborn as sns
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mccprs import MCCPClassifier
from mccprs.conformal.folds import stratified_splits
from mccprs.evaluation.downsampling import downsample
from mccprs.evaluation.roc import paired_auroc_test
from mccprs.figures.style import colours

# %% [markdown] tags=["paper"]
# ## Two algorithms, one comparison
#
# Logistic regression gives each predictor one weight, and adds them up. A random forest lets a hundred decision
# trees vote, and can learn almost any pattern. We race the two on one comparison, which the parameters `train`,
# `test` and `outcome` choose. Unless you change them, the outcome is heart attack (myocardial infarction, MI), and
# the models go from the [simulated](cohorts.ipynb) ADVANCE trial to the White British (WB) group.

# %% tags=["paper"]
train, test, outcome = page.comparison(train, test, outcome)
cohort = page.people(outcome)
training = cohort.labelled(train, outcome)
training = training.take(downsample(training.y, most_people, seed))

learners = {
    "Logistic regression": LogisticRegression(solver="newton-cholesky"),
    "Random forest": RandomForestClassifier(random_state=seed),
}
fill = SimpleImputer(strategy="median", keep_empty_features=True)
pipelines = {
    name: make_pipeline(fill, StandardScaler(), learner)
    for name, learner in learners.items()
}

# %% [markdown] tags=["paper"]
# We deal the training people into folds, and fit each pipeline once without each fold. Filling gaps and scaling
# happen inside the pipeline, so they never see the fold that is held out. The measure is AUROC: the chance that a
# random case outscores a random control, where 0.5 is a coin toss.

# %% tags=["paper"]
splits = stratified_splits(training.y, design.folds, seed, training.family)
fitted = {
    name: cross_validate(
        pipeline, training.X, training.y, cv=splits, return_estimator=True
    )["estimator"]
    for name, pipeline in pipelines.items()
}

# %% [markdown] tags=["paper"]
# First, a tempting mistake. We score the first fold's models on the people that they were fitted to.


# %% tags=["paper"]
def score(model, X):
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    return model.predict_proba(X)[:, 1]  # the share of trees that vote "case"


seen = training.take(splits[0][0])
on_seen = {
    name: roc_auc_score(seen.y, score(models[0], seen.X))
    for name, models in fitted.items()
}
pd.Series(on_seen, name="AUROC on the people fitted to").round(2)

# %% [markdown] tags=["paper"]
# Do not be impressed by the forest: it can memorise the people that it is fitted to. The honest test gives each
# person to the one model that never saw them.

# %% tags=["paper"]
home = pd.DataFrame(0.0, index=range(len(training.y)), columns=list(fitted))
for name, models in fitted.items():
    for model, (_, fold) in zip(models, splits, strict=True):
        home.loc[fold, name] = score(model, training.X.iloc[fold])

at_home = home.apply(lambda column: roc_auc_score(training.y, column))
at_home.rename("AUROC on the people held out").round(2)

# %% [markdown] tags=["paper"]
# No model has seen anyone in another population, so there we can add up the scores of all the fold models, which
# ranks people as their mean would. If you choose the training population as the test, we keep the held-out scores.
# AUROC can be higher away from home, for reasons that we come to below.

# %% tags=["paper"]
if test == train:
    testing, scores = training, home
else:
    testing = cohort.unrelated(test, outcome, to=train)
    scores = pd.DataFrame(
        {
            name: sum(score(model, testing.X) for model in models)
            for name, models in fitted.items()
        }
    )

aurocs = scores.apply(lambda column: roc_auc_score(testing.y, column))
aurocs.rename("AUROC in the test population").round(2)

# %% [markdown] tags=["paper"]
# AUROC is the area under the *ROC curve*. Lower a threshold through the scores, and the curve traces the share of
# cases above it against the share of controls above it.

# %% tags=["paper"]
for name, colour in colours(scores).items():
    controls, cases, _ = roc_curve(testing.y, scores[name])
    ax = sns.lineplot(x=controls, y=cases, label=name, color=colour, estimator=None)
ax.axline((0, 0), slope=1, color="grey", linestyle=":", label="Coin toss")
ax.set(
    xlabel="Share of controls above the threshold", ylabel="Share of cases above it"
)
ax.legend()
page.figure(
    ax,
    "ROC curves for {outcome} in {test}. The higher curve finds more cases for "
    "the same false alarms.",
    alt="ROC curves of the two algorithms, with the diagonal of chance.",
    outcome=outcome,
    test=test,
)

# %% [markdown] tags=["paper"]
# Both algorithms scored the same people, so much of their luck is shared. DeLong's paired test allows for that.

# %% tags=["paper", "worked"]
paired = paired_auroc_test(
    testing.y,
    scores["Random forest"],
    scores["Logistic regression"],
    testing.family,
)
page.say(
    "The forest's AUROC minus the regression's is {difference:+.3f}, with a 95% "
    "interval of {difference_low:+.3f} to {difference_high:+.3f}.",
    **paired._asdict(),
)

# %% [markdown] tags=["paper"]
# Either pipeline can go inside `MCCPClassifier`, which calls a person a case or a control only when it can rule the
# other label out. Here it wraps the regression, and calls the people of one fold after learning from the others.

# %% tags=["paper"]
unseen = training.take(splits[0][1])
wrapped = MCCPClassifier(
    pipelines["Logistic regression"], design.folds, design.combine, seed
)
wrapped.fit(seen.X, seen.y, groups=seen.family)
calls = wrapped.predict_table(unseen.X, alpha)["call"]
calls.value_counts().rename("People")

# %% tags=["remove-input", "paper"]
page.say(
    "At an error level (alpha) of {alpha:g}, it leaves {unsure:.0%} of them uncertain. That is the share which a "
    "better algorithm would have to shrink.",
    alpha=alpha,
    unsure=(calls == "uncertain").mean(),
)

# %% [markdown]
# ## The comparison
#
# The package races all sixteen, for every outcome. Each is fitted once for each fold of the study's first training
# population, with gaps filled and predictors scaled inside the fold. People in that population are scored by the
# model that left them out. Every other population gets the mean score of the fold models.
#
# AUROC is the chance that a random case outscores a random control. One of the sixteen, the *dummy*, gives
# everyone the same score, so it marks chance, at about 0.5.

# %%
ranks = page.results("algorithms", most_people=most_people)
mean_auroc = ranks.groupby("algorithm")["auroc"].mean().sort_values(ascending=False)

# %% tags=["hide-input"]
page.report_skipped()
page.figure(
    plots.dots(
        ranks.set_index("algorithm").loc[mean_auroc.index].reset_index(),
        "auroc",
        "algorithm",
        hue="test",
        panel="outcome",
        reference=0.5,
        xlabel="AUROC, out of sample",
    ),
    "AUROC of sixteen algorithms trained on {train}. Colour shows where each was tested. Bars are 95% DeLong "
    "intervals, and the dashed line is chance. The best on average is at the top.",
    alt="Dot plots of AUROC for sixteen algorithms in each population, with one panel for each outcome.",
    paper="S1 Fig",
    train=ranks["train"].iloc[0],
)

# %% [markdown]
# Linear discriminant analysis and the ridge classifier are close relatives of logistic regression, and rank people
# almost as it does. The real rivals are the twelve others, not counting the dummy. We test each against logistic
# regression on the same people.

# %% tags=["remove-input"]
rivals = ranks[~ranks["algorithm"].isin([*LINEAR, "Dummy"])]
best = mean_auroc[rivals["algorithm"].unique()].idxmax()
clear = rivals[rivals["p_value"] < 0.05]
better, worse = (clear["difference"] > 0).sum(), (clear["difference"] < 0).sum()
if not better:
    answer = "**No rival clearly beats logistic regression.**"
elif mean_auroc[best] <= mean_auroc[REFERENCE]:
    answer = "**No rival beats logistic regression on average.**"
else:
    answer = "**At least one rival is ahead of logistic regression on average.**"
page.say(
    answer
    + " The regression's mean AUROC is {own:.2f}, and that of the best rival ({best}) is {top:.2f}. Of {n} paired "
    "tests at p < 0.05, a rival wins {better} and loses {worse}, with no correction for multiple tests.",
    own=mean_auroc[REFERENCE],
    best=best,
    top=mean_auroc[best],
    n=len(rivals),
    better=better or "none",
    worse=worse or "none",
)

# %% [markdown]
# A model can do better in another population than in the one that trained it. AUROC describes the people as well
# as the model: it is higher wherever the predictors vary more, or bear more strongly on the outcome. Averaging the
# fold models can help too. So compare algorithms within one colour, and not across colours.

# %% [markdown] tags=["paper"]
# In the simulated cohorts this is built in. A trial enrols people who are all at high risk already, so the simulator
# weakens the risk factors for stroke, and above all for MI, in ADVANCE. A model learns their direction there, and
# meets them at full strength in the biobank.

# %% tags=["hide-input"]
for name, rows in ranks.groupby("outcome", sort=False):
    page.table(
        rows,
        [
            ("Algorithm", "{algorithm}"),
            "test",
            interval("AUROC", "auroc"),
            interval(
                "Minus logistic regression",
                "difference",
                ".2f" if design.min_count > 1 else ".3f",
            ),
            "p_value",
        ],
        "Every AUROC for {outcome}. Brackets hold 95% intervals, and p is from DeLong's paired test.",
        folded=True,
        outcome=name,
    )

# %% [markdown]
# ## Recap
#
# - Judge an algorithm only on people that it was not fitted to.
# - When signal is weak and adds up across predictors, a flexible model spends its freedom on noise.
# - Read the paired test: two intervals can overlap while one model is reliably better on the same people.
#
# ## Limits
#
# Nothing is tuned, which handicaps the tree ensembles most. All use their library's defaults, except that CatBoost
# grows 200 trees and quadratic discriminant analysis is slightly regularised. The linear support vector machine (SVM)
# is fitted by stochastic gradient descent. Intervals cover the choice of test people, not of training people.

# %% [markdown] tags=["paper"]
# The simulator's effects are additive, so it favours linear models by design. That they do well here illustrates
# the paper's explanation, and is no evidence for it.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# Why can an AUROC in this chapter fall below 0.5, and why do we not flip the score when it does?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# A model with little signal can rank new people slightly backwards by chance. Flipping after seeing the result
# uses the test outcomes, and would lift pure noise above 0.5 on average.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Store in `forest_gap` the mean, over all rows of `ranks`, of the random forest's AUROC minus logistic regression's.
# :::

# %% hint="The column `difference` already holds each algorithm minus logistic regression." tags=["solution", "hide-cell"]
forest = ranks.query("algorithm == 'Random forest'")
forest_gap = float(forest["difference"].mean())
forest_gap
