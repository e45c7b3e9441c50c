# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Other ways to state uncertainty
#
# Mondrian cross-conformal prediction (MCCP) is one of several ways to say how sure a model is. Some give each person a
# *set* of labels that cannot be ruled out, and some give a *probability*. Which should you use? We run them on the same
# people, through their own libraries.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compare MCCP with marginal and split conformal prediction, and with cutting tails.
# - Compare recalibrated and Venn-Abers probabilities.
# - Decide when a probability serves better than a set.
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
test = "WB"
outcome = "low_egfr"

# %% tags=["hide-input"]
from mccprs.book.page import Page
from mccprs.evaluation.repeats import MEASURES
from mccprs.figures import plots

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

# %% [markdown]
# ## Which sets protect the cases?
#
# Every conformal method ranks a new person among *calibration* people whom the model has not seen, and aims to leave out
# the true label for at most a share *alpha* of people. They differ in who is ranked against whom.
#
# - **Marginal** conformal prediction, from the library MAPIE, ranks cases and controls together. Its promise is about
#   everyone, and not about each class.
# - **Split Mondrian** prediction, from crepes, ranks within each class. Like the marginal method, it fits on two thirds of
#   the training people and calibrates on the rest.
# - **MCCP** ranks within each class too, and uses every training person for both jobs, in turn.

# %% [markdown] tags=["paper"]
# We run all three on one comparison: by default, poor kidney function (low eGFR), from the simulated ADVANCE trial to
# the White British group (WB). The [glossary](../book/glossary.md) has the terms.

# %% tags=["hide-input", "paper"]
import numpy as np
import pandas as pd
import seaborn as sns

from mccprs.conformal.folds import interleaved_folds

train, test, outcome = page.comparison(train, test, outcome)
training = page.people(outcome).labelled(train, outcome)
testing = page.people(outcome).unrelated(test, outcome, to=train)
if train == test:
    half = interleaved_folds(training.y, training.family, seed, 2)[0]
    training, testing = training.take(~half), training.take(half)
# A third of the cases and of the controls, with each family on one side.
third = interleaved_folds(training.y, training.family, seed, 3)[0]

# %% tags=["paper"]
from crepes import WrapClassifier
from mapie.classification import SplitConformalClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mccprs import MCCPClassifier

X, y = training.X.to_numpy(), training.y
X_new, y_new = testing.X.to_numpy(), testing.y
base = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
base.fit(X[~third], y[~third])

marginal = SplitConformalClassifier(base, confidence_level=1 - alpha)
marginal.conformalize(X[third], y[third])
mondrian = WrapClassifier(base)
mondrian.calibrate(X[third], y[third], class_cond=True)
mccp = MCCPClassifier(base, random_state=seed).fit(X, y, training.family)

# %% [markdown] tags=["paper"]
# Each gives two booleans for a person: whether "control" stays in the set, and whether "case" does. An *error* is a true
# label left out, and *coverage* is the share of people with exactly one label.

# %% tags=["paper", "worked"]
found = {
    "Marginal (MAPIE)": marginal.predict_set(X_new)[1][:, :, 0],
    "Split Mondrian (crepes)": mondrian.predict_p(X_new, smoothing=False) > alpha,
    "MCCP": mccp.predict_set(X_new, alpha),
}
errors = pd.DataFrame(
    {
        "Error, cases": np.mean(~kept[y_new == 1, 1]),
        "Error, controls": np.mean(~kept[y_new == 0, 0]),
        "Error, overall": np.mean(~np.where(y_new, kept[:, 1], kept[:, 0])),
        "Coverage": np.mean(kept.sum(axis=1) == 1),
    }
    for kept in found.values()
).set_axis(list(found))
errors.style.format("{:.1%}")

# %% tags=["remove-input", "paper"]
page.say(
    "The marginal sets give a single label to {coverage:.0%} of people, with an overall error of {overall:.1%}. Read "
    "the first column before you choose them: they miss {missed:.0%} of the cases, where MCCP misses {own:.1%}.",
    coverage=errors.loc["Marginal (MAPIE)", "Coverage"],
    overall=errors.loc["Marginal (MAPIE)", "Error, overall"],
    missed=errors.loc["Marginal (MAPIE)", "Error, cases"],
    own=errors.loc["MCCP", "Error, cases"],
)

# %% [markdown]
# ### In every population
#
# The package runs that comparison for each outcome and test population, from the first training population and with
# the study's own model in place of the plain logistic regression above, so its numbers differ. It also tries these:
#
# - **LR-SP** (logistic regression with stratification by predicted probability) labels the two ends of the model's score,
#   taking as many people as MCCP does.
# - **Raw-score tails** do the same with one polygenic score alone, as in {cite:t}`sun2021`. We take the score that
#   ranks best in the training people. A study with no scores has no such row.
# - **MCCP, local** calibrates in the test population. It is a benchmark and not a fair rival, because it uses local
#   outcomes, which keeps its error near alpha by construction.

# %%
sets = page.results("alternative_sets")

# %% tags=["hide-input"]
if page.study.time:
    page.say(
        "*MAPIE, crepes and Venn-Abers are left out wherever people were censored, since they cannot allow for that.*"
    )
# Average only where every method can be shown, so that the rows compare like with like.
complete = sets.groupby(["outcome", "test"]).filter(
    lambda rows: rows[MEASURES].notna().all(axis=None)
)
if complete.empty:
    page.say(
        "*No comparison has enough people to show every method's errors side by side.*"
    )
else:
    means = complete.groupby("method", sort=False)[MEASURES].mean()
    page.table(
        means.reset_index(),
        [
            "method",
            ("Error, cases", "{error_cases:.1%}"),
            ("Error, controls", "{error_controls:.1%}"),
            "coverage",
        ],
        "Each way of making sets, at alpha = {alpha:g}. Averages over the comparisons in which all can be shown, "
        "in {places}. Coverage is the share of people with a single label.",
        alpha=alpha,
        places=complete["test"].unique(),
    )
    if "Marginal (MAPIE)" in means.index:
        missed = means["error_cases"]
        fails = missed["Marginal (MAPIE)"] > max(alpha, missed["MCCP"])
        page.say(
            "**{verdict}** On average MCCP misses {own:.1%} of cases, split Mondrian prediction {split:.1%}, and "
            "marginal prediction {marginal:.1%}.",
            verdict="Those that calibrate each class do better."
            if fails
            else "Here the marginal sets protect them about as well.",
            own=missed["MCCP"],
            split=missed["Split Mondrian (crepes)"],
            marginal=missed["Marginal (MAPIE)"],
        )
page.figure(
    plots.dots(
        sets,
        "error_cases",
        "test",
        hue="method",
        panel="outcome",
        reference=alpha,
        percent=True,
        xlabel="Share of cases missed",
    ),
    "Cases missed by each method. The dashed line is alpha. Bars are exact 95% intervals; for a local error, the "
    "range to expect on new people.",
    alt="Error among cases for each method, outcome and test population, against alpha.",
)
page.table(
    sets,
    ["outcome", "test", "method", "error_cases", "error_controls", "coverage"],
    "Errors and coverage of every method, in every comparison.",
    folded=True,
)
page.report_gaps(sets)

# %% [markdown]
# Where cases are rare, marginal sets label more people by spending nearly all their errors on cases. If prevalence is
# below alpha, they can call everyone a control and keep their promise. The tail rules promise nothing: they match
# MCCP's coverage only because MCCP told them where to cut. And in a new population only the local method has a
# promise, so read the error among controls too.
#
# ## Do probabilities travel any better?
#
# A probability is *calibrated* if, of the people given 10%, about one in ten is a case. Two methods turn a score into
# such a probability. *Platt scaling* fits a logistic curve to held-out scores. *Venn-Abers* fits a step function twice,
# once supposing that the new person is a control and once a case, and gives a pair of probabilities
# {cite:p}`vovk2014`. A wide pair means few calibration people nearby. We merge the pair into one number for scoring.

# %% [markdown] tags=["paper"]
# Platt scaling is a logistic regression with the score as its only predictor. We fit it twice: to the held-out third of
# the training people, and to half of the test population. The other half judges both.

# %% tags=["paper"]
from sklearn.calibration import calibration_curve

local = interleaved_folds(y_new, testing.family, seed, 2)[0]
home_score = base.decision_function(X[third])[:, None]
new_score = base.decision_function(X_new)[:, None]
platt = {
    "Platt, training population": LogisticRegression().fit(home_score, y[third]),
    "Platt, local": LogisticRegression().fit(new_score[local], y_new[local]),
}
tenths = []
for name, curve in platt.items():
    risk = curve.predict_proba(new_score[~local])[:, 1]
    observed, predicted = calibration_curve(
        y_new[~local], risk, n_bins=10, strategy="quantile"
    )
    points = pd.DataFrame({"Predicted": predicted, "Observed": observed})
    tenths.append(points.assign(Method=name))
tenths = pd.concat(tenths, ignore_index=True)

# %% tags=["hide-input", "paper"]
from mccprs.figures.style import GREY, colours

ax = sns.lineplot(
    tenths,
    x="Predicted",
    y="Observed",
    hue="Method",
    marker="o",
    palette=colours(platt),
)
ax.axline((0, 0), slope=1, color=GREY, lw=0.9, ls="--")
ax.set(xlabel="Mean predicted risk", ylabel="Share who are cases")
page.figure(
    ax,
    "Predicted against observed risk of {outcome} in {test}. Each point is a tenth of the people, and a calibrated "
    "probability follows the dashed diagonal.",
    alt="Calibration curves of the probability from the training population and of the local one, against the diagonal.",
    outcome=outcome,
    test=test,
)
predicted = tenths.groupby("Method")["Predicted"].mean()
page.say(
    "Of these people, {observed:.1%} are cases. The curve from {train} predicts {away:.1%} on average, and the local "
    "curve {local:.1%}.",
    observed=y_new[~local].mean(),
    train=train,
    away=predicted["Platt, training population"],
    local=predicted["Platt, local"],
)

# %% [markdown]
# To compare both methods in every population, divide the mean predicted risk by the observed share of cases. The local
# versions are *cross-fitted*: each part of the population gets its probabilities from the other parts.

# %%
probabilities = page.results("alternative_probabilities")
probabilities = probabilities.query("method != 'Class-weighted output'")
probabilities = probabilities.assign(
    ratio=probabilities["mean_risk"] / probabilities["observed"]
).dropna(subset="ratio")

# %% tags=["hide-input"]
if probabilities.empty:
    page.say(
        "**This book cannot say:** there are too few people to compare probabilities."
    )
else:
    page.figure(
        plots.dots(
            probabilities,
            "ratio",
            "comparison",
            hue="method",
            panel="outcome",
            reference=1,
            xlabel="Mean predicted risk / observed share of cases",
        ),
        "Predicted over observed risk. The dashed line is right on average, and 2 overstates risk twofold.",
        alt="Ratios of predicted to observed risk for four kinds of probability, against a line at one.",
    )
    moved = probabilities.query(
        "method == 'Platt, training population' and train != test"
    )
    if moved.empty:
        page.say(
            "**This book cannot say:** it shows no test outside the training population."
        )
    else:
        worst = moved.loc[(moved["ratio"] - 1).abs().idxmax()]
        page.say(
            "**{verdict}** Calibrated in the training population, Platt's risk is furthest out for {outcome} in "
            "{test}, at {ratio:.1f} times the observed share of cases. A probability depends on how common the "
            "outcome is, as well as on the scores, and either can change with the population.",
            verdict="Here they travel well."
            if 0.8 <= worst["ratio"] <= 1.25
            else "No.",
            **worst,
        )
    page.table(
        probabilities.assign(note="no pair"),
        [
            "outcome",
            "test",
            "method",
            ("Mean risk", "{mean_risk:.2g}"),
            ("Observed", "{observed:.2g}"),
            (
                "Brier score (95% interval)",
                "{brier:2} ({brier_low:2} to {brier_high:2})",
            ),
            ("Width of the pair", "{width:.2g}"),
        ],
        "Every probability's accuracy. The Brier score is the mean squared difference between outcome and "
        "probability, so lower is better.",
        folded=True,
    )

# %% [markdown]
# ## Is a probability not simply better?
#
# Often it is. If you must choose between two actions, know what each mistake costs, and have a probability that is
# calibrated for this population, then acting when risk passes a threshold is the best that can be done with the
# score. A set is two fixed thresholds on that same score, so it cannot do better on average.
# [Decision curves](decisions.ipynb) measure the gap.
#
# A set answers a different need.
#
# | Your situation | Prefer |
# |---|---|
# | Known costs, known prevalence, enough local outcomes | A probability |
# | One person wants to know their own chance | A probability |
# | The requirement is "miss at most 5% of cases in every group" | A set, calibrated in each group. The bound holds on average. |
# | Prevalence is unknown or changing, or the sample is case-control | A set, which does not use prevalence |
# | A third action exists, such as a further test | Either: `uncertain`, or two thresholds on risk |
#
# You need not choose in advance: `predict_table` gives both.
#
# ## Recap
#
# - For a rare outcome, calibrate by class. A promise about everyone can be kept while many cases are missed.
# - Neither a set nor a probability can be trusted in a new population without local outcomes.
# - Use the set to bound how many cases are missed, and the probability to weigh up one person.
#
# ## Limits
#
# The split methods use one random split, and so vary more than MCCP. Probabilities here are on the sample's scale,
# and a ratio near 1 after local fitting is expected by construction. The Venn-Abers guarantee is about the pair; the
# merged number leans towards one half when cases are few.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# Prevalence triples, but cases and controls each look as before. Which needs new calibration: the set or the risk?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# The risk. Mondrian p-values compare a person with one class at a time, so they are unchanged and still valid. The
# odds of disease have risen for everyone, so the intercept must move.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Store in `marginal_worst` the highest error among cases for MAPIE's sets, in any row of `sets`.
# :::

# %% hint="The method is named \"Marginal (MAPIE)\". Take the maximum of error_cases." tags=["solution", "hide-cell"]
marginal_worst = float(
    sets.loc[sets["method"] == "Marginal (MAPIE)", "error_cases"].max()
)
marginal_worst
