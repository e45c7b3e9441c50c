# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Choosing and reporting a score
#
# The [last chapter](percentiles.ipynb) turned genotypes into a polygenic score. Which of several scores should a laboratory
# use, and what may it tell someone in the top tenth? These are the last four steps of a practical guide
# {cite:p}`pragmatic_prs`. They need outcomes, so everyone here is [simulated](cohorts.ipynb). The
# [glossary](../book/glossary.md) has the book's terms.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Choose a score by what it adds, and validate it in other people.
# - Name the reference behind a percentile, and word a report.
# - See why a fair percentile is not yet a promise about error.
# :::

# %% tags=["parameters", "hide-input"]
alpha = 0.05
folds = 5
seed = 0

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import seaborn as sns

from mccprs import MCCPClassifier
from mccprs.book.page import SIMULATED, Page
from mccprs.cohorts.simulator import PCS, Simulator
from mccprs.conformal.risk import RiskCurve
from mccprs.evaluation.validity import validity_table
from mccprs.figures import results
from mccprs.figures.tables import interval
from mccprs.practice.genotypes.metrics import assess_score
from mccprs.practice.genotypes.reporting import (
    equal_risk_cutoff,
    flag_summary,
    percentile,
)

page = Page(alpha=alpha, folds=folds, seed=seed, data=SIMULATED)

# %% [markdown]
# ## The people
#
# We draw people with type 2 diabetes from three populations: White British (WB), South Asian (SA) and African or
# Caribbean (AFR). A case has low eGFR, a blood measure of how well the kidneys filter. Each population gets a
# *tuning* sample to make choices in, a *validation* sample to test them in, and a *reference* sample whose outcomes
# we never use. The table shows the tuning samples.

# %%
simulator, rng = Simulator(seed), np.random.default_rng(seed)
populations = ["WB", "SA", "AFR"]


def sample(name, n):
    people = simulator.draw(simulator.populations[name], n, rng)
    return people.dropna(subset="low_egfr")


tuning, validation, reference = (
    {name: sample(name, n) for name in populations} for n in (20_000, 20_000, 5000)
)
pd.DataFrame(
    {"People": len(people), "Share of cases": people["low_egfr"].mean()}
    for people in tuning.values()
).set_axis(populations).round(3)

# %% [markdown]
# ## 4. Choose the best score
#
# Judge a score by what it adds to what is known already: age, sex and the principal components (PCs) of ancestry.
# `assess_score` fits a logistic regression with and without the score in half of the WB tuning sample, and compares the two in
# the other half. We try four candidates, and keep the one that adds most to liability R², which is explained below.

# %%
covariates = ["age", "sex", *PCS]
halves = tuning["WB"].iloc[::2], tuning["WB"].iloc[1::2]
candidates = pd.DataFrame(
    {"score": name} | assess_score(*halves, "low_egfr", name, covariates, seed=seed)
    for name in ["prs_ckd", "prs_albuminuria", "prs_bp", "prs_t2d"]
).set_index("score")
score = candidates["liability"].idxmax()

# %% tags=["hide-input"]
names = {
    "prs_ckd": "Kidney disease",
    "prs_albuminuria": "Albuminuria",
    "prs_bp": "Blood pressure",
    "prs_t2d": "Type 2 diabetes",
}
measures = [
    interval("Odds ratio per SD", "odds_ratio"),
    ("Nagelkerke R² gain", "{nagelkerke:z.3f}"),
    ("Liability R² gain", "{liability:z.3f}"),
    ("AUROC", "{auroc:.3f}"),
    ("PR-AUC", "{pr_auc:.3f}"),
    ("NRI", "{nri:z.2f}"),
    ("IDI", "{idi:z.3f}"),
]
page.table(
    candidates.rename(index=names).reset_index(),
    [("Score", "{score}"), *measures],
    "Four candidates, with 95% intervals for the odds ratio. Covariates alone have an AUROC of {base:.3f}, and "
    "{prevalence:.0%} of people are cases. We choose the {chosen} score.",
    base=(candidates["auroc"] - candidates["auroc_gain"])[score],
    prevalence=candidates["prevalence"][score],
    chosen=names[score].lower(),
)

# %% [markdown]
# | Measure | What it asks | Take care |
# |---|---|---|
# | Odds ratio per SD | How steeply do the odds rise? | Say whose SD it is. |
# | Nagelkerke R² | How much does the likelihood improve? | It changes with the share of cases. |
# | Liability R² {cite:p}`lee2012` | How much of a hidden normal liability is explained? | It compares across studies, but needs the true prevalence. |
# | AUROC | How often does a case outrank a control? | Age alone can make it high. |
# | PR-AUC | How many of the flagged are cases, over all cut-offs? | Chance gives the share of cases, not 0.5. |
# | NRI, net reclassification improvement | Do cases' risks go up, and controls' down? | A tiny move counts as much as a large one. |
# | IDI, integrated discrimination improvement | How much further apart are their mean risks? | It needs calibrated risks. |
#
# ## 5. Turn scores into percentiles
#
# A percentile is a rank among particular people. They should represent the population that the report is for,
# and the guide asks for more than a thousand. Here are the same AFR people, ranked
# against three references.

# %%
cases = tuning["AFR"].query("low_egfr == 1")
controls = tuning["AFR"].query("low_egfr == 0").head(len(cases))
references = {
    "WB population": reference["WB"],
    "AFR study, half of it cases": pd.concat([cases, controls]),
    "AFR population": reference["AFR"],
}
target = validation["AFR"]
flags = {
    name: percentile(target[score], people[score]) > 90
    for name, people in references.items()
}

# %% tags=["hide-input"]
page.table(
    pd.DataFrame(
        {"reference": name, "n": len(references[name])}
        | flag_summary(target["low_egfr"], flag)
        for name, flag in flags.items()
    ),
    [
        ("Reference", "{reference}"),
        ("Its size", "{n:n}"),
        interval('AFR people in the "top tenth"', "flagged", ".1%"),
    ],
    "One group, three references. The 95% intervals take each cut-off as fixed. The reference's own sampling error comes on top.",
)

# %% [markdown]
# Only a reference drawn from the same population aims at a tenth. Another ancestry can err in either direction. A
# case-control study errs one way: its cases have higher scores and raise the cut-off, so too few people pass it.
#
# ## 6. Validate in other people
#
# The winner of step 4 was chosen partly by luck, so measure it again in people who had no say. We freeze the score,
# fit the model round it in each tuning sample, and test in the validation sample. For WB this is internal
# validation. For SA and AFR it is external.

# %%
validated = pd.DataFrame(
    {"population": name}
    | assess_score(
        tuning[name], validation[name], "low_egfr", score, covariates, seed=seed
    )
    for name in populations
)

# %% tags=["hide-input", "slide"]
page.table(validated, ["population", *measures], "The chosen score in new people.")

# %% tags=["remove-input", "slide"]
kept = validated.set_index("population")["liability"]
page.say(
    "In SA the score keeps {sa:.0%} of the liability R² gain that it has in WB, and in AFR {afr:.0%}. "
    "We built that loss in: the simulated variants tag the causal ones less well there. "
    "Moving or stretching a score cannot bring it back.",
    sa=kept["SA"] / kept["WB"],
    afr=kept["AFR"] / kept["WB"],
)

# %% [markdown]
# ## 7. Write the report
#
# A report turns a percentile into a risk. Here is the share of cases in each tenth of the score, with each population ranked
# against its own reference.

# %%
ranked_people = pd.concat(
    people.assign(
        Population=name, rank=percentile(people[score], reference[name][score])
    )
    for name, people in validation.items()
).reset_index(drop=True)
ranked_people["tenth"] = np.ceil(ranked_people["rank"] / 10).clip(lower=1)

ax = sns.lineplot(
    ranked_people,
    x="tenth",
    y="low_egfr",
    hue="Population",
    style="Population",
    markers=True,
    dashes=False,
    errorbar=("se", 1.96),
    palette=page.palette,
)
ax.set(
    xlabel="Tenth of the score", ylabel="Share with low eGFR", xticks=range(1, 11)
)
page.figure(
    ax,
    "Risk by tenth of the score in the validation samples, with 95% bands.",
    alt="Risk rises with the score in all three populations, and most steeply "
    "in WB.",
)

# %% [markdown]
# If a score is weaker in one population, "high risk" cannot mean both the same percentile and the same rise in risk
# everywhere. A laboratory must choose. We compare the top tenth of each population with cut-offs that aim for one
# *risk ratio*, the risk of those flagged over the risk of the rest. They aim for the ratio that the top tenth has in
# the WB tuning sample. All cut-offs are set before we look at the validation samples.

# %%
top_tenth = {name: reference[name][score].quantile(0.9) for name in populations}
home = tuning["WB"]
ratio = flag_summary(home["low_egfr"], home[score] >= top_tenth["WB"])["ratio"]

same_risk = {}
for name in populations:
    curve = RiskCurve.fit(tuning[name][score], tuning[name]["low_egfr"])
    same_risk[name] = equal_risk_cutoff(curve, reference[name][score], ratio)

report = pd.DataFrame(
    {"rule": rule, "population": name, "note": "too few flagged"}
    | flag_summary(people["low_egfr"], people[score] >= cutoffs[name])
    for rule, cutoffs in {
        "Equal percentile": top_tenth,
        "Equal risk": same_risk,
    }.items()
    for name, people in validation.items()
)

# %% tags=["hide-input"]
page.table(
    report,
    [
        ("Rule", "{rule}"),
        "population",
        ("Flagged", "{flagged:.1%}"),
        ("Their risk", "{risk:.1%}"),
        interval("Risk ratio against the rest", "ratio"),
        ("Cases not flagged", "{missed:.0%}"),
    ],
    "Two rules in the validation samples, with 95% intervals. The equal-risk rule aims for a ratio of {ratio:.2f}.",
    ratio=ratio,
)

# %% tags=["remove-input"]
line = report.set_index(["rule", "population"]).loc["Equal percentile", "AFR"]
page.say(
    "Equal percentiles flag the same share, and on average the flag means less where the score is weak, though the "
    "intervals are too wide to show a small loss. Equal risk aims to "
    "keep the meaning, but may flag so few people that their ratio is hard to check. Under the first rule, a simulated report might read:\n\n"
    "> Your score is in the top tenth of a reference group of African ancestry. About {risk:.0f} in 100 such people "
    "have low kidney function, against {rest:.0f} in 100 of the others. A lower score does not rule it out: "
    "{missed:.0f} in 100 people with the condition are outside the top tenth.",
    risk=100 * line["risk"],
    rest=100 * line["risk"] / line["ratio"],
    missed=100 * line["missed"],
)

# %% [markdown]
# A third option, one percentile with a warning that accuracy varies, leaves the reader to guess by how much. Any
# report also needs a validated assay, words tried out on its readers, and someone to talk to.
#
# ## From percentiles to MCCP
#
# A conformal p-value is a percentile too. [Mondrian cross-conformal prediction](mondrian.ipynb) (MCCP) ranks a person
# twice, among cases and among controls. It promises to rule out the true label for at most a share alpha of each, and so it
# needs the right reference just as step 5 did. We train it in WB and test it in AFR: on the raw
# score, on percentiles within each population, and after calibrating on AFR people with known outcomes.


# %%
def raw(people, name):
    return people[[score]].to_numpy()


def ranked(people, name):
    return percentile(people[[score]], reference[name][score])


p = {}
for method, view in {"Raw score": raw, "Own percentile": ranked}.items():
    model = MCCPClassifier(cv=folds, random_state=seed)
    model.fit(view(home, "WB"), home["low_egfr"].astype(int))
    p[method] = model.predict_p(view(target, "AFR"))

local = model.recalibrated(
    ranked(tuning["AFR"], "AFR"), tuning["AFR"]["low_egfr"].astype(int)
)
p["Calibrated in AFR"] = local.predict_p(ranked(target, "AFR"))

# %% tags=["hide-input", "slide"]
errors = pd.concat(
    validity_table(values, target["low_egfr"], alpha).assign(method=name)
    for name, values in p.items()
)
page.figure(
    results.error_dots(errors, alpha, y="method", panel=()),
    "Error by class in AFR, with 95% intervals that take the calibration as fixed. The dashed line is alpha.",
    alt="With the raw score the two classes' errors need not match alpha, nor with percentiles. "
    "Local calibration puts both near it.",
)

# %% tags=["remove-input", "slide"]
page.say(
    "At alpha = {alpha:g}, the raw score errs for {raw[0]:.1%} of cases and {raw[1]:.1%} of controls. Percentiles "
    "give {own[0]:.1%} and {own[1]:.1%}, and local calibration {local[0]:.1%} and {local[1]:.1%}.",
    alpha=alpha,
    **dict(
        zip(
            ["raw", "own", "local"],
            errors[["error_cases", "error_controls"]].to_numpy(),
            strict=True,
        )
    ),
)

# %% [markdown]
# Percentiles need no outcomes, and they remove the shift. They cannot know that a weaker score leaves more cases near
# the bottom. Only local outcomes can show that, and even with thousands of people a small excess can hide inside the
# interval. [Calibrating on few cases](few_cases.ipynb) asks how few will do for a local calibration.
#
# ## Recap
#
# - Judge a score by what it adds, and measure the winner again in other people.
# - Name the reference behind every percentile.
# - Where a score is weaker, equal percentiles and equal risks are different rules.
# - Percentiles even out who is flagged. They do not even out accuracy or error.
#
# ## Limits
#
# We built the score's loss of accuracy into the simulation, so its size says nothing about real populations. The samples are
# far larger than most, and each population has a reference that matches it exactly. The report gives one risk for a whole
# tenth, and ignores age and sex.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A laboratory adjusts its score until exactly a tenth of every population is in the top tenth. May it print the same risk
# ratio on every report?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# No. Moving and stretching a score leaves each population's order as it was. Where the score ranks people less well, its top
# tenth holds fewer of the cases, and the ratio is smaller. Only outcomes from that population can say by how much.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# A clinic has only the first 100 people of `reference["AFR"]`. Store the share of `target` that it would place above
# the 90th percentile in `small_reference_share`. How far is it from a tenth? One small reference can be lucky, so try
# the next 100 people too.
# :::

# %% hint="Call percentile with head(100) of the reference scores, and average the flags." tags=["solution", "hide-cell"]
clinic = reference["AFR"][score].head(100)
small_reference_share = float((percentile(target[score], clinic) > 90).mean())
small_reference_share
