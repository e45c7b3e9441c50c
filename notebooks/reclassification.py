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
# Two methods can rank people equally well and still make different decisions about them. Mondrian cross-conformal
# prediction (MCCP) calls a person a case or a control when only one label survives at the error level
# [alpha](../book/glossary.md). Its rival, LR-SP (logistic regression with stratification by predicted probability),
# calls as many people, half from each end of the same score. Where the two disagree, which is right more often?

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compute the net reclassification improvement (NRI), with its event and non-event parts.
# - See how it depends on who is counted, and on the refit.
# :::

# %% tags=["parameters", "hide-input", "any-study", "needs-training"]
study = "simulated"  # or "nhanes", or the path of a study file
train = "ADVANCE"
test = "WB"
outcome = "mi"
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
train, test, outcome = page.comparison(train, test, outcome)

# %% [markdown]
# ## The measure
#
# Put the decisions in order: control, no call, case. A person moves *up* if MCCP places them higher than LR-SP does,
# and *down* if lower. Up is right for a case and down is right for a control. The *net reclassification improvement*
# adds the net share of right moves in each class:
#
# $$\text{NRI} = \underbrace{P(\uparrow \mid \text{case}) - P(\downarrow \mid \text{case})}_\text{event}
# + \underbrace{P(\downarrow \mid \text{control}) - P(\uparrow \mid \text{control})}_\text{non-event}.$$
#
# A positive total favours MCCP, and a negative one LR-SP. Like {cite:t}`kodji2026`, we take it only where each method
# selects at least ten cases and ten controls. The *lowest evaluable* alpha is the first, from the chosen one upwards,
# at which they do.

# %% [markdown] tags=["paper"]
# ## Follow the moves in one comparison
#
# The parameters `train`, `test` and `outcome` choose the comparison. By default it uses the
# [simulated cohorts](cohorts.ipynb), and takes a model for heart attack (MI) from the ADVANCE trial to the White
# British (WB) group. A *case* had the outcome (`y` is 1), and a *control* did not.
#
# We fit and predict as in [Trained on ADVANCE](advance_trained.ipynb). If you test in the training population, each
# fold of people is judged by a model fitted without them.

# %% tags=["paper"]
import numpy as np
import pandas as pd
import seaborn as sns

from mccprs import MCCPClassifier
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.folds import stratified_splits
from mccprs.evaluation.nri import nri
from mccprs.evaluation.selection import (
    conformal_selection,
    evaluable,
    operating_points,
    symmetric_tails,
)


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
# We write each method's decision as −1 for control, 0 for no call and +1 for case. The table counts the people with
# each pair of decisions.

# %% tags=["paper"]
p, score = people[["p_control", "p_case"]].to_numpy(), people["score"].to_numpy()
level = operating_points(p, score, testing.y, alpha)["lowest evaluable"]

people["MCCP"] = conformal_selection(p, level)
people["LR-SP"] = symmetric_tails(score, np.count_nonzero(people["MCCP"]))
enough = all(evaluable(testing.y[people[name] != 0]) for name in ("MCCP", "LR-SP"))
pd.crosstab(people["LR-SP"], people["MCCP"])

# %% [markdown] tags=["paper"]
# The methods agree on the diagonal. Everyone above it moves up, and everyone below it moves down. To see where those
# people are, we draw the scores.

# %% tags=["paper"]
people["move"] = np.sign(people["MCCP"] - people["LR-SP"])
moves = people["move"].map({1: "up", 0: "none", -1: "down"}).rename("Move")
ax = sns.histplot(
    x=people["score"], hue=moves, multiple="stack", bins=60, linewidth=0,
    palette={"up": "#882255", "none": "#BBBBBB", "down": "#117733"},
)  # fmt: skip
ax.set(xlabel="Model's score", ylabel="People")
page.figure(
    ax,
    "Who moves when MCCP replaces LR-SP, for {outcome} in {test} at "
    "alpha = {level:g}.",
    alt="A histogram of scores, coloured by the direction in which people move.",
    outcome=outcome,
    test=test,
    level=level,
)

# %% [markdown] tags=["paper"]
# Both methods cut the same score, so they disagree in the strips between their cuts. LR-SP's tails hold
# equal numbers, and MCCP's need not. Whatever MCCP adds to one tail it takes from the other, so the people in both
# strips move the same way.
#
# Were those moves right? We keep the people whom either method selects. The mean of `move` in a class is the share
# moving up minus the share moving down, which is all that the formula needs. The total is taken before rounding.

# %% tags=["paper"]
selected = ((people["MCCP"] != 0) | (people["LR-SP"] != 0)).to_numpy()
either = people[selected]
event = either.query("y == 1")["move"].mean()
non_event = -either.query("y == 0")["move"].mean()
parts = pd.Series(
    {"event": event, "non-event": non_event, "total": event + non_event}, name="NRI"
)
parts.round(2)

# %% tags=["remove-input", "paper"]
if not enough:
    page.say(
        "No alpha up to 0.40 gives each method ten cases and ten controls, so these sums rest on too few people to report."
    )
else:
    page.say(
        "Among these {n:n} people, MCCP moves a net {cases:.0%} of the cases {case_way}, and a net "
        "{controls:.0%} of the controls {control_way}. The total is {total:+.2f}.",
        n=len(either),
        cases=abs(event),
        case_way="up, which is right" if event >= 0 else "down, which is wrong",
        controls=abs(non_event),
        control_way="down, which is right"
        if non_event >= 0
        else "up, which is wrong",
        total=parts["total"],
    )

# %% [markdown] tags=["paper"]
# Could that be chance? The package's `nri` does the same sums, and then resamples cases and controls for a 95%
# interval and a p-value. It adds half a person in each direction, so that ten cases of whom none moved do not pass
# for certainty. With 500 resamples, the smallest p-value that it can give is 0.004.

# %% tags=["paper", "worked"]
resampled = pd.DataFrame()
if enough:
    rows = nri(
        either["y"], either["MCCP"], either["LR-SP"],
        design.n_bootstrap, seed, testing.take(selected).family,
    )  # fmt: skip
    resampled = pd.DataFrame(rows)
page.table(
    resampled,
    [("Part", "{part}"), interval("NRI", "nri"), "p_value"],
    "The NRI for {outcome} in {test}, with 95% intervals.",
    outcome=outcome,
    test=test,
)

# %% [markdown]
# ## Who is counted
#
# The two methods select different people, and the paper does not say what becomes of someone whom only one selects.
# We report two readings.
#
# - **Out of sample** counts everyone whom *either* method selects, and uses each method's own calls. This is our
#   headline. People whom both select would tell us little, because two cuts of one score almost never give a person
#   opposite calls.
# - **Refit** is the paper's procedure. It fits a new logistic regression to each method's selection, and cuts it at
#   the Youden threshold, where the shares of cases and of controls called rightly have the greatest sum. We count
#   the people whom *both* select, so fewer than ten cases may remain. These calls have seen the outcomes, and they
#   compare two refitted models more than they compare the two methods.
#
# ## Does either method classify better?
#
# Here is the total NRI for every outcome and population, each at its own lowest evaluable alpha.

# %%
table = page.results("reclassification")
table = table.query("people == 'either' or scoring == 'refit'")
lowest = table.query("point == 'lowest evaluable'")
totals = lowest.query("part == 'total'")

# %% tags=["hide-input"]
page.report_skipped()
page.figure(
    plots.dots(
        totals,
        "nri",
        "comparison",
        hue="scoring",
        panel="outcome",
        reference=0,
        xlabel="Total NRI: above zero favours MCCP",
    ),
    "Total NRI at the lowest evaluable alpha, with 95% intervals. The dashed line is no difference.",
    alt="Total NRI out of sample and after the refit, for each outcome and population.",
)
for scoring, rows in totals.dropna(subset="nri").groupby("scoring"):
    clear = rows.query("p_value < 0.05")
    reading = "After the refit" if scoring == "refit" else "Out of sample"
    if clear.empty:
        page.say(
            "**{reading}, neither method is clearly better:** no total shown has p < 0.05.",
            reading=reading,
        )
        continue
    page.say(
        "**{reading}, the methods differ at p < 0.05 in {clear} of the {n} shown.** MCCP is ahead in {up} and "
        "LR-SP in {down}. The widest such gap is {nri:+.2f}, for {outcome} in {test} when trained on {train}.",
        reading=reading,
        clear=len(clear),
        n=len(rows),
        up=(clear["nri"] > 0).sum() or "none",
        down=(clear["nri"] < 0).sum() or "none",
        **clear.loc[clear["nri"].abs().idxmax()],
    )
keys = ["train", "test", "outcome"]
refits = totals.query("scoring == 'refit'").set_index(keys).add_prefix("refit_")
page.table(
    totals.query("scoring == 'out-of-sample'").join(refits, on=keys),
    [
        "outcome",
        "comparison",
        "alpha",
        "own_nri",
        ("p, out of sample", "{p_value:p}"),
        "refit_nri",
        ("p, refit", "{refit_p_value:p}"),
    ],
    "Total NRI at the lowest evaluable alpha, with 95% intervals.",
    folded=True,
)

# %% [markdown]
# ## Along the range of coverage
#
# *Coverage* is the share of people selected, which changes with alpha. The next figure follows both parts of the NRI
# along it. Where the event and non-event lines mirror each other, MCCP has moved people in one direction whatever
# their outcome: it finds more cases and raises more false alarms, or the reverse. The total is what is left when the
# two fail to cancel. The paper's version, with the refit, is folded below.

# %% tags=["hide-input"]
curves = table.query("point == 'curve'")
for (scoring, name), rows in curves.groupby(["scoring", "train"]):
    page.figure(
        plots.curves(
            rows.assign(clear=rows["p_value"] < 0.05),
            "coverage",
            "nri",
            hue="part",
            filled="clear",
            panel=("outcome", "comparison"),
            marks=table.query("point == 'nominal'"),
            reference=0,
            percent="x",
            xlabel="Coverage: share of people selected",
            ylabel="NRI of MCCP against LR-SP",
        ),
        "The {scoring} NRI against coverage, trained on {train}. Filled points have p < 0.05, bands are 95% "
        "intervals, and the dotted line is the coverage at alpha = {alpha:g}.",
        alt="Event, non-event and total NRI against coverage, for each outcome and population.",
        paper="Figs 8 and 9, S18 Fig" if scoring == "refit" else None,
        folded=scoring == "refit" or name != train,
        scoring=scoring,
        train=name,
        alpha=alpha,
    )

own = lowest.query("scoring == 'out-of-sample'").dropna(subset="nri")
if len(own):
    sizes = own["nri"].abs().groupby(own["part"]).median()
    page.say(
        "Out of sample at the lowest evaluable alpha, and ignoring signs, the median event part is {event:.2f}, "
        "the median non-event part {non_event:.2f} and the median total {total:.2f}.",
        event=sizes["event"],
        non_event=sizes["non-event"],
        total=sizes["total"],
    )

# %% [markdown]
# The last table gives the parts. `mccprs evaluate` writes them for every alpha, in `reclassification.csv`.

# %% tags=["hide-input"]
keys = ["train", "test", "outcome", "scoring"]
cases = lowest.query("part == 'event'")
controls = lowest.query("part == 'non-event'")
controls = controls.set_index(keys).add_prefix("controls_")
page.table(
    cases.join(controls, on=keys),
    [
        "outcome",
        "comparison",
        "scoring",
        "alpha",
        "sizes",
        interval("Event NRI", "nri"),
        interval("Non-event NRI", "controls_nri"),
    ],
    "Event and non-event NRI at the lowest evaluable alpha, with 95% intervals.",
    paper="S8 Table",
    folded=True,
)

# %% [markdown]
# ## Recap
#
# - MCCP and LR-SP cut the same score in different places, so they trade errors in one class for errors in the other.
# - Report both parts of the NRI. A small total can be two large parts that cancel.
# - Say who was counted, because the same moves give a smaller NRI in a larger group.
#
# ## Limits
#
# The NRI weights cases and controls equally as groups, whatever an error costs;
# [decision curves](decisions.ipynb) put the costs in. It also gives no credit for holding an error level, which is
# what MCCP is for. The resampling holds the refits and their thresholds fixed, so the refit's p-values are too small.
# None is corrected for multiple tests.

# %% [markdown] tags=["paper"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A new rule calls everyone a case. The old one tossed a coin to choose between case and control.
# What is the NRI?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# The event part is +0.5 and the non-event part −0.5, so the total is zero. Neither rule carries information.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Count *everyone* in `people`, selected or not, and store the total NRI in `total_nri`. Before you run it, guess
# which way each part will change.
# :::

# %% hint="Take the mean of the column move among cases, and subtract its mean among controls." tags=["solution", "hide-cell"]
mean_move = people.groupby("y")["move"].mean()
total_nri = float(mean_move[1] - mean_move[0])
total_nri
