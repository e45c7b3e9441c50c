# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Reclassification
#
# Equal AUROCs could hide different decisions. The net reclassification improvement (NRI) counts the people whom
# MCCP and LR-SP classify differently, and asks who was right.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compute the NRI with its event and non-event parts.
# - See how it depends on who is counted, and on the refit.
# :::

# %% tags=["parameters", "hide-input", "any-study"]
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

# %% tags=["hide-input"]
from mccprs.book.page import Page
from mccprs.evaluation.nri import nri
from mccprs.evaluation.selection import matched_selections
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
)
alpha = page.study.alpha
analysis = page.analysis

# %% [markdown]
# ## The measure
#
# A person moves *up* if MCCP classes them higher than LR-SP does, and *down* if lower. Up is right for a case and
# down is right for a control:
#
# $$\text{NRI} = \underbrace{P(\uparrow \mid \text{case}) - P(\downarrow \mid \text{case})}_\text{event}
# + \underbrace{P(\downarrow \mid \text{control}) - P(\uparrow \mid \text{control})}_\text{non-event}.$$
#
# Intervals and p-values come from resampling cases and controls, 500 times by default. Half a person is
# added in each direction, so that ten cases of whom none moved do not pass for certainty.
#
# ## Who is counted
#
# The two methods select different people, and {cite:t}`kodji2026` do not say what becomes of someone whom only one
# selects. **For the paper's procedure we count only people whom both select.** Each method's subset is refitted and
# cut at its Youden threshold. A point is left out if either subset has fewer than ten cases or controls, or its
# refit separates the classes perfectly.
#
# Out of sample, the methods cut the same score, so those whom both select almost never move. The real difference
# lies in whom they select. Our headline therefore counts everyone whom **either** selects, with "no call" as a
# class between control and case.

# %%
table = analysis.reclassification()
honest = table.query("scoring == 'out-of-sample' and people == 'either'")
refitted = table.query("scoring == 'refit'")

# %% [markdown]
# ## Along the range of coverage

# %% tags=["hide-input"]
nominal = table.query("point == 'nominal'")
for name, rows in {
    "out of sample, people selected by either": honest,
    "refit, people selected by both": refitted,
}.items():
    for train, curve in rows.query("point == 'curve'").groupby("train", sort=False):
        page.figure(
            plots.curves(
                curve.assign(clear=curve["p_value"] < 0.05),
                "coverage",
                "nri",
                hue="part",
                filled="clear",
                panel=("outcome", "comparison"),
                marks=nominal,
                reference=0,
                percent="x",
                xlabel="Coverage",
                ylabel="NRI of MCCP against LR-SP",
            ),
            "Trained on {train}: {name}. Filled points have p < 0.05, and the dotted line is alpha = {alpha:g}.",
            alt="Event, non-event and total NRI against coverage, for each outcome and population.",
            train=train,
            name=name,
            alpha=alpha,
        )

# %% [markdown]
# When the event and non-event lines mirror each other, MCCP has moved people in one direction whatever their
# outcome. That trades recall against specificity, and the total stays near zero.
#
# ## At the chosen level

# %% tags=["hide-input"]
keys = ["train", "test", "outcome", "part"]
chosen = honest.query("point == 'lowest evaluable'").join(
    refitted.query("point == 'lowest evaluable'")
    .set_index(keys)
    .add_prefix("refit_"),
    on=keys,
)
totals = chosen.query("part == 'total'")
page.say(
    "At the lowest evaluable alpha, the total NRI has p < 0.05 in {own} of {n_own} comparisons out of sample, and in "
    "{refit} of {n_refit} after the refit. Refits left out because they separated the classes: {separated}.",
    own=(totals["p_value"] < 0.05).sum(),
    n_own=totals["nri"].count(),
    refit=(totals["refit_p_value"] < 0.05).sum(),
    n_refit=totals["refit_nri"].count(),
    separated=totals["refit_note"].str.contains("separates").sum(),
)
page.table(
    totals,
    [
        "outcome",
        "comparison",
        "alpha",
        "refit_nri",
        ("p, refit", "{refit_p_value:p}"),
        "own_nri",
        "p_value",
    ],
    "Total NRI at the lowest evaluable alpha, with 95% intervals.",
    folded=False,
)
page.table(
    table.query("point == 'curve'"),
    [
        "outcome",
        "comparison",
        "alpha",
        "scoring",
        ("Selected by", "{people}"),
        "sizes",
        ("Part", "{part}"),
        "nri",
        "p_value",
    ],
    "Every NRI, at each alpha.",
)

# %% [markdown]
# ## Recap
#
# Report both parts of the NRI, and say who was counted. A total near zero can be two large parts that cancel.
#
# ## Limits
#
# The NRI weights cases and controls equally as groups, whatever an error costs;
# [decision curves](decisions.ipynb) put the costs in. The bootstrap holds the refits and thresholds fixed, so the
# refit's p-values are too small. None is corrected for multiple tests.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A new rule calls everyone a case. The old one called half of the cases and half of the controls. What is the NRI?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# The event part is +0.5 and the non-event part −0.5, so the total is zero. Neither rule carries information.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# For `analysis.cells[0]` at alpha = 0.2, count *everyone*, selected or not. Store the event NRI in `event_nri`.
# :::

# %% hint="matched_selections gives both methods' classes. The first row that nri returns is the event part." tags=["solution", "hide-cell"]
cell = analysis.cells[0]
classes = matched_selections(cell.p["published"], cell.score, 0.2)
event_nri = nri(cell.y, classes["MCCP"], classes["LR-SP"])[0]["nri"]
event_nri
