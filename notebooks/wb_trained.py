# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Trained on WB
#
# [The previous chapter](advance_trained.ipynb) took a model from a trial to a biobank. For the South Asian (SA) and
# African or Caribbean (AFR) groups, that changed two things at once: the kind of study, and the people.
# {cite:t}`kodji2026` therefore trained again, in the biobank's own White British (WB) group. That keeps the study
# the same, and gives the model about four times as many people. Does it rank people better? And does Mondrian
# cross-conformal prediction (MCCP) now keep its error level in the other groups?

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Compare one model's errors in the population that trained it and in another.
# - Set the two training populations side by side.
# - See whether the definition of low kidney function matters.
# :::

# %% tags=["parameters", "hide-input"]
study = "simulated"  # or "nhanes", or the path of a study file
train = "WB"
test = "AFR"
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
from mccprs.figures import plots, results
from mccprs.figures.style import label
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

# %%
import pandas as pd
import seaborn as sns
from sklearn.metrics import roc_auc_score

from mccprs import MCCPClassifier
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.folds import stratified_splits

# %% [markdown]
# ## One model, at home and away
#
# We follow one comparison, which the parameters `train`, `test` and `outcome` choose. Unless you change them, it is
# a model for heart attack (myocardial infarction, MI), trained in WB and used in AFR. The recipe is the previous
# chapter's. The model calls each person a case or a control, or leaves them uncertain, and aims to rule out the true label
# of no more than a share *alpha* of each class.


# %%
def fit_and_predict(training, testing):
    regression = ElasticNetLogistic(
        design.penalty, design.l1_ratio, random_state=seed
    )
    model = MCCPClassifier(
        regression, cv=design.folds, combine=design.combine, random_state=seed
    )
    model.fit(training.X, training.y, groups=training.family)
    table = model.predict_table(testing.X, alpha)
    return table.assign(score=model.mean_score(testing.X), y=testing.y)


# %% [markdown]
# To see what a change of population does, we need to know what happens without one. But a model cannot be tested on
# the people that it was fitted to. So at home we *cross-fit*: each fold of people is judged by a model fitted and
# calibrated on the other folds. This comparison is not in the paper.


# %%
def out_of_sample(source, target):
    training = page.people(outcome).labelled(source, outcome)
    if target != source:
        testing = page.people(outcome).unrelated(target, outcome, to=source)
        return fit_and_predict(training, testing)
    splits = stratified_splits(training.y, design.folds, seed, training.family)
    return pd.concat(
        fit_and_predict(training.take(rest), training.take(fold))
        for rest, fold in splits
    )


# %% [markdown]
# We can now call everyone, at home and away.

# %%
tested = {name: out_of_sample(train, name) for name in dict.fromkeys([train, test])}
people = pd.concat(tested, names=["population"]).reset_index()
people["truth"] = people["y"].map({0: "control", 1: "case"})
shares = pd.crosstab(
    [people["population"], people["truth"]], people["call"], normalize="index"
)
shares.style.format("{:.1%}")

# %% [markdown]
# Each row adds up to 100%. A person is an *error* unless they were given their true label or left `uncertain`.

# %%
right = (people["call"] == people["truth"]) | (people["call"] == "uncertain")
people["error"] = ~right
errors = people.pivot_table("error", "population", "truth", sort=False)
errors.style.format("{:.1%}")

# %% [markdown]
# The cut-offs between the calls are set by the scores of the training people, and travel with the model. If a new
# population's scores sit higher, more of its controls cross the upper cut-off. If they sit lower, more of its cases
# fall under the lower one. The shift is the sum of [each predictor's push](cohorts.ipynb). Pushes that cancel for one
# training population need not cancel for another, so a model that ranks better can still have the worse error.

# %%
grid = sns.displot(
    people, x="score", hue="population", row="truth", kind="kde", common_norm=False,
    palette=page.palette, height=1.9, aspect=3.3, row_order=["control", "case"],
)  # fmt: skip
grid.set_titles("True {row_name}s").set_axis_labels("Model's score", "Density")
page.figure(
    grid,
    "Out-of-sample scores for {outcome}, from training in {train}.",
    alt="Each population's density of scores, in controls and in cases.",
    outcome=outcome,
    train=train,
)

# %% tags=["remove-input"]
page.say(
    "At home in {train}, the error is {case:.1%} among cases and {control:.1%} among controls, against an alpha of "
    "{alpha:.1%}.",
    train=train,
    alpha=alpha,
    **errors.loc[train],
)
if test != train:
    home, away = (tested[name].query("y == 0")["score"] for name in (train, test))
    page.say(
        "In {test} it is {case:.1%} and {control:.1%}. The controls there score {shift:.1f} standard deviations "
        + ("higher" if away.mean() > home.mean() else "lower")
        + " on average than those at home.",
        test=test,
        shift=abs(away.mean() - home.mean()) / home.std(),
        **errors.loc[test],
    )

# %% [markdown]
# ## Which training population is better?
#
# Now hold the test population fixed, and change where the model is trained. AUROC is the chance that a random case
# outscores a random control, where 0.5 is a coin toss. We take it over everyone, so that only the models differ.

# %% tags=["worked"]
by_source = {train: tested[test]}
for source, *target in page.analysis.plan.keys:
    if target == [test, outcome] and source != train:
        by_source[source] = out_of_sample(source, test)

aurocs = pd.Series(
    {
        source: roc_auc_score(rows["y"], rows["score"])
        for source, rows in by_source.items()
    },
    name=f"AUROC in {label(test)}",
)
aurocs.rename_axis("Trained on").round(2)

# %% [markdown]
# A small test population cannot settle a small difference. The package makes the same comparison for every outcome
# and population, with intervals.

# %%
everything = page.results("discrimination")
whole = results.beside_refit(everything, "whole sample")

# %% tags=["hide-input"]
page.report_skipped()
page.figure(
    plots.dots(
        whole,
        "auroc",
        "test",
        hue="train",
        panel="outcome",
        reference=0.5,
        xlabel="AUROC, out of sample",
    ),
    "AUROC in each whole test population. Colour shows where the model was trained. Bars are 95% intervals, and the "
    "dashed line is chance.",
    alt="Out-of-sample AUROC in each test population, for each training population and outcome.",
)
paired = whole.pivot(
    index=["test", "outcome"], columns="train", values="auroc"
).dropna()
if train not in paired or len(paired.columns) < 2 or paired.empty:
    page.say("This study has no second training population to compare with.")
else:
    for rival in paired.columns.drop(train):
        gain = paired[train] - paired[rival]
        page.say(
            "**Training on {better} ranks people better on average, by {gain:.3f} in AUROC.** The mean is {own:.3f} "
            "from {train} and {other:.3f} from {rival}. The largest difference in any one comparison is {most:.3f}.",
            better=train if gain.mean() > 0 else rival,
            gain=abs(gain.mean()),
            own=paired[train].mean(),
            other=paired[rival].mean(),
            train=train,
            rival=rival,
            most=gain.abs().max(),
        )

# %% [markdown]
# ## The same analysis, another training population
#
# The paper's question is whether MCCP selects better than LR-SP, which takes as many people from the two tails of
# the same logistic regression's score. We [select and score](advance_trained.ipynb#two-ways-to-select) as before:
# out of sample, and by the paper's *refit*, a new regression that is fitted to the selected people and scored on
# those same people.

# %%
scored = everything.query("train == @train")

# %% tags=["hide-input"]
page.figure(
    results.coverage_curves(scored, "auroc"),
    "AUROC among the people selected. Solid lines are out of sample, with 95% bands, and dashed lines are the "
    "refit. Larger dots mark a larger alpha. The dotted line is the coverage at alpha = {alpha:g}, and the flat "
    "grey line is chance.",
    alt="AUROC against coverage for MCCP and LR-SP, out of sample and refitted, for each outcome and population.",
    paper="Fig 2",
    alpha=alpha,
)
lowest = results.beside_refit(scored, "lowest evaluable")
lowest = (
    lowest.dropna(subset="auroc")
    .groupby(["test", "outcome"])
    .filter(lambda pair: len(pair) == 2)
)
if len(lowest):
    means = lowest.groupby("method")[["auroc", "refit_auroc"]].mean()
    clear = page.results("method_gaps").query("train == @train and p_value < 0.05")
    ahead, behind = (
        clear.loc[side, "test"]
        for side in (clear["difference"] > 0, clear["difference"] < 0)
    )
    page.say(
        "At the first alpha from {alpha:g} up that leaves both subsets ten cases and ten controls, out-of-sample AUROC averages "
        "{mccp[auroc]:.2f} for MCCP and {tails[auroc]:.2f} for LR-SP, where the refit reports {mccp[refit_auroc]:.2f} "
        "and {tails[refit_auroc]:.2f}. A paired test at p < 0.05, with no correction for multiple tests, favours MCCP in "
        + (
            "{ahead} of the {n} comparisons (in {where})"
            if len(ahead)
            else "no comparison"
        )
        + " and LR-SP in {behind}.",
        alpha=alpha,
        mccp=means.loc["MCCP"],
        tails=means.loc["LR-SP"],
        ahead=len(ahead),
        where=ahead.unique(),
        behind=len(behind) or "none",
        n=len(lowest) // 2,
    )

# %% [markdown]
# Both methods cut one score, so any lead comes from where they cut: MCCP's two tails can be of unequal size, which
# changes the mix of people in its subset. The tables give every value at that *lowest evaluable* alpha, and at the
# *high coverage* point, the alpha up to 0.40 at which MCCP selects the most people.

# %% tags=["hide-input"]
for point in ("lowest evaluable", "high coverage"):
    page.table(
        results.beside_refit(scored, point),
        [
            "outcome",
            "test",
            "method",
            "alpha",
            "coverage",
            "sizes",
            "auroc",
            "refit_auroc",
        ],
        "AUROC at the {point} point. Brackets hold 95% DeLong intervals.",
        folded=True,
        paper="Table 3",
        point=point,
    )

# %% [markdown]
# ## Was the error level held?
#
# Theory speaks only for the cross-fitted comparison, where the test people come from the same pool as the training
# people. Everywhere else the error is just what we observe.

# %%
validity = page.results("validity").query(
    "train == @train and method == 'published' and alpha == @alpha"
)

# %% tags=["hide-input"]
page.figure(
    results.error_dots(validity, alpha),
    "MCCP's error in each class and overall. Bars are 95% intervals, and the dashed line is alpha = {alpha:g}.",
    alt="Error among cases, among controls and overall for each outcome and population, against alpha.",
    alpha=alpha,
)
classes = {"cases": "error_cases", "controls": "error_controls"}
by_class = results.longer(validity, classes, "among", "error")
for at_home, rows in by_class.groupby(by_class["test"] == train, sort=False):
    where = "At home" if at_home else "Away from home"
    over = (rows["error_low"] > alpha).sum()
    if not over and rows["error"].isna().any():
        page.say(
            "**{where}, we cannot say**, because some errors are withheld.",
            where=where,
        )
        continue
    if over:
        answer = (
            "**{where}, not always.** The whole interval lies above alpha for {over} of the {n} errors for a "
            "single class."
        )
    else:
        answer = "**{where}, no error is clearly above alpha.**"
    page.say(
        answer
        + " The highest is {error:.1%}, among {among} for {outcome} in {test}.",
        where=where,
        over=over,
        n=rows["error"].count(),
        **rows.loc[rows["error"].idxmax()],
    )
page.report_gaps(validity)
page.table(
    validity,
    [
        "outcome",
        "test",
        "sizes",
        "coverage",
        "error_cases",
        "error_controls",
        "miscoverage",
    ],
    "Error and coverage at alpha = {alpha:g}. Brackets hold 95% intervals.",
    folded=True,
    alpha=alpha,
)

# %% [markdown]
# ## With and without the race coefficient
#
# Kidney function (eGFR) is estimated from a blood test. The 2009 equation raises the estimate for Black people, and
# the 2021 equation does not, so in AFR [they define different cases](cohorts.ipynb#two-definitions-of-low-egfr).
# Does the choice change what the model can do?

# %%
definitions = ["low_egfr", "low_egfr_2021"]
kidney = everything[
    (everything["test"] == "AFR") & everything["outcome"].isin(definitions)
]

# %% tags=["hide-input"]
if kidney["outcome"].nunique() < 2:
    page.say(
        "This run cannot say: it needs both definitions of low eGFR, tested in AFR."
    )
else:
    page.figure(
        results.coverage_curves(kidney, "auroc"),
        "Low eGFR in AFR under the 2009 and 2021 equations. Lines and points are as in the earlier figure of AUROC.",
        alt="AUROC against coverage for the two definitions of low eGFR and each training population.",
        paper="Fig 3",
    )
    rows = results.beside_refit(kidney, "whole sample").query("train == @train")
    old, new = (rows.set_index("outcome").loc[name] for name in definitions)
    close = old["auroc_low"] < new["auroc"] < old["auroc_high"]
    page.say(
        (
            "**It changes who is a case, but not clearly how well they are ranked.**"
            if close
            else "**It does.**"
        )
        + " AFR has {old[n_cases]:n} cases under the 2009 equation and {new[n_cases]:n} under the 2021 one. Trained on "
        "{train}, out-of-sample AUROC in everyone is {old[auroc]:.2f} (95% interval {old[auroc_low]:.2f} to "
        "{old[auroc_high]:.2f}) and {new[auroc]:.2f} ({new[auroc_low]:.2f} to {new[auroc_high]:.2f}).",
        old=old,
        new=new,
        train=train,
    )

# %% [markdown]
# ## PPV, NPV and recall
#
# Among the people selected, the positive predictive value (PPV) is the share of those called case who are cases.
# The negative predictive value (NPV) is the same for controls, and recall is the share of selected cases who are
# called case.

# %% tags=["hide-input"]
for metric, number in {"ppv": "S3", "npv": "S4", "recall": "S5"}.items():
    page.figure(
        results.coverage_curves(scored, metric),
        "{name} against coverage. Solid lines are out of sample, with 95% bootstrap bands; dashed lines are the refit.",
        alt="{name} against coverage for MCCP and LR-SP, for each outcome and population.",
        folded=True,
        paper=f"{number} and S6 Figs",
        name=results.METRIC_NAMES[metric],
    )
page.table(
    scored[scored["point"].isin(["lowest evaluable", "high coverage"])],
    ["outcome", "test", "method", "scoring", "alpha"]
    + [
        interval(results.METRIC_NAMES[name], name)
        for name in ("ppv", "npv", "recall")
    ],
    "PPV, NPV and recall at the lowest evaluable alpha, and at the alpha that selects the most people. "
    "Brackets hold 95% bootstrap intervals.",
    folded=True,
    paper="S3 to S5 Tables",
)

# %% [markdown]
# ## Recap
#
# - Training within the biobank removes the difference between studies, but not that between its groups.
# - A model can rank a new population well and still miss its error level there. Ranking ignores a shift in
#   everyone's score, and fixed cut-offs do not.
# - Only the cross-fitted comparison has theory behind it.
#
# ## Limits
#
# The two training populations differ in size as well as in kind, so a gain cannot be credited to either alone.
# How far ancestry moves the scores is an assumption of the simulator. AFR has few cases, so only a large effect of
# the eGFR equation could show.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# Scores in a new population are all shifted downwards, with no change in risk. Which class's error rises, and would
# the overall error warn you?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# The cases'. More of them look too low to be cases, and lose their true label. Error among controls falls. Controls
# are the great majority, so the overall error can fall too, and hide the missed cases.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Store in `worst_error` the largest error, among cases or among controls, in any row of `validity`.
# :::

# %% hint="Take the maximum over both error_cases and error_controls." tags=["solution", "hide-cell"]
worst_error = float(validity[["error_cases", "error_controls"]].max().max())
worst_error
