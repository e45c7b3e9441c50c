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
# :::

# %% tags=["parameters", "hide-input"]
seed = 0

# %% tags=["hide-input"]
import pandas as pd

from mccprs.book.page import SIMULATED, Page
from mccprs.cli.walkthrough import Terminal

page = Page(seed=seed, data=SIMULATED)
terminal = Terminal()

# %% [markdown]
# ## Install
#
# In a copy of the project, `make setup` installs everything into `.venv`; activate it with
# `source .venv/bin/activate`. Elsewhere, run `pip install ".[book]"` on the project's folder. Only `mccprs build`
# needs the `book` extra.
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
# The roles are guesses from the column names, so read them. Above all, no predictor may be measured after the
# outcome or be the measurement that defines it, as creatinine is for low eGFR. The `context` names the columns along which the
# error level is held. [Every key](../book/study-file.md#keys) is in the reference.
#
# ## Check it

# %% tags=["remove-input"]
terminal.run("mccprs check study.yml")

# %% [markdown]
# Look first at the rows dropped, and then at the last column. A population cannot use an alpha below its *smallest
# alpha*: there, one label would never be excluded.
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
# [small counts are masked](../book/commands.md#privacy).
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
# Each person is judged against the labelled people of [their own population](shift.ipynb), allowing for the study's
# `context`. So a call means [unusual for their age, sex and ancestry](who_is_missed.ipynb), while `risk` is an absolute risk.
# Nobody is dropped. Someone from a population with no calibration, outside the range of its context, or with most predictors
# missing, is called `uncertain`, and the column `note` says why.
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
# ## UK Biobank
#
# Give `init` a raw extract, and a file of your scores. It recognises the extract and
# [derives the paper's cohort](../book/study-file.md#uk-biobank). Add your withdrawal list to the draft.

# %% tags=["remove-input"]
terminal.run("mccprs init simulated_ukb.csv simulated_scores.csv --out ukb.yml")
terminal.run("mccprs check ukb.yml -p outcomes stroke,albuminuria")

# %% [markdown]
# ## Recap
#
# `init`, `check`, then `build` or `evaluate`; `fit`, then `predict`. Believe no result until `check` shows the people
# that you expected.
#
# ## Limits
#
# The scale check catches gross differences only. New people's scores must use the same variants and weights, and
# their PCs must be projected on the study's. A saved model holds one calibration score for each labelled
# participant, so treat it as derived data under your data agreement. The calls are for research, not for care.
