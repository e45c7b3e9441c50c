# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # When there are no local outcomes
#
# [Local calibration](shift.ipynb) holds the error level *alpha* in a new population, but it needs people whose outcomes
# are known. A clinic that has just begun genotyping has only their predictors. Three repairs try to manage with those.
# This chapter finds the kinds of shift that each can mend, and one that none can see. *PCs* are the principal
# components of ancestry, and *MI* is a heart attack.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Recentre or weight a calibration, or adjust its scores for ancestry, without local outcomes.
# - Say which kind of shift defeats each repair.
# - See what even a few local cases add.
# :::

# %% tags=["parameters", "hide-input", "slow", "public-data"]
alpha = 0.05
seed = 0
folds = 5
penalty = 0.01
l1_ratio = 0.5
repeats = 80  # of each simulated scenario
strength = 1.0
kinds = ["none", "means", "variances", "effects", "prevalence", "all"]

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from mccprs import MCCPClassifier
from mccprs.book.page import NHANES, SIMULATED, Page
from mccprs.book.parameters import like
from mccprs.cohorts.simulator import PCS
from mccprs.conformal.ancestry import PCAdjuster
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.planning import cases_needed, plan
from mccprs.conformal.weighted import density_ratio, weighted_p_values
from mccprs.evaluation.repeats import MEASURES, summarise
from mccprs.evaluation.validity import validity_table
from mccprs.experiments.scenarios import draw, run_scenarios
from mccprs.figures import results

page = Page(
    data=SIMULATED,
    alpha=alpha,
    seed=seed,
    folds=folds,
    penalty=penalty,
    l1_ratio=l1_ratio,
    combine="pooled",  # a mean over folds errs under alpha, which would hide a small shift
)
kinds = like([""], kinds)  # plain papermill gives a list as text
ERRORS = ["error_cases", "error_controls"]

# %% [markdown] tags=["slide"]
# ## Three repairs
#
# | Method | What it does | It assumes that |
# |---|---|---|
# | `published` | Nothing: it ranks new scores among the training population | Nothing has changed |
# | `recentred` | Moves the calibration scores to the local mean and spread | Cases and controls moved together, and are as common as before |
# | `weighted` | Counts each calibration person by their resemblance to the locals {cite:p}`tibshirani2019` | The same predictors mean the same risk in both populations |
# | `PC-adjusted` | Standardises each polygenic score given the PCs, drops the PCs, and fits again | The PCs predict the whole shift |

# %% [markdown]
# Try them once. We fit a model of MI on simulated people like the paper's White British group. In the new population
# every polygenic score is lower, and the PCs have moved. The repairs see its predictors, `new.X`. We use its outcomes
# only to judge them. This is one draw, so its errors differ from the means further down.

# %%
rng = np.random.default_rng(seed)
home, _ = draw(seed, "none", strength, 4098, rng)
new, _ = draw(seed, "means", strength, 5000, rng)

base = ElasticNetLogistic(penalty, l1_ratio, random_state=seed)
model = MCCPClassifier(base, folds, random_state=seed).fit(home.X, home.y)

weighted = weighted_p_values(model, new.X, *density_ratio(home.X, new.X))

scores = list(home.X.filter(like="prs_"))
adjust = PCAdjuster(scores, PCS).fit(pd.concat([home.X, new.X])).transform
adjusted = MCCPClassifier(base, folds, random_state=seed).fit(
    adjust(home.X), home.y
)

p_values = {
    "published": model.predict_p(new.X),
    "recentred": model.recentred(new.X).predict_p(new.X),
    "weighted": weighted.p,
    "PC-adjusted": adjusted.predict_p(adjust(new.X)),
}

# %% tags=["hide-input"]
once = pd.concat(
    validity_table(p, new.y, alpha).assign(method=name)
    for name, p in p_values.items()
)
page.table(
    once,
    ["method", *MEASURES],
    "One shifted population, four ways. Coverage is the share with a single label. The 95% intervals are exact.",
)
missed = once.set_index("method")["error_cases"]
page.say(
    "Lower scores make cases look like controls, so the published calibration misses {published:.1%} of them, where we "
    "asked for {alpha:.1%}. Recentring misses {recentred:.1%}, and PC adjustment {PC-adjusted:.1%}. Weighting misses "
    "{weighted:.1%}, but it leans on the few training people who resemble the locals: its {n} cases are worth an "
    "effective sample size of {effective:.0f}. A new person who outweighs them keeps both labels, so look at its coverage.",
    **missed,
    alpha=alpha,
    n=home.y.sum(),
    effective=weighted.effective_size[1],
)

# %% [markdown] tags=["slide"]
# ## Four kinds of shift
#
# A moved mean is only one way for a population to differ. We simulate four, singly and all at once. At strength 1:
#
# - **Means and PCs move.** Every polygenic score falls by half a standard deviation (SD), and two PCs move by two SDs.
# - **Variances change.** The scores' SDs grow by half, and the PCs' double.
# - **Effects weaken.** Every log odds ratio loses 40%.
# - **Prevalence rises.** It triples, while cases and controls each look as before.
#
# Two yardsticks join in. `local` calibrates on 40 local cases and their controls. The `oracle` calibrates on true risks,
# as if local outcomes were unlimited.

# %% [markdown]
# ## Which repair survives which shift?
#
# Each repeat trains a new model, and measures its errors against the true risks of 2,000 further people. PC adjustment
# is tried only where scores or PCs change, since elsewhere it has nothing to adjust.

# %%
runs = run_scenarios(page.study.parameters, kinds, [strength], repeats=repeats)
summary = summarise(runs, ["scenario", "method", "local_cases"])

# %% tags=["hide-input", "slide"]
main = summary.query(
    "(local_cases == 0 and method != 'oracle, refitted') or (method == 'local' and local_cases == 40)"
)
page.figure(
    results.error_and_coverage(main, "scenario", alpha),
    "Each method under each shift. Means over {n} repeats, with Monte Carlo intervals. The dashed line is alpha.",
    alt="Published error is far above alpha under most shifts. Local and oracle hold it in all six.",
    n=repeats,
)
table = main.set_index(["scenario", "method"])
worse = table[ERRORS].max(axis="columns")
highest = worse.groupby("method").max()
page.say(
    "Take each method's worst error, in either class and under any shift. It is {published:.1%} as published, "
    "{recentred:.1%} recentred and {weighted:.1%} weighted. With 40 local cases it is {local:.1%}, and alpha is {alpha:.1%}.",
    **highest,
    alpha=alpha,
)

# %% tags=["remove-input"]
if "all" in kinds:
    page.say(
        "**The repairs can remove much of a large excess.** With all shifts at once, the worse class's error is "
        "{published:.1%} as published, {recentred:.1%} recentred and {PC-adjusted:.1%} PC-adjusted. Weighting gives "
        "{weighted:.1%}, with a single label for {covered:.1%} of people, against the oracle's {possible:.1%}.",
        **worse["All at once"],
        covered=table["coverage"]["All at once", "weighted"],
        possible=table["coverage"]["All at once", "oracle"],
    )
if "prevalence" in kinds:
    page.say(
        "**Recentring can do harm.** When only prevalence rises, the published calibration is right, and its worse "
        "error is {published:.1%}. Recentring mistakes the extra cases for a shift, and makes it {recentred:.1%}.",
        **worse["Prevalence rises"],
    )
if "effects" in kinds:
    page.say(
        "**Nothing without outcomes can see weaker effects**, because the predictors look the same. The worse error is "
        "{published:.1%} as published, {recentred:.1%} recentred and {weighted:.1%} weighted.",
        **worse["Effects weaken"],
    )
if "variances" in kinds:
    page.say(
        "**PC adjustment removes only what the PCs predict.** When the variances change and the two populations "
        "share a centre on the PCs, it leaves an error of {PC-adjusted:.1%}, against {published:.1%} as published.",
        **worse["Variances change"],
    )

# %% [markdown]
# ## Do they work for real people?
#
# In [NHANES](real_people.ipynb) {cite:p}`nhanes`, a model of age, sex and the duration of diabetes goes from the White
# group to four others. There are no polygenic scores or PCs there to adjust.

# %% tags=["hide-input"]
nhanes = page.nhanes()
if nhanes:
    real = nhanes.validity().query("alpha == @alpha and train != test")
    real = real.assign(error=real[ERRORS].max(axis="columns"))
    errors = real.pivot_table("error", ["test", "outcome"], "method")
    rows = pd.DataFrame(
        {
            "highest": errors.max(),
            "lower": errors.lt(errors["published"], axis="index").sum(),
            "harmed": errors.gt(
                errors["published"].clip(lower=alpha), axis="index"
            ).sum(),
            "coverage": real.groupby("method")["coverage"].mean(),
        }
    ).loc[["published", "recentred", "weighted"]]
    page.table(
        rows.reset_index(),
        [
            "method",
            ("Highest error", "{highest:.1%}"),
            ("Times lower than published", "{lower}"),
            ("Times higher, and above alpha", "{harmed}"),
            ("Mean coverage", "{coverage:.1%}"),
        ],
        "The worse class's error, over {n} pairs of a group and an outcome.",
        data=NHANES,
        n=len(errors),
    )
    page.say(
        "Weighting takes the highest error from {highest[published]:.1%} to {highest[weighted]:.1%}. With only three "
        "predictors the groups overlap well, which suits it. Recentring helps in {lower[recentred]} of the {n} pairs "
        "and harms in {harmed[recentred]}: these groups differ in prevalence as well as in age, and it cannot tell the "
        "two apart.",
        **rows.to_dict(),
        n=len(errors),
    )

# %% [markdown]
# ## What would a few local cases add?
#
# A promise that does not depend on the shift. Turn up all four shifts together, and only local calibration stays where it
# was. Then add local cases: its mean error stays at or under alpha, and single calibrations come closer to that mean.

# %% tags=["hide-input", "slide"]
strengths, sizes = (0, 0.5, 1, 1.5), (10, 20, 40, 200)
FOUR = ["published", "recentred", "weighted", "local"]
grid = run_scenarios(
    page.study.parameters,
    ["all"],
    strengths,
    sizes,
    max(2, repeats // 2),
    refit=False,
)
grid = summarise(
    grid.query("method in @FOUR"), ["strength", "method", "local_cases"]
)


def under_shift(shift, n):
    rows = grid[(grid["strength"] == shift) & grid["local_cases"].isin([0, n])]
    rows = rows.set_index("method").loc[FOUR]
    figure, ax = plt.subplots(figsize=(8, 2.8))
    for name, among, offset, marker in zip(
        ERRORS, ("Cases", "Controls"), (-0.15, 0.15), "os", strict=True
    ):
        at, colour = np.arange(4) + offset, page.palette[among]
        ax.hlines(
            at, rows[f"{name}_spread_low"], rows[f"{name}_spread_high"], colour
        )
        ax.plot(rows[name], at, marker, color=colour, label=among)
    ax.axvline(alpha, color="grey", ls="--", label="Alpha")
    top = grid[[f"{name}_spread_high" for name in ERRORS]].max(axis=None)
    ax.set(xlim=(-0.01, 1.05 * top), xlabel="Share whose true label was left out")
    ax.set_yticks(range(4), FOUR)
    ax.invert_yaxis()
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(loc="lower right")
    local = rows.loc["local"]
    if n < cases_needed(alpha):
        repair = f"With only {n} local cases nobody can be called control, so no case is missed and none is ruled out."
    else:
        repair = (
            f"With {n} local cases the long-run mean is {plan(n, alpha)['error'][0]:.1%}. These repeats "
            f"estimate it at {local['error_cases']:.1%} (Monte Carlo interval {max(local['error_cases_low'], 0):.1%} to "
            f"{local['error_cases_high']:.1%})."
        )
    return figure, (
        f"The published method misses {rows['error_cases']['published']:.1%} of cases. {repair} A single label goes "
        f"to {local['coverage']:.0%} of people under local calibration, and to {rows['coverage']['weighted']:.0%} "
        "under weighting."
    )


page.explorer(
    under_shift,
    {
        "Strength of shift": {s: f"{s:g}" for s in strengths},
        "Local cases": {n: str(n) for n in sizes},
    },
    start=[1, 40],
    caption="All four shifts at once. Dots are means over repeats, and lines hold the middle 95% of single repeats.",
    alt="Error among cases and among controls for the published, recentred, weighted and local methods.",
)

# %% [markdown]
# ## Every shift and method
#
# The folded table has the numbers behind the first figure.

# %% tags=["hide-input"]
page.table(
    main,
    [("Shift", "{scenario}"), "method", *MEASURES],
    "Every method under every shift. Means, with Monte Carlo intervals.",
    folded=True,
)

# %% [markdown]
# ## Recap
#
# - Without local outcomes, no method can promise alpha, and you cannot check whether it held.
# - Weighting helps where the populations overlap, and makes few calls where they do not.
# - Recentring mends a moved mean, but like weighting it does harm when the disease is simply more common.
# - Report such calls as unchecked, and collect outcomes: [a few dozen cases](few_cases.ipynb) are enough for a promise
#   on average.
#
# ## Limits
#
# The shifts are ours, and a real one need not resemble any of them. The repeats draw from one pool of 100,000 people for
# each population, and their intervals leave out the small noise of that pool. Weighting learns its weights from the
# predictors and their squares, so it can miss a shift of another shape.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A model calibrated in general practice is taken to a heart clinic in the same town. Scores there are higher on average.
# Should the clinic recentre?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# No. Its scores are probably higher because more of its people are cases, and a calibration by class already allows for
# that. Recentring would raise both cut-offs, and so miss more cases. Only local outcomes can tell the two causes apart.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# `weighted.floor` holds the smallest p-value that each new person could get, for control and for case. Store in
# `never_control` the share of them who could not be called `control` at alpha = 0.05, however low their score.
# :::

# %% hint="A call of control needs the label case to leave the set. Compare column 1 of weighted.floor with 0.05." tags=["solution", "hide-cell"]
never_control = float(np.mean(weighted.floor[:, 1] > 0.05))
page.say(
    "Each of these people is so unlike the training cases as to hold over 5% of the weight alone."
)
never_control
