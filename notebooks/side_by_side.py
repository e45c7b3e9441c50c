# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Side by side with the paper
#
# Our people are simulated, and the simulator was set with the paper's figures in view. So agreement here shows
# that a simple mechanism *can* produce those figures. It is not a replication.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Find our counterpart of each figure and table in {cite:t}`kodji2026`.
# - Compare published values with ours, over many seeds.
# - See every assumption that we had to make.
# :::

# %% tags=["parameters", "hide-input"]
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
n_seeds = 12

# %% tags=["hide-input"]
from mccprs.book.page import Page
from mccprs.cohorts.simulator import Simulator
from mccprs.evaluation.analysis import stack
from mccprs.experiments.paper import published_values, running_costs
from mccprs.experiments.sweeps import over_seeds
from mccprs.figures import plots, results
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
    data="Simulated data, beside published values",
)
seed = page.study.seed
analysis = page.analysis
keys = ["train", "test", "outcome"]

# %% [markdown]
# ## Where to find each result
#
# | In the paper | Here |
# |---|---|
# | Table 1 | [Characteristics](cohorts.ipynb#characteristics) |
# | S1 Table | [Two definitions of low eGFR](cohorts.ipynb#two-definitions-of-low-egfr) |
# | S1 Fig | [Sixteen algorithms](benchmark.ipynb#the-comparison) |
# | Fig 1, Table 2, S2 Table | [Trained on ADVANCE](advance_trained.ipynb#two-ways-to-score), tested in WB |
# | Fig 2, Table 3, S3-S5 Tables | SA and AFR, [trained on ADVANCE](advance_trained.ipynb#two-ways-to-score) and [on WB](wb_trained.ipynb#the-same-analysis-another-training-population) |
# | S2-S6 Figs | PPV, NPV and recall, [trained on ADVANCE](advance_trained.ipynb#ppv-npv-and-recall) and [on WB](wb_trained.ipynb#ppv-npv-and-recall) |
# | Fig 3 | [With and without the race coefficient](wb_trained.ipynb#with-and-without-the-race-coefficient) |
# | S6 Table, S7-S12 Figs | [Is the subsample like the whole?](downsampled.ipynb#is-the-subsample-like-the-whole) |
# | Fig 4, Table 4, S7 Table, S13-S15 Figs | [The comparison at equal sizes](downsampled.ipynb#the-comparison-at-equal-sizes) |
# | Fig 5, S16 Fig | [Expected and observed error](calibration.ipynb#expected-and-observed-error) |
# | Figs 6 and 7, S17 Fig | [Miscoverage](calibration.ipynb#miscoverage-at-the-chosen-level) and [Brier score](calibration.ipynb#brier-score) |
# | Figs 8 and 9, S18 Fig | [NRI along the range of coverage](reclassification.ipynb#along-the-range-of-coverage) |
# | S8 Table | [Every NRI](reclassification.ipynb#at-the-chosen-level) |
# | S9 Table | [Time and memory](#time-and-memory) |
#
# We had the paper's text but not its tables, so published values are only those that its prose gives.
#
# ## Does the mechanism give the headline figures?
#
# One seed could agree by luck. Each seed below draws new variants, weights and people, and is analysed at the
# paper's alpha of 0.05.

# %%
runs = over_seeds(
    analysis.study.with_parameters({"alpha": 0.05}), range(seed, seed + n_seeds)
)
measures = [
    "refit_auroc",
    "auroc",
    "coverage",
    "miscoverage",
    "error_cases",
    "error_controls",
]
summary = runs.groupby(keys, sort=False)[measures].agg(["mean", "min", "max"])
summary.columns = [
    name + {"mean": "", "min": "_low", "max": "_high"}[kind]
    for name, kind in summary.columns
]

# %% tags=["hide-input"]
paper = published_values("discrimination")
mccp = paper.query("method == 'MCCP'").set_index(["point", *keys]).sort_index()
ours = (
    summary.join(published_values("miscoverage").set_index(keys))
    .join(mccp.loc["high coverage", "paper_auroc"])
    .join(mccp.loc["lowest evaluable", "paper_coverage"])
    .reset_index()
    .assign(note="not in the text")
)
page.table(
    ours.query("train == 'ADVANCE' and test == 'WB'").dropna(subset="paper_auroc"),
    [
        "outcome",
        ("Paper: refit AUROC", "{paper_auroc:.2f}"),
        "refit_auroc",
        "auroc",
        ("Paper: coverage", "{paper_coverage:.1%}"),
        interval("Coverage", "coverage", ".1%"),
    ],
    "ADVANCE → WB: our mean (lowest to highest) over {n} seeds. Our AUROCs are for the whole sample, and the "
    "paper's for its high-coverage point.",
    n=n_seeds,
)
page.table(
    ours,
    [
        "outcome",
        "comparison",
        ("Paper: overall", "{paper_miscoverage:.1%}"),
        "miscoverage",
        ("Cases", "{error_cases:.1%}"),
        ("Controls", "{error_controls:.1%}"),
    ],
    "Error at alpha = 0.05: our mean (lowest to highest) over {n} seeds. For Low eGFR the paper gives only a range, "
    "6.7% to 11.1%.",
    n=n_seeds,
    folded=False,
)

# %% tags=["remove-input"]
known = ours.dropna(subset="paper_miscoverage")
gaps = known.assign(gap=(known["miscoverage"] - known["paper_miscoverage"]).abs())
if len(gaps):
    page.say(
        "**What it does not match.** Our mean error is within one percentage point of the paper's in {close} of {n} "
        "cells. The widest gap is for {outcome}, {train} → {test}: {miscoverage:.1%} against {paper_miscoverage:.1%}.",
        close=(gaps["gap"] <= 0.01).sum(),
        n=len(gaps),
        **gaps.loc[gaps["gap"].idxmax()],
    )
kidney = ours.query("outcome == 'low_egfr'")["miscoverage"]
if len(kidney):
    page.say(
        "For Low eGFR our means run from {low:.1%} to {high:.1%}, and the paper's from 6.7% to 11.1%.",
        low=kidney.min(),
        high=kidney.max(),
    )
outside = ours.dropna(subset="paper_auroc").query(
    "paper_auroc > refit_auroc_high or paper_auroc < refit_auroc_low"
)
page.say(
    "Published high-coverage AUROCs outside the range of our seeds: {cells}. The paper gives no error by class, so "
    "which class bears the excess is the simulator's doing.",
    cells=[
        f"{row.train} → {row.test} for {analysis.study.labels.get(row.outcome)}"
        for row in outside.itertuples()
    ],
)

# %% [markdown]
# ## Discrimination, point by point
#
# These are for this build's seed and alpha. The paper's AUROCs are refits, so compare them with ours in purple.

# %% tags=["hide-input"]
point_keys = [*keys, "point", "method"]
for topic, small in {"discrimination": False, "downsampled": True}.items():
    scored = analysis.discrimination(downsampled=small)
    for point in ("lowest evaluable", "high coverage"):
        joined = results.beside_refit(scored, point).merge(
            published_values(topic), on=point_keys
        )
        name = f"{'Downsampled' if small else 'Full samples'}, {point} point"
        if not small:
            scorings = {
                "Paper (refit)": "paper_auroc",
                "refit": "refit_auroc",
                "out-of-sample": "auroc",
            }
            page.figure(
                plots.dots(
                    results.longer(
                        joined.query("method == 'MCCP'"),
                        scorings,
                        "source",
                        "value",
                    ),
                    "value",
                    "comparison",
                    hue="source",
                    panel="outcome",
                    reference=0.5,
                    xlabel="AUROC of MCCP",
                ),
                "{name}, with 95% intervals.",
                alt="Published AUROCs beside our refit and out-of-sample values, for each outcome and population.",
                name=name,
            )
        page.table(
            joined.assign(note="not given"),
            [
                "outcome",
                "comparison",
                "method",
                ("Paper: alpha", "{paper_alpha:.3g}"),
                "alpha",
                ("Paper: coverage", "{paper_coverage:.1%}"),
                "coverage",
                interval("Paper: AUROC", "paper_auroc"),
                "refit_auroc",
                "auroc",
            ],
            "{name}.",
            folded=True,
            name=name,
        )

# %% [markdown]
# ## Brier score, NRI and eGFR

# %% tags=["hide-input"]
nominal = analysis.discrimination().query(
    "point == 'nominal' and method == 'LR-SP' and scoring == 'out-of-sample'"
)
page.table(
    nominal.merge(published_values("brier"), on=keys),
    [
        "outcome",
        "comparison",
        ("Paper", "{paper_brier:.3f}"),
        ("Ours", "{brier:.3f}"),
    ],
    "Brier score of LR-SP.",
)
totals = analysis.reclassification().query(
    "point == 'lowest evaluable' and part == 'total' and test == 'WB'"
)
totals = totals[totals["train"] == "ADVANCE"]
refit, own = (
    totals.query("scoring == 'refit'")["nri"],
    totals.query("people == 'either'")["nri"],
)
page.say(
    "In ADVANCE → WB the paper's total NRI runs from 0.015 to 0.020. Ours runs from {a:.3f} to {b:.3f} after the "
    "refit, and from {c:.3f} to {d:.3f} out of sample.",
    a=refit.min(),
    b=refit.max(),
    c=own.min(),
    d=own.max(),
)
drawn = [
    Simulator(number).cohorts().query("population == 'AFR'")
    for number in range(seed, seed + n_seeds)
]
afr = stack(({}, people) for people in drawn)
page.table(
    published_values("egfr").assign(
        mean=[afr["egfr_2009"].mean(), afr["egfr_2021"].mean()],
        share=[afr["low_egfr"].mean(), afr["low_egfr_2021"].mean()],
    ),
    [
        "outcome",
        ("Paper: mean eGFR", "{paper_mean:.1f}"),
        ("Ours", "{mean:.1f}"),
        ("Paper: cases", "{paper_share:.1%}"),
        ("Ours", "{share:.1%}"),
    ],
    "Kidney function in AFR, over {n} seeds.",
    n=n_seeds,
)

# %% [markdown]
# ## Time and memory
#
# The paper reports that MCCP is slower than LR-SP and stays under 200 MB. Below, LR-SP fits one model of its own,
# as it would without MCCP. Memory is the peak that Python traces during the work, without the libraries or the
# data. This is the one table that changes from run to run.

# %% tags=["hide-input"]
cohort, outcome = analysis.cohort, analysis.study.outcomes[0]
costs = stack(
    (
        cell.key,
        running_costs(
            cohort.labelled(cell.train, outcome),
            cell.sample,
            analysis.study.parameters,
        ),
    )
    for cell in analysis.cells
    if cell.outcome == outcome and cell.train != cell.test
)
page.table(
    costs,
    [
        "comparison",
        "method",
        ("Seconds", "{seconds:.3f}"),
        ("Peak memory, MB", "{megabytes:.1f}"),
    ],
    "Fitting and selecting, for {outcome}, on the machine that built this page.",
    data="Simulated data",
    outcome=outcome,
)

# %% [markdown]
# ## Assumptions
#
# We have not seen the authors' code ([doi:10.5281/zenodo.21416613](https://doi.org/10.5281/zenodo.21416613)), which
# would settle most of these.
#
# | Not in the text that we had | Our choice | Why |
# |---|---|---|
# | Number of folds | Five, stratified | The paper gives five for its benchmark, and {cite:t}`sun2021` use five |
# | Combining folds | Mean of the p-values | As Sun et al. do |
# | Tied scores | Counted as at least as strange | Otherwise error exceeds alpha on coarse scores |
# | Class weights | Balanced | Brier scores of 0.21 to 0.28 on rare outcomes suggest it |
# | Penalty | Elastic net, mixing 0.5, fixed at 0.01, standardised predictors | Light, and needs no tuning |
# | LR-SP's model | Mean of MCCP's fold models | The paper says that they share a model |
# | The refit | Unpenalised and unweighted | The paper mentions perfect separation, which a penalty would prevent |
# | Threshold for PPV, NPV and recall | Youden, found again in each resample | The paper names it for the NRI |
# | Lowest evaluable point | First evaluable alpha from the nominal one, in steps of 0.001 | The paper's points lie near or above 0.05 |
# | High-coverage point | Most coverage with alpha up to 0.40 | Fits the reported alphas of 0.35 to 0.40 |
# | People whom one method selects | Left out of the refit NRI | They have only one class |
# | NRI p-value | Two-sided, from the same resamples | Fits the reported 0.004 and 1.00 |
# | Model after downsampling | ADVANCE-trained | WB is among the test populations |
# | Benchmark settings | Near library defaults, without PyCaret | See [its limits](benchmark.ipynb#limits) |
# | Everything about the people but their numbers and age limits | `data_manifest/simulator.yml` | Not public |
#
# ## Recap
#
# A mechanism with drifting scores, weaker tagging and a trial-to-biobank shift gives figures of the paper's size.
# The range over seeds shows how much a single training sample can move them.
#
# ## Limits
#
# The simulator has more free settings than the paper has figures, so other mechanisms would fit as well. For
# evidence that owes nothing to our choices, turn to [real people](real_people.ipynb).
