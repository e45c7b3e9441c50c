# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Mondrian and cross-conformal
#
# Two ideas turn [the counting rule](by_hand.ipynb) into Mondrian cross-conformal prediction (MCCP), the method of
# {cite:t}`kodji2026`, which we call *the paper*. *Mondrian* means that each class, cases and controls, is calibrated on
# its own. *Cross-conformal* means that everyone helps both to fit and to calibrate. Other terms are in the
# [glossary](../book/glossary.md).

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - See a rare class fail when both classes share one calibration.
# - Fit `MCCPClassifier` and read its output.
# - Choose between the two ways of combining folds.
# :::

# %% tags=["parameters", "hide-input"]
alpha = 0.05
folds = 5
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from mccprs import MCCPClassifier
from mccprs.book.page import SIMULATED, Page
from mccprs.conformal.planning import cases_needed
from mccprs.conformal.pvalues import split_p_values
from mccprs.conformal.sets import call_table, prediction_sets
from mccprs.evaluation.validity import validity_table
from mccprs.figures import results

page = Page(alpha=alpha, folds=folds, seed=seed, data=SIMULATED)

# %% [markdown]
# ## One calibration for all fails the cases
#
# Here is a small world with three predictors and a rare disease.

# %%
rng = np.random.default_rng(seed)


def draw(n):
    X = rng.normal(size=(n, 3))
    return X, (rng.random(n) < expit(X @ [0.8, 0.5, 0.3] - 3.2)).astype(int)


X, y = draw(8000)
X_new, y_new = draw(40_000)

# %% [markdown]
# Fit on half of the people and calibrate on the rest. *Marginal* conformal prediction ranks a new person among
# all the calibration people, by one minus the probability of the label. Mondrian prediction ranks them within
# the class. When the disease is rare, nearly all calibration people are controls, so the marginal rule can rule out
# "case" for most cases and still err seldom overall. The figure in the next section counts the errors of both.

# %%
base = LogisticRegression().fit(X[:4000], y[:4000])
held_out, held_out_y = base.predict_proba(X[4000:]), y[4000:]

strangeness = np.sort(1 - held_out[np.arange(4000), held_out_y])
marginal = (
    4000 - np.searchsorted(strangeness, 1 - base.predict_proba(X_new)) + 1
) / 4001
mondrian = split_p_values(
    held_out[:, 1], held_out_y, base.predict_proba(X_new)[:, 1]
)

# %% [markdown]
# ## Use everyone: cross-conformal
#
# Splitting spends half the cases on each job, and cases are scarce. Instead, cut the people into $K$ folds. Fit
# a model without each fold, and calibrate it on that fold. In fold $k$, $n_{k,y}$ people have label $y$, and
# $c_{k,y}$ of them are at least as nonconforming as the new person. There are two ways to combine the folds:
#
# $$p_y^\text{mean} = \frac{1}{K}\sum_k \frac{c_{k,y} + 1}{n_{k,y} + 1},$$
#
# $$p_y^\text{pooled} = \frac{1 + \sum_k c_{k,y}}{1 + \sum_k n_{k,y}}.$$
#
# The mean is the rule of {cite:t}`sun2021`, and the chapters on the paper use it. Pooling is Vovk's rule and our
# default. The mean adds one in every fold, which makes it cautious when cases are few.

# %%
model = MCCPClassifier(cv=folds, combine="pooled", random_state=seed).fit(X, y)
averaged = MCCPClassifier(cv=folds, combine="mean", random_state=seed).fit(X, y)

p = {
    "Marginal, split": marginal,
    "Mondrian, split": mondrian,
    "MCCP, pooled": model.predict_p(X_new),
    "MCCP, mean": averaged.predict_p(X_new),
}
errors = pd.concat(
    validity_table(values, y_new, alpha).assign(method=name)
    for name, values in p.items()
)

# %% tags=["hide-input", "slide"]
page.figure(
    results.error_dots(errors, alpha, y="method", panel=()),
    "Error by class, with 95% intervals. The dashed line is alpha.",
    alt="All four methods have an overall error near alpha, but the marginal one misses far more of the cases.",
)
page.say(
    "The marginal sets keep their promise, with {overall:.1%} error overall, while missing {missed:.0%} of cases. "
    'Pooled MCCP misses {pooled:.1%}. To exclude "case" at all at alpha = {alpha:g}, pooling needs {few} '
    "calibration cases and the {folds}-fold mean needs about {many}.",
    overall=errors["miscoverage"].iloc[0],
    missed=errors["error_cases"].iloc[0],
    pooled=errors["error_cases"].iloc[2],
    alpha=alpha,
    folds=folds,
    few=cases_needed(alpha),
    many=cases_needed(alpha, mean_of_folds=folds),
)

# %% [markdown]
# ## What a user sees
#
# The default base model is a logistic regression with an elastic-net penalty, which shrinks weak predictors towards
# zero. Any scikit-learn classifier or pipeline can take its place. The default weights cases and controls equally as
# groups, so its own output overstates the chance of a rare disease. `risk` puts that back on the population's scale.

# %%
table = model.predict_table([[2.5, 1, 0], [0, 0, 0], [-2, -1, 0]], alpha=alpha)

# %% tags=["hide-input"]
page.table(
    table,
    [
        ("p, control", "{p_control:.3f}"),
        ("p, case", "{p_case:.3f}"),
        ("Call", "{call}"),
        ("Confidence", "{confidence:.3f}"),
        ("Credibility", "{credibility:.3f}"),
        ("Risk", "{risk:.1%}"),
    ],
    "People with high, middling and low predictors.",
)

# %% [markdown]
# ## Try it: move alpha
#
# Alpha sets two cut-offs on the score: "case" is ruled out below one, and "control" above the other.
# Tolerating more error buys more single labels, from both ends inwards. Once the two cut-offs cross, people between
# them lose both labels. A small random sample would stray from alpha by luck, so we draw people at evenly spaced ranks
# of each class's scores. They stand for all the new people in miniature.

# %% tags=["hide-input", "slide"]
scores = model.mean_score(X_new)


def evenly_spaced(label, n):
    members = np.flatnonzero(y_new == label)
    ranks = (np.arange(n) + 0.5) / n * len(members)
    return members[scores[members].argsort()][ranks.astype(int)]


shown = np.r_[evenly_spaced(0, 200), evenly_spaced(1, 100)]
truth, shown_p = y_new[shown], p["MCCP, pooled"][shown]
# The golden ratio spreads people evenly, and in the same way in every frame.
height = truth + 0.7 * (np.arange(len(shown)) * 0.618 % 1 - 0.5)
order = ["control", "uncertain", "case", "unpredictable"]


def four_calls(level):
    calls = call_table(shown_p, level)["call"]
    wrong = ~prediction_sets(shown_p, level)[np.arange(len(shown)), truth]
    figure, ax = plt.subplots(figsize=(8, 3.2))
    sns.scatterplot(
        x=scores[shown],
        y=height,
        hue=calls,
        hue_order=order,
        palette=page.palette,
        s=36,
        ax=ax,
    )
    ax.scatter(
        scores[shown][wrong],
        height[wrong],
        s=80,
        facecolors="none",
        edgecolors="#222222",
        label="true label left out",
    )
    ax.set(
        xlabel="Score (higher is more like a case)",
        yticks=[0, 1],
        yticklabels=["Controls", "Cases"],
        ylim=(-0.5, 1.5),
    )
    ax.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, handletextpad=0.1
    )
    counts = ", ".join(f"{(calls == call).sum()} {call}" for call in order)
    return figure, (
        f"{counts}. The true label is left out for {wrong[truth == 1].mean():.1%} of these cases and "
        f"{wrong[truth == 0].mean():.1%} of these controls."
    )


levels = sorted(
    {0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, alpha}
)
page.explorer(
    four_calls,
    {"Alpha": {level: f"{level:g}" for level in levels}},
    start=[alpha],
    caption="200 new controls and 100 new cases at evenly spaced ranks, by true class and call.",
    alt="People along their score, coloured by call, with a ring round each whose true label is left out.",
)

# %% [markdown]
# ## Recap
#
# - Calibrating each class on its own protects the rare one.
# - Cross-conformal prediction uses every person twice, but never to calibrate a model that saw them.
# - Pool the folds unless you are following a method that averages them.
#
# ## Limits
#
# Split calibration is exactly valid. Cross-conformal prediction is only approximately so: a mean of valid
# p-values can err up to twice as often as asked {cite:p}`vovk2019`, and the bound for pooling is about the same.
# That error lies near alpha is observed, not guaranteed. Both need exchangeability within each class.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A colleague scores 40 new cases with each of five fold models, and pools the 200 scores as a calibration set.
# What is wrong?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# The five scores of a person are nearly the same number, so there are still only 40 cases. Pooling claims
# p-values as small as 1/201 when the data support 1/41. Give each person one score, as `recalibrated()` does.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Fit MCCP with the mean rule on only the first 1,000 people, with this chapter's `folds` and `seed`. Store the
# smallest p-value for "case" among `X_new` in `smallest_p`. Can anyone be called `control`?
# :::

# %% hint="predict_p returns the controls' column first. Take the minimum of the second." tags=["solution", "hide-cell"]
small = MCCPClassifier(cv=folds, combine="mean", random_state=seed).fit(
    X[:1000], y[:1000]
)
smallest_p = float(small.predict_p(X_new)[:, 1].min())
page.say("Nobody can be called `control` at an alpha below this value.")
smallest_p
