# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Conformal prediction by hand
#
# A risk model gives everyone a number, even people it knows nothing useful about. Conformal prediction adds a
# way to say "I cannot tell", and a promise about how often it is wrong. It takes no more than counting.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compute two conformal p-values with paper and pencil.
# - Turn them into one of four calls.
# - See why the error stays under a level that you choose, and what that promise assumes.
# :::

# %% tags=["parameters", "hide-input"]
alpha = 0.05
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from mccprs.book.page import SIMULATED, Page
from mccprs.conformal.pvalues import split_p_values
from mccprs.conformal.sets import call_table, prediction_sets
from mccprs.evaluation.validity import validity_table
from mccprs.figures import plots, results

page = Page(alpha=alpha, seed=seed, data="Made-up example")

# %% [markdown]
# ## Eighteen people
#
# A *case* is someone with the disease, and a *control* someone without it. Suppose that a model has been fitted
# elsewhere, and gives higher scores to people who look like cases. We score nine controls and nine cases whom it has
# never seen. They are the *calibration set*. Then three new people arrive, whose outcomes we do not know. (The
# [glossary](../book/glossary.md) collects the terms in italics.)

# %%
controls = np.array([-3, -2.5, -2, -1.5, -1, -0.5, 0, 0.5, 1.5])
cases = np.array([-1, 0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5])
new = {"A": -2.0, "B": 0.25, "C": 2.0}

scores = np.concatenate([controls, cases])
y = np.repeat([0, 1], 9)

# %% tags=["hide-input", "slide"]
SCORE_AXIS = "Score (higher is more like a case)"
classes = np.where(y, "Cases", "Controls")
_, ax = plt.subplots(figsize=(8, 2.4))
sns.stripplot(
    x=scores,
    y=classes,
    hue=classes,
    palette=page.palette,
    jitter=False,
    size=10,
    legend=False,
    ax=ax,
)
for name, score in new.items():
    ax.axvline(score, color="#222222", lw=1, ls="--")
    ax.text(score, -0.55, name, ha="center", weight="bold")
ax.set(xlabel=SCORE_AXIS)
page.figure(
    ax,
    "Calibration scores, and three new people.",
    alt="Controls lie mostly left and cases mostly right. A is on the left, B in the overlap, C on the right.",
)

# %% [markdown]
# ## Two questions for each person
#
# *Would A be a strange case?* A case is stranger the lower its score. None of the nine cases scores as low as
# A. Were A a case, A would be the strangest of ten, so the p-value for "case" is 1/10.
#
# *Would A be a strange control?* A control is stranger the higher its score. Seven controls score at least as
# high as A, one of them exactly as high. With A that makes eight of ten, so the p-value for "control" is 8/10.
#
# In symbols, with $d$ the score, *nonconformity* is $a = d$ for the label control and $a = -d$ for case. If
# $n_y$ calibration people have label $y$, and $c_y$ of them are at least as nonconforming as the new person,
#
# $$p_y = \frac{c_y + 1}{n_y + 1}.$$
#
# Work out B and C with a pencil; the answers come at the end of the next section. The whole method is these lines:


# %%
def p_values(score):
    p_control = (np.sum(controls >= score) + 1) / (len(controls) + 1)
    p_case = (np.sum(cases <= score) + 1) / (len(cases) + 1)
    return p_control, p_case


p = np.array([p_values(score) for score in new.values()])

# %% tags=["remove-input", "slide"]
page.say(
    "**A p-value is a rank.** Put the new person among the calibration people of one class. Their p-value is the "
    "share of that group, themselves included, who are at least as strange as they are. A low score is strange for a "
    "case, and a high one for a control. So A gets {case:.1f} for case and {control:.1f} for control.",
    control=p[0, 0],
    case=p[0, 1],
)

# %% [markdown]
# ## The four calls
#
# Choose an error level, $\alpha$ (*alpha*). The labels that a person keeps are their *prediction set*. There are four
# possible sets, and each has a name, its *call*.

# %% tags=["remove-input", "slide"]
meanings = [
    ("case", "Only case", "Too unlike the controls to pass for one"),
    ("control", "Only control", "Too unlike the cases to pass for one"),
    ("uncertain", "Both", "Could be either"),
    ("unpredictable", "Neither", "Unusual for both classes at this level"),
]
page.table(
    pd.DataFrame(meanings, columns=["call", "kept", "meaning"]),
    [("Call", "{call}"), ("Labels kept", "{kept}"), ("In words", "{meaning}")],
    "The four calls. A person keeps a label if its p-value is above alpha.",
    data="Definitions",
)

# %% [markdown]
# Two more numbers do not depend on $\alpha$. *Confidence*, $1 - \min(p)$, says how firmly the less likely label
# is rejected. *Credibility*, $\max(p)$, says how ordinary the person is under the more likely one.

# %%
calls = pd.concat(
    call_table(p, level).assign(person=list(new), alpha=level)
    for level in (0.2, 0.3)
)

# %% tags=["hide-input", "slide"]
page.table(
    calls,
    [
        ("Person", "{person}"),
        "alpha",
        ("p, control", "{p_control:.1f}"),
        ("p, case", "{p_case:.1f}"),
        ("Call", "{call}"),
        ("Confidence", "{confidence:.1f}"),
        ("Credibility", "{credibility:.1f}"),
    ],
    "The same three people at two error levels. B loses both labels at once.",
)

# %% [markdown]
# :::{admonition} "Coverage" here is the share of people with a single label
# :class: important
# We follow {cite:t}`kodji2026`. Most writing on conformal prediction uses the word for one minus the error.
# In this book that error is *miscoverage*, and it is not one minus coverage.
# :::
#
# ## Why it works
#
# Suppose that a new person is a case, and that they and the calibration cases are *exchangeable*: nothing about
# how they came to us makes one order of their scores more likely than another. Then the newcomer is equally
# likely to hold each of the $n + 1$ ranks, so
#
# $$P(p_\text{case} \le \alpha \mid \text{case}) \le \alpha,$$
#
# and likewise for controls {cite:p}`vovk2012`. The model may be poor and the disease rare. The probability is
# over the calibration set too, so any one calibration set errs more or less than that, and with few
# cases much more or less.
#
# Let us check, and then break the assumption: we lower every new score by one unit, as a change of ancestry
# can do to a [polygenic score](clinic.ipynb).

# %%
rng = np.random.default_rng(seed)


def draw(n, shift=0.0):
    is_case = rng.random(n) < 0.1
    return rng.normal(is_case + shift), is_case


calibration = draw(10_000)
checks = []
for name, shift in {"Same population": 0, "Scores shifted down": -1}.items():
    new_scores, new_y = draw(20_000, shift)
    new_p = split_p_values(*calibration, new_scores)
    checks.append(
        validity_table(new_p, new_y, np.union1d(np.arange(41) / 100, alpha)).assign(
            setting=name
        )
    )
checks = pd.concat(checks)

# %% tags=["hide-input", "slide"]
page.figure(
    plots.curves(
        results.longer(checks, results.ERRORS, "among", "error"),
        "alpha",
        "error",
        hue="among",
        panel="setting",
        diagonal=True,
        percent="xy",
        xlabel="Alpha",
        ylabel="Observed error",
    ),
    "Observed error against the level asked for, with 95% intervals. The promise is the grey diagonal.",
    alt="In the same population all errors follow the diagonal. After the shift, error among cases is far above it.",
    data=SIMULATED,
)
same, shifted = checks[checks["alpha"] == alpha].to_dict("records")
page.say(
    "At alpha = {alpha:g}, the sets miss {same:.1%} of cases in the same population and {shifted:.1%} after the "
    "shift. The overall error after the shift is {overall:.1%}, because nine people in ten are controls. That "
    "is why this book always shows each class.",
    alpha=alpha,
    same=same["error_cases"],
    shifted=shifted["error_cases"],
    overall=shifted["miscoverage"],
)

# %% [markdown]
# ## Try it: one person at a time
#
# With thousands of calibration people the dots become histograms, and each p-value is a shaded share. Slide through
# some new people, from the lowest score to the highest.


# %% tags=["hide-input", "slide"]
def one_person(score):
    scores, is_case = calibration
    row = call_table(split_p_values(scores, is_case, [score]), alpha).iloc[0]
    # A bin starts at the person's score, so that no bar is partly shaded.
    edges = score + 0.2 * np.arange(-50, 51)
    figure, axes = plt.subplots(2, sharex=True, figsize=(8, 3.2))
    panels = [
        ("Controls", scores[~is_case], np.greater_equal, row["p_control"]),
        ("Cases", scores[is_case], np.less_equal, row["p_case"]),
    ]
    for ax, (name, own, as_strange, p_value) in zip(axes, panels, strict=True):
        strange = own[as_strange(own, score)]
        for values, colour in ((own, "#dddddd"), (strange, page.palette[name])):
            ax.stairs(
                np.histogram(values, edges)[0], edges, fill=True, color=colour
            )
        ax.axvline(score, color="#222222")
        fraction = f"({len(strange):,} + 1) / ({len(own):,} + 1)"
        ax.set_title(f"p = {fraction} = {p_value:.3f}", loc="right")
        ax.set(ylabel=name, yticks=[], xlim=(scores.min(), scores.max()))
    figure.supxlabel(SCORE_AXIS)
    return figure, (
        f"At alpha = {alpha:g} the call is {row['call']}, with confidence {row['confidence']:.3f} and "
        f"credibility {row['credibility']:.3f}."
    )


people = np.quantile(
    draw(1000)[0], [0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 0.995]
)
page.explorer(
    one_person,
    {
        "Person": {
            score: f"{number} of 10" for number, score in enumerate(people, 1)
        }
    },
    start=[people[5]],
    caption="The line is the person's score. Shaded calibration people are at least as strange for their class.",
    alt="Histograms of control and case scores, shaded above and below one person's score.",
    data=SIMULATED,
)

# %% [markdown]
# ## Recap
#
# - A p-value is a rank among calibration people of one class. Ties count.
# - Labels whose p-value is above alpha stay, which gives four possible calls.
# - Under exchangeability, each class loses its true label at most a share alpha of the time.
#
# ## Limits
#
# The promise is about a class, not a person: alpha is not the chance that a given call is wrong. It also says
# nothing about how many people get a single label. Keeping both labels for everyone is valid, and useless.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# With the nine calibration cases above, who is called `control` at alpha = 0.05? How many cases would change that?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# Nobody. The smallest p-value is 1/(9 + 1), which is above 0.05, so "case" never leaves a set. It takes
# 1/(n + 1) ≤ 0.05, that is, 19 cases.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Give 5,000 calibration people and 5,000 new people scores of pure noise, from
# `np.random.default_rng(seed).normal(size=(2, 5000))`. In both groups let every second person be a case, starting
# with a control. Store the share of new people with a single label in `useless_coverage`. Why is it not zero?
# :::

# %% hint="Use split_p_values, then prediction_sets. A person has a single label when the two columns differ." tags=["solution", "hide-cell"]
noise = np.random.default_rng(seed).normal(size=(2, 5000))
sets = prediction_sets(
    split_p_values(noise[0], np.arange(5000) % 2, noise[1]), alpha
)
useless_coverage = float(np.mean(sets[:, 0] != sets[:, 1]))
page.say(
    "Even with no signal, each label is dropped for a share alpha of people, at opposite ends of the score. "
    "So about twice alpha get a single label."
)
useless_coverage
