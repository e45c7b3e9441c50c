# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Your own cohort
#
# You can run this analysis on data that never leave your machine, without writing Python. The commands below were
# run to make this page, on simulated files, so you can follow along before using your own.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Draft and check a study file.
# - Build the book for that study.
# - Save a model and score new people safely.
# - Judge and recalibrate that model at a second site.
# - Study an outcome with follow-up, and judge a published risk.
# :::

# %% tags=["parameters", "hide-input"]
seed = 0

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from mccprs.book.page import SIMULATED, Page
from mccprs.cli.walkthrough import Terminal
from mccprs.cohorts.event_times import follow
from mccprs.cohorts.simulator import Simulator

page = Page(seed=seed, data=SIMULATED)
terminal = Terminal()

# %% [markdown]
# ## Install
#
# [Download and install](../book/about.md#install) the package. In a copy of the source, `make setup` does the same;
# then run `source .venv/bin/activate`. On this page, only `mccprs build` needs the `book` extra.
#
# ## Draft a study
#
# You need one row for each person, with an ID, predictors, and at least one outcome. Text, Excel, Parquet, SAS,
# Stata, PLINK and pgsc_calc [files all work](../book/study-file.md#files), and several can be joined.

# %% tags=["remove-input"]
terminal.run(f"mccprs example --seed {seed}")
terminal.run("mccprs init simulated_cohort.csv")
terminal.show("study.yml")

# %% [markdown]
# The roles are guesses from the column names, so read them. Above all, no predictor may be measured after the outcome
# or be the measurement that defines it, as creatinine is for low eGFR. `pcs` are the principal components (PCs) of
# ancestry. The `context` names the columns along which the error level is held: with age among them, it should hold
# for the young and for the old, and not just overall. [Every key](../book/study-file.md#keys) is in the reference.
#
# ## Check it

# %% tags=["remove-input"]
terminal.run("mccprs check study.yml")

# %% [markdown]
# Look first at the rows dropped, and then at the last column. Alpha is the error level. A population cannot use one
# below its *smallest alpha*: it has too few known cases or controls, so one label would never be ruled out.
# *Cross-fitted* means that each person is scored by a model fitted without them. The line "No risk, PPV or net
# benefit" names any population whose [cases look oversampled](../book/study-file.md#outcomes), so "none" is good
# news.
#
# ## Get the results
#
# `evaluate` writes [tables](../book/commands.md#result-tables) for your own use, with exact counts.

# %% tags=["remove-input"]
terminal.run("mccprs evaluate study.yml --out results -p alpha 0.1")

# %% [markdown]
# `build` renders the chapters that depend on data, with your study's names and one chapter for each training
# population. It takes a few minutes, so this is the one command that this page does not run.
#
# ```console
# $ mccprs build --study study.yml --out my-book
# ```
#
# Open `my-book/html/index.html`. These pages are meant for sharing: they hold no ID, row or path, and
# [small counts are withheld and the rest rounded](../book/commands.md#privacy).
#
# ## Score new people

# %% tags=["remove-input"]
terminal.run("mccprs fit study.yml --outcome mi --out mi.json")
terminal.run("mccprs predict mi.json simulated_new_people.csv --out calls.csv")
calls = pd.read_csv(terminal.folder / "calls.csv")
page.table(
    calls.groupby("call").head(2),
    [
        ("ID", "{id}"),
        ("p, control", "{p_control:.3f}"),
        ("p, case", "{p_case:.3f}"),
        ("Call", "{call}"),
        ("Confidence", "{confidence:.3f}"),
        ("Credibility", "{credibility:.3f}"),
        ("Risk", "{risk:.1%}"),
    ],
    "Some rows of calls.csv.",
)

# %% [markdown]
# A label is ruled out when its p-value is at most alpha. Confidence is one minus the smaller p-value, and credibility
# is the larger. Neither is the chance that the call is right.
#
# Each person is judged against the people with known outcomes in [their own population](shift.ipynb), allowing for
# the study's `context`. So a call means [unusual for their age, sex and ancestry](who_is_missed.ipynb), while `risk`
# is an absolute risk. A young `case` can therefore have a lower risk than an old `control`.
#
# Nobody is dropped. Someone from a population with no calibration, outside the range of its context, or with most
# predictors missing, is called `uncertain`, and the column `note` says why.
#
# The commonest silent mistake is a score on another scale, such as PLINK's average where the model learnt sums.
# Here we divide one score by its number of alleles.

# %%
people = pd.read_csv(terminal.folder / "simulated_new_people.csv")
people["prs_cad"] /= 120
people.to_csv(terminal.folder / "averages.csv", index=False)

# %% tags=["remove-input"]
terminal.run("mccprs predict mi.json averages.csv --out wrong.csv", fails=True)

# %% [markdown]
# ## A second site
#
# Suppose that we send `mi.json`, and nothing else, to another hospital. Its patients are simulated like the ADVANCE
# trial's: a population that the model has never met, with more heart attacks. The hospital has outcomes for 2,500 of
# them, and wants to know whether the model works there.

# %%
simulator, rng = Simulator(seed), np.random.default_rng([seed, 9])
hospital = simulator.draw(simulator.populations["ADVANCE"], 2500, rng)
hospital["sex"] = hospital["sex"].map({1: "M", 0: "F"})
columns = [*people.columns.drop("id"), "mi"]
hospital[columns].round(4).to_csv(
    terminal.folder / "hospital.csv", index_label="id"
)

# %% [markdown]
# It drafts a study of its own, which must have the model's outcome and predictors under the same names. With
# `--model`, `evaluate` then judges the saved model and fits none.

# %% tags=["remove-input"]
terminal.run("mccprs init hospital.csv --out hospital.yml")
terminal.run("mccprs evaluate hospital.yml --model mi.json --out hospital-results")

# %% [markdown]
# The tables have the usual names. In them the method `published` is the model as it arrived. `conditional` is the
# same model calibrated on the hospital's own people, along their age, sex and PCs, with each person left out of the
# calibration that judges them. We read the errors at an alpha of 0.05 from one table, and the mean risks from
# another.

# %%
errors = pd.read_csv(terminal.folder / "hospital-results/validity.csv")
errors = errors.query("alpha == 0.05 and method != 'local'").set_index("method")
risks = pd.read_csv(terminal.folder / "hospital-results/performance.csv").query(
    "variable == 'all'"
)
risks = risks.pivot_table("estimate", "method", "metric")

# %% tags=["hide-input"]
site = errors.join(risks[["observed", "predicted", "auroc"]])
page.table(
    site.rename(
        {"published": "As it arrived", "conditional": "The hospital's own"}
    ).reset_index(),
    [
        ("Calibration", "{method}"),
        "error_cases",
        "error_controls",
        ("Single labels", "{coverage:.1%}"),
        ("Predicted risk", "{predicted:.1%}"),
        ("Observed risk", "{observed:.1%}"),
    ],
    "The saved model at the second site, at an alpha of 0.05. Brackets hold 95% intervals.",
)
page.say(
    "As it arrived, the model gives a single label to {before[coverage]:.0%} of these patients, and predicts a "
    "risk of {before[predicted]:.0%} where {before[observed]:.0%} are cases. With the hospital's own calibration "
    "it labels {after[coverage]:.0%}, predicts {after[predicted]:.0%}, and misses {after[error_cases]:.1%} of cases. "
    "The AUROC as it arrived is {before[auroc]:.2f}, where 0.5 is a coin's, and the lower that is, the fewer people "
    "any valid calibration can label.",
    before=site.loc["published"].to_dict(),
    after=site.loc["conditional"].to_dict(),
)

# %% [markdown]
# Read an error beside the share of single labels. A calibration calls everyone outside its range `uncertain`, and
# that call is never wrong.
#
# `recalibrate` saves a copy with the hospital's calibration added, for use with `predict`. The first site's populations
# get the same calls from the copy as from the original.

# %% tags=["remove-input"]
terminal.run("mccprs recalibrate mi.json hospital.yml --out mi-hospital.json")

# %% [markdown]
# The copy cannot be judged on the people who calibrated it, since it would pass by construction. So `evaluate` stops
# if it recognises their scores, as below. It and `recalibrate` also
# [refuse a predictor that is coded differently](../book/commands.md#another-site).

# %% tags=["remove-input"]
terminal.run(
    "mccprs evaluate hospital.yml --model mi-hospital.json --out again", fails=True
)

# %% [markdown]
# ## An outcome with follow-up
#
# So far everyone was a case or a control. In a real cohort people are followed for different lengths of time. Someone
# who is lost after three years is *censored*: we cannot say whether they had a heart attack within ten. Someone who dies
# of another cause first has a *competing event*, and never will. We simulate both.
#
# We also give each person a ten-year risk from a made-up "published" calculator, for the next section. It is twice
# their true risk.

# %%
followed = simulator.draw(simulator.populations["WB"], 3000, rng)
followed = follow(followed, rng, censored=0.3, competing=True)
followed["published_risk"] = (2 * followed["true_risk_mi"]).clip(upper=1)
columns = ["prs_cad", "sex", "age", "published_risk", "mi", "time", "died"]
followed[columns].round(4).to_csv(
    terminal.folder / "followed.csv", index_label="id"
)

# %% [markdown]
# Three [keys](../book/study-file.md#follow-up) say how to read the follow-up. The outcome becomes a heart attack by the
# *horizon*, here ten years.

# %% tags=["remove-input"]
follow_up = (
    "data: followed.csv\noutcomes: [mi]\ntime: time\ncompeting: died\nhorizon: 10\n"
)
(terminal.folder / "followed.yml").write_text(
    follow_up + "scores: [prs_cad]\ncovariates: [sex, age]\n"
)
terminal.show("followed.yml")
terminal.run("mccprs fit followed.yml --outcome mi --out mi-10.json")

# %% [markdown]
# The censored are left out, and those who stayed are weighted to stand for them. That assumes that being lost says
# nothing about the outcome. A second site must use the same horizon.
#
# ## A published risk
#
# To judge a risk that already exists, name its column under `given_risk`. Nothing is trained, and no other predictor
# is needed. Listing it as a covariate would refit it, and so hide the very fault that we are looking for.

# %% tags=["remove-input"]
(terminal.folder / "published.yml").write_text(
    follow_up + "given_risk: published_risk\n"
)
terminal.show("published.yml")
terminal.run("mccprs evaluate published.yml --out published-results")

# %%
performance = pd.read_csv(terminal.folder / "published-results/performance.csv")
given = performance.query("method == 'published' and variable == 'all'").set_index(
    "metric"
)

# %% tags=["hide-input"]
names = {
    "observed": "Observed ten-year risk",
    "predicted": "Predicted ten-year risk",
    "auroc": "AUROC",
    "calibration_intercept": "Calibration intercept (0 is ideal)",
    "calibration_slope": "Calibration slope (1 is ideal)",
}
page.table(
    given.loc[list(names)].rename(names).reset_index(),
    [
        ("Measure", "{metric}"),
        ("Estimate (95% interval)", "{estimate:.2f} ({low:.2f} to {high:.2f})"),
    ],
    "The published risk, judged as it is.",
)
page.say(
    "The published risk averages {predicted:.0%}, against an observed {observed:.0%}. The truth, which only a "
    "simulation knows for the censored too, is {truth:.0%}. The AUROC of {auroc:.2f} cannot show this fault, "
    "because doubling every risk leaves people in the same order.",
    **given["estimate"],
    truth=followed["true_mi"].mean(),
)

# %% [markdown]
# `mccprs fit` can save this risk with a conformal calibration on top.
#
# ## UK Biobank
#
# Give `init` a raw extract, and a file of your scores. It recognises the extract and
# [derives the paper's cohort](../book/study-file.md#uk-biobank). Add your withdrawal list to the draft, under
# `withdrawn`. The extract here is simulated too.

# %% tags=["remove-input"]
terminal.run("mccprs init simulated_ukb.csv simulated_scores.csv --out ukb.yml")
terminal.run("mccprs check ukb.yml -p outcomes stroke,albuminuria")

# %% [markdown]
# ## Recap
#
# `init`, `check`, then `build` or `evaluate`; `fit`, then `predict`. At a second site, `evaluate --model`, then
# `recalibrate`. Believe no result until `check` shows the people that you expected.
#
# ## Limits
#
# The scale check catches gross differences only. New people's scores must use the same variants and weights, and
# their PCs must be projected on the study's. No check can see that a second site defines the outcome differently. Its
# own calibration holds the error level for people like its own, but cannot make the model rank better. A saved model holds one calibration score for each labelled
# participant, so treat it as derived data under your data agreement. The calls are for research, not for care.
