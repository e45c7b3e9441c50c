# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Forecasting with incomplete follow-up
#
# Who will have a heart attack in the next ten years? So far everyone has been a known case or a known control. But
# in a real cohort people move away, and the records end before the latest recruits have had their ten years. For
# them the answer is "not yet, when we last looked". We learn what to do about that on simulated people, whose
# hidden outcomes we can check, and then forecast deaths in the US health survey NHANES.
#
# :::{admonition} In this chapter
# :class: goals
# - Make both of the usual mistakes with unfinished follow-up, and repair them with weights.
# - Say what a prediction set still promises, and under which assumption.
# - Judge a forecast for real people at five and at ten years.
# :::

# %% tags=["parameters", "hide-input", "public-data"]
# None keeps the study's own value.
alpha = None
seed = None
censored = 0.5  # the share of simulated people who are lost within ten years
n_repeats = 100
group = "Black"  # the NHANES group whose errors are shown by age

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import seaborn as sns

from mccprs import MCCPClassifier, outcome_at
from mccprs.book.page import NHANES, SIMULATED, Page
from mccprs.book.parameters import choose_comparison
from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.event_times import follow
from mccprs.cohorts.simulator import Simulator
from mccprs.conformal.calibrator import Calibrator
from mccprs.evaluation.analysis import Analysis
from mccprs.figures import plots, results
from mccprs.figures.tables import interval

page = Page("nhanes_mortality", alpha=alpha, seed=seed, data=SIMULATED)
study, alpha, seed = page.study, page.study.alpha, page.study.seed
names = {"train": "White", "test": group, "outcome": "death"}
_, group, _ = choose_comparison(study, names, [])

# %% [markdown]
# ## Three ways for follow-up to end
#
# A forecast needs a date, which is called its *horizon*. Ours is ten years. Each person is followed from the day
# that they enter the study until the first of three things:
#
# 1. **The outcome**, here a heart attack. If it comes by the horizon, they are a case, and if later, a control.
# 2. **A competing event**, which makes the outcome impossible: here, death from something else. They are a control.
# 3. **Censoring**: we lose sight of them. After the horizon that does no harm, and they are a control. Up to it,
#    their class is unknown.
#
# The data are therefore a `time` and an `event`, which is 1, 2 or 0 for these three endings.

# %%
simulator, rng = Simulator(seed), np.random.default_rng(seed)
pool = simulator.draw(simulator.populations["WB"], 30_000, rng)
people = follow(pool, rng, censored, competing=True)
people[["age", "prs_cad", "time", "event"]].head().round(1)

# %% tags=["hide-input", "slide"]
endings = {1: "Heart attack", 2: "Died of something else", 0: "Censored"}
few = people.groupby(["event", people["time"] > 10]).head(2).sort_values("time")
few = few.assign(row=range(len(few)), Ending=few["event"].map(endings))
ax = sns.scatterplot(
    few, x="time", y="row", hue="Ending", style="Ending", s=60, zorder=3,
    hue_order=endings.values(), style_order=endings.values(),
    palette=[page.palette["case"], "black", "grey"], markers=["o", "X", ">"],
)  # fmt: skip
ax.hlines(few["row"], 0, few["time"], color="grey", lw=1)
ax.axvline(10, color="black", ls="--", lw=1)
classes = few["event"].map({0: "unknown", 1: "case", 2: "control"})
ax.set_yticks(few["row"], classes.where(few["time"] <= 10, "control"))
ax.set(xlabel="Years since entry", ylabel="Class at ten years", xlim=(0, None))
ax.grid(axis="y", visible=False)
sns.move_legend(ax, "lower right", title=None)
page.figure(
    ax,
    "A few people's timelines, chosen to show each ending. The dashed line is the horizon.",
    alt="Horizontal lines that end in a heart attack, a death or censoring, before or after ten years.",
)

# %% [markdown]
# ## Two mistakes
#
# A classifier wants a yes or a no for everyone, and there are two easy ways to give it that. We could count the
# censored as controls, or we could drop them. The simulator knows what happened after we lost them (`true_mi`), so
# we can try both on the simplest question: what share have a heart attack within ten years?

# %%
case = (people["event"] == 1) & (people["time"] <= 10)
lost = (people["event"] == 0) & (people["time"] <= 10)
risks = pd.Series(
    {
        "The truth": people["true_mi"].mean(),
        "Censored counted as controls": case.mean(),
        "Censored dropped": case[~lost].mean(),
    }
)
risks.to_frame("Ten-year risk").style.format("{:.1%}")

# %% [markdown]
# The first mistake is too low, because some of the censored went on to be cases. The second is less obvious. A
# case is settled on the day of the heart attack, but a survivor has to stay in view for all ten years. So censoring
# removes more controls than cases, and the risk among those left is too high. A larger study cures neither.
#
# ## Let those who stayed stand for those who left
#
# Suppose that the chance of still being in view after seven years is one half. Then for each heart attack that we
# saw in year seven, there was about one more that we did not see. So we count that person twice. In general a
# person's *weight* is one over the chance of staying in view for as long as it took to settle their class. This is
# *inverse-probability-of-censoring weighting*. `outcome_at` estimates the chance with a Kaplan-Meier curve: the
# product, over the times so far, of the share of those being followed who were not lost then.

# %%
y, weight = outcome_at(people["time"], people["event"], horizon=10)
risks["Weighted"] = np.average(y, weights=weight)
risks.to_frame("Ten-year risk").style.format("{:.1%}")

# %% tags=["remove-input"]
page.say(
    "With {lost:.0%} of people censored, the two mistakes give {low:.1%} and {high:.1%}. Weighting gives "
    "{weighted:.1%}, and the truth is {truth:.1%}. The censored have weight 0. Everyone else's runs from 1, for an "
    "event on the first day, to {most:.1f} for those followed beyond the horizon.",
    lost=lost.mean(),
    most=weight.max(),
    **dict(zip(["truth", "low", "high", "weighted"], risks, strict=True)),
)

# %% [markdown]
# This risk is the *cumulative incidence*: the share who really have the outcome by the horizon. That is why a death
# makes a control, and is not censoring. Nobody should stand in for the later heart attacks of people who have died.
#
# ## Fit and calibrate with weights
#
# The same weights go into fitting and into calibration. We fit on one sample, calibrate on a second, and check on a
# third. Only the check may look at `true_mi`.

# %%
predictors = ["prs_cad", "prs_lipids", "sex", "age", "duration"]
training, local, new = people[:5000], people[5000:10_000], people[10_000:]

y, weight = outcome_at(training["time"], training["event"], horizon=10)
model = MCCPClassifier(random_state=seed)
model.fit(training[predictors], y, sample_weight=weight)

y, weight = outcome_at(local["time"], local["event"], horizon=10)
calibrated = model.recalibrated(local[predictors], y, sample_weight=weight)
forecast = calibrated.predict_table(new[predictors], alpha)
truth = new["true_mi"].map({0: "control", 1: "case"}).rename("truth")
pd.crosstab(truth, forecast["call"], normalize="index").style.format("{:.1%}")

# %% tags=["remove-input"]
errors = ((forecast["call"] != truth) & (forecast["call"] != "uncertain")).groupby(
    truth
)
page.say(
    "We allowed the true label to be left out for a share alpha = {alpha:g} of each class. With this one calibration "
    "sample, that happened to {case:.1%} of cases and {control:.1%} of controls. The mean forecast risk is "
    "{risk:.1%}, and these people's mean true risk is {true:.1%}.",
    alpha=alpha,
    risk=forecast["risk"].mean(),
    true=new["true_risk_mi"].mean(),
    **errors.mean(),
)

# %% [markdown]
# ### How much does a new person weigh?
#
# A conformal p-value ranks a new person among the calibration people of one class, and counts the new person too.
# With weights, the p-value for the label "case" is
#
# $$
# p_\text{case} = \frac{w_\text{new} + \text{weight of the cases who score as low or lower}}
# {w_\text{new} + \text{weight of all the cases}}.
# $$
#
# Here is a snag. The weight $w_\text{new}$ depends on when the new person's event will come, which nobody knows yet.
#
# **The rule.** A new person gets the largest weight of anyone in the calibration sample. With Kaplan-Meier weights
# that is the weight at the horizon, which no event time can exceed. (If all of a class have the same weight, as
# controls do when nothing competes, the new person gets that one.)
#
# **The guarantee.** The cases whom we saw are a tilted sample of all cases, with too many early ones, and the
# weights undo exactly that tilt. {cite:t}`tibshirani2019` show that weighted ranks then keep the mean error at or
# under alpha, if the new person is given their own weight. A larger weight can only raise the p-value, so our rule
# errs on the safe side. The same goes for controls.
#
# **The assumption.** Censoring must say nothing about the outcome or the score, everyone must have some chance of
# being followed to the horizon, and new people must come from the calibration's population. The guarantee is exact
# if the weights are known. Ours are estimated, so it is approximate, as it is in the related method of
# {cite:t}`candes2023` for survival times. We had better check it.
#
# ## When does a censoring model matter?
#
# We repeat the calibration on many censored samples, and also break the assumption: the old are lost faster than
# the young, or slower. Entry date can do the same, if late recruits differ from early ones. The repair is a
# *censoring model*. Give `outcome_at` the columns that loss depends on, and a Cox regression gives each person their
# own chance of staying in view. Censoring then need only be uninformative among people alike in those columns.

# %%
pool["score"] = model.mean_score(pool[predictors])


def one_repeat(loss_per_decade):
    drawn = pool.loc[5000:, ["age", "score", "true_risk_mi"]].sample(
        6000, random_state=rng
    )
    drawn = follow(drawn, rng, censored, True, loss_per_decade)
    local, new = drawn[:3000], drawn[3000:]
    y, plain = outcome_at(local["time"], local["event"], 10)
    _, modelled = outcome_at(local["time"], local["event"], 10, local[["age"]])
    ways = {
        "Censored dropped": np.sign(plain),
        "Kaplan-Meier weights": plain,
        "Censoring model on age": modelled,
    }
    for way, weight in ways.items():
        calibrator = Calibrator.split(local["score"].to_numpy(), y, weight)
        kept = calibrator.p_values(new["score"].to_numpy()[None]) > alpha
        is_case = new["true_mi"].to_numpy() == 1
        yield {
            "way": way,
            "Error, cases": 1 - kept[is_case, 1].mean(),
            "Error, controls": 1 - kept[~is_case, 0].mean(),
            "Single labels": (kept.sum(axis=1) == 1).mean(),
        }


losses = {
    "All ages lost alike": 1,
    "The old lost faster": 2,
    "The young lost faster": 0.5,
}
repeats = pd.DataFrame(
    {"loss": loss, **row}
    for loss, factor in losses.items()
    for _ in range(n_repeats)
    for row in one_repeat(factor)
)

# %% tags=["hide-input", "slide"]
long = repeats.melt(["loss", "way"], var_name="measure")
means = long.groupby(["measure", "loss", "way"], sort=False)["value"].agg(
    ["mean", "sem"]
)
means["mean_low"] = means["mean"] - 1.96 * means["sem"]
means["mean_high"] = means["mean"] + 1.96 * means["sem"]
page.figure(
    plots.dots(
        means.drop(index="Single labels").reset_index(), "mean", "loss", hue="way", panel="measure",
        reference=alpha, percent=True, xlabel="Share whose true label was left out",
    ),
    "Mean error over {n} calibration samples, judged on true outcomes. Bars are 95% Monte Carlo intervals. Where loss "
    "follows age, its rate doubles or halves with each decade.",
    alt="Error among cases and controls for three ways to treat censoring, under three patterns of loss.",
    n=n_repeats,
)  # fmt: skip
value = means["mean"]
worst = value.drop(index="Single labels").groupby(["loss", "way"]).max()
page.say(
    "When all ages are lost alike, the worse class's error is {alike:.1%} with Kaplan-Meier weights. When the old "
    "are lost faster, the calibration sample is too young, and old controls look like cases: the same weights err in "
    "{plain:.1%} of controls, and the censoring model in {modelled:.1%}. When the young are lost faster, those "
    "weights miss {young_plain:.1%} of cases and the model {young_modelled:.1%}. That shows the model's price. If a few "
    "people get very large weights, so does every new person, and labels are rarely ruled out. There, the share with a "
    "single label goes from {single_plain:.0%} to {single_modelled:.0%}.",
    alike=worst["All ages lost alike", "Kaplan-Meier weights"],
    plain=value["Error, controls", "The old lost faster", "Kaplan-Meier weights"],
    modelled=value[
        "Error, controls", "The old lost faster", "Censoring model on age"
    ],
    young_plain=value[
        "Error, cases", "The young lost faster", "Kaplan-Meier weights"
    ],
    young_modelled=value[
        "Error, cases", "The young lost faster", "Censoring model on age"
    ],
    single_plain=value[
        "Single labels", "The young lost faster", "Kaplan-Meier weights"
    ],
    single_modelled=value[
        "Single labels", "The young lost faster", "Censoring model on age"
    ],
)

# %% [markdown]
# So a censoring model matters when loss follows something that also moves the score. Look at the largest weight,
# which `mccprs check` prints, before you rely on one: a shorter horizon brings it down. Dropping the censored harms
# the ranks less than it harms the risk, because each class is ranked on its own and the balance between them plays
# no part. A [study file](../book/study-file.md) asks for all this with `time`, `competing`, `horizon` and `censoring`.
#
# ## Real people: deaths in NHANES
#
# The National Center for Health Statistics (NCHS) has linked NHANES to death records up to the end of 2019
# {cite:p}`nhanes_mortality`. We take the [adults with diabetes](real_people.ipynb) who were interviewed from 2005 to
# 2016 and could be linked. Those who joined after 2009 cannot have had ten years, so many are censored. To protect
# identities, NCHS replaced some people's time or cause of death with a synthetic one. It did not change who died.
#
# The predictors were all known at entry: sex, age, years with diabetes, an earlier stroke or heart attack, HbA1c,
# blood pressure and albumin in the urine. We train on the White group, and estimate weights within each group.

# %%
deaths = study.with_parameters({"outcomes": "death"})
nhanes = page.public_data(  # None if the files cannot be downloaded
    lambda: {
        "5 years": Analysis(load_cohort(deaths, horizon=5)),
        "10 years": page.built_in("nhanes_mortality"),
    }
)
if nhanes:
    cohort, rows = nhanes["10 years"].cohort, []
    for name in cohort.populations:
        own = cohort.follow_up["death"][cohort.population == name]
        y, weight = outcome_at(own["time"], own["event"], horizon=10)
        row = {"population": name, "n": len(y), "deaths": y.sum()}
        row["lost"] = np.sum(weight == 0)
        row["as_controls"] = y.mean()
        row["dropped"] = y[weight > 0].mean()
        row["weighted"] = np.average(y, weights=weight)
        row["heart"] = cohort.labelled(name, "heart_death").share
        rows.append(row)

# %% tags=["hide-input"]
if nhanes:
    groups = pd.DataFrame(rows)
    page.table(
        groups,
        [
            "population",
            ("People", "{n:n}"),
            ("Deaths", "{deaths:n}"),
            ("Censored", "{lost:n}"),
            ("Risk, censored as controls", "{as_controls:.1%}"),
            ("Risk, censored dropped", "{dropped:.1%}"),
            ("Risk, weighted", "{weighted:.1%}"),
            ("Heart deaths, weighted", "{heart:.1%}"),
        ],
        "Death within ten years. The last column is the risk of death from heart disease, with other deaths competing.",
        data=NHANES,
    )
    page.say(
        "Both mistakes are large in real data too. In the {population} group they give {as_controls:.0%} and "
        "{dropped:.0%}, where the weighted risk is {weighted:.0%}.",
        **groups.set_index("population", drop=False).loc[group],
    )

# %% [markdown]
# ### Is the risk right, and does it rank well?
#
# Each horizon has its own cases, weights and model. Every measure is weighted as the risk was {cite:p}`blanche2013`.
# The *AUROC* is now the chance that someone who died by the horizon outscores someone who did not. We compare the
# method `published`, which is calibrated in the White group as the paper would have it, with `local`, which is
# calibrated in each person's own group, without their own outcome.


# %%
def at_both_horizons(table):
    parts = [one.table(table).assign(horizon=name) for name, one in nhanes.items()]
    return pd.concat(parts).query("outcome == 'death'")


if nhanes:
    curves = at_both_horizons("calibration_curves").query("method != 'conditional'")
    measures = at_both_horizons("performance").query(
        "variable == 'all' and model == 'full'"
    )

# %% tags=["hide-input", "slide"]
if nhanes:
    page.figure(
        plots.curves(
            curves, "predicted", "observed", hue="method", panel=["horizon", "test"], diagonal=True,
            percent="xy", xlabel="Forecast risk of death", ylabel="Observed risk, weighted",
        ),
        "Observed against forecast risk, smoothed, with 95% bands. Under the diagonal, the forecast is too high.",
        alt="Calibration curves of the transferred and the local risk, in four groups at five and ten years.",
        data=NHANES,
    )  # fmt: skip
    transferred = measures.query("method == 'published'").set_index(
        ["horizon", "test", "metric"]
    )
    wide = transferred[["estimate", "low", "high"]].unstack()
    wide.columns = [
        metric if end == "estimate" else f"{metric}_{end}" for end, metric in wide
    ]
    wide = wide.reindex(
        transferred.index.droplevel("metric").unique()
    ).reset_index()
    page.table(
        wide,
        [
            ("Horizon", "{horizon}"),
            "test",
            ("Mean forecast", "{predicted:.1%}"),
            interval("Observed", "observed", ".1%"),
            interval("AUROC", "auroc"),
            interval("Brier score", "brier", ".3f"),
        ],
        "The White group's model, used as it is. Brackets hold 95% intervals. The Brier score is the mean squared error of the risk.",
        data=NHANES,
    )
    page.say(
        "The AUROC runs from {least:.2f} to {most:.2f}. The mean forecast lies above the observed risk's interval in "
        "{above} of these {n} rows, and below it in {below}. A model can rank well in a new group and still be wrong "
        "about the level of risk, which is what local calibration mends.",
        least=wide["auroc"].min(),
        most=wide["auroc"].max(),
        above=(wide["predicted"] > wide["observed_high"]).sum() or "none",
        below=(wide["predicted"] < wide["observed_low"]).sum() or "none",
        n=len(wide),
    )

# %% [markdown]
# ### Was the error level held?
#
# Here nobody knows the outcomes of the censored, so the errors are themselves weighted estimates. Since a new person
# counts for the largest weight, it also takes more cases than usual before anyone can be called `control`.

# %%
if nhanes:
    validity = at_both_horizons("validity").query("alpha == @alpha")
    by_age = at_both_horizons("subgroups").query(
        "variable == 'age' and test == @group"
    )


# %% tags=["hide-input"]
def error_figure(table, y, methods):
    among = {"Cases": "error_cases", "Controls": "error_controls"}
    rows = results.longer(
        table[table["method"].isin(methods)], among, "among", "error"
    )
    return plots.dots(
        rows, "error", y, hue="method", panel=["horizon", "among"], reference=alpha,
        percent=True, xlabel="Share whose true label was left out",
    )  # fmt: skip


if nhanes:
    page.figure(
        error_figure(validity, "test", ["published", "local"]),
        "Error by class and horizon. Bars are 95% intervals; for local calibration, the range to expect in new people.",
        alt="Error among those who died and those who survived, in four groups at five and ten years.",
        data=NHANES,
    )
    published = validity.query("method == 'published'")
    too_many = (published["error_cases_low"] > alpha).sum()
    page.say(
        "**{verdict}** Calibrated in the White group, the sets miss {least:.0%} to {most:.0%} of those who died, and the whole "
        "interval lies above alpha in {over} of the {n} comparisons. The intervals are wide, and nothing guarantees "
        "the level in another group. Calibrated locally, they miss at most {local:.1%}. That much is by construction: "
        "only the simulation can check it against the outcomes of the censored.",
        verdict="Not everywhere." if too_many else "No failure is clear.",
        least=published["error_cases"].min(),
        most=published["error_cases"].max(),
        over=too_many or "none",
        n=len(published),
        local=validity.query("method == 'local'")["error_cases"].max(),
    )
    page.report_gaps(validity.query("method == 'local' and horizon == '10 years'"))

# %% [markdown]
# That is an average over all ages, and death depends on age above all. The method `conditional` ranks each score by
# [how unusual it is for the person's age and sex](who_is_missed.ipynb), with the same weights and the same rule for a
# new person. Young people's deaths are few, so read the intervals as well as the errors.

# %% tags=["hide-input"]
if nhanes:
    page.figure(
        error_figure(by_age, "group", ["local", "conditional"]),
        "Error by age at entry in the {group} group. Bars are 95% intervals.",
        alt="Error in four bands of age, with and without calibration along age and sex.",
        data=NHANES,
        group=group,
    )
    ten = by_age.query("horizon == '10 years'").set_index(["method", "group"])
    single = validity.query("horizon == '10 years' and test == @group").set_index(
        "method"
    )
    page.say(
        "At ten years, local calibration misses {young[local]:.0%} of the deaths among people under 55, and errs in "
        "{old[local]:.0%} of survivors aged 75 or more. Along age and sex those figures are {young[conditional]:.0%} "
        "and {old[conditional]:.0%}. Age alone no longer earns a call, so the share with a single label goes from "
        "{single[local]:.0%} to {single[conditional]:.0%}.",
        young=ten["error_cases"].xs("under 55", level="group"),
        old=ten["error_controls"].xs("75 or more", level="group"),
        single=single["coverage"],
    )

# %% [markdown]
# ## Recap
#
# - Counting the censored as controls understates risk, and dropping them overstates it. Weight those who stayed.
# - A competing death makes a control. The risk is then the share who really have the outcome by the horizon.
# - A new person counts for the largest weight. That holds each class's mean error, exactly if the weights are known
#   and approximately if they are estimated.
# - If loss follows age or another predictor, model it. Large weights then cost single labels.
#
# ## Limits
#
# No weight repairs loss that depends on something unmeasured, such as feeling ill, and the data cannot reveal such
# loss. A censoring model's weights are capped at 20, which steadies them but leaves some bias. Nor can a model stand
# in for people who had no chance of reaching the horizon: in NHANES the early recruits speak for the late ones at ten
# years, so we assume that mortality did not change between them. Some of its times and causes are synthetic, its
# smaller groups have few deaths, and we ignore its survey weights. The simulated hazards are constant and assumed.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A study recruited from 2012 to 2018, and its records end in 2020. Nobody dropped out. Can weights give a ten-year
# risk? A five-year one?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# Not a ten-year one. Nobody was followed for more than eight years, so nobody can stand for the last two, and
# `outcome_at` refuses. For five years, those recruited by 2015 stand for the rest. That is sound if early and late
# recruits are alike.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# A third mistake is to treat a competing death as censoring. Make it for the simulated `people`, and store the
# ten-year risk of a heart attack that results in `risk_if_nobody_died`. Is it above or below the truth?
# :::

# %% hint="Replace the event code 2 with 0, call outcome_at, and take np.average of y with its weights." tags=["solution", "hide-cell"]
y, weight = outcome_at(people["time"], people["event"].replace(2, 0), horizon=10)
risk_if_nobody_died = float(np.average(y, weights=weight))
risk_if_nobody_died
