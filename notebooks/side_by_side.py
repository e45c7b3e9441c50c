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
# How close do our results come to those of the paper that this book follows? Our people are simulated, and the
# simulator was set with the paper's figures in view. So agreement here shows that a simple mechanism *can* produce
# those figures. It is not a replication.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Find our counterpart of each figure and table in {cite:t}`kodji2026`.
# - Compare published values with ours, over many seeds.
# - See every assumption that we had to make.
# :::

# %% tags=["parameters", "hide-input"]
study = "simulated"  # this chapter uses the simulated study, whichever is given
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
n_seeds = 12

# %% tags=["hide-input"]
import tracemalloc
from timeit import timeit

import pandas as pd

from mccprs import MCCPClassifier
from mccprs.book.page import Page
from mccprs.cohorts.simulator import Simulator
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.evaluation.selection import conformal_selection, symmetric_tails
from mccprs.experiments.paper import published_values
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
    horizon=horizon,
    data="Simulated data, beside published values",
)
analysis = page.simulated
design, seed = analysis.study, analysis.study.seed
keys = ["train", "test", "outcome"]

# %% [markdown]
# ## Where to find each result
#
# | In the paper | Here |
# |---|---|
# | Table 1 | [Characteristics](cohorts.ipynb#characteristics) |
# | S1 Table | [Two definitions of low eGFR](cohorts.ipynb#two-definitions-of-low-egfr) |
# | S1 Fig | [Sixteen algorithms](benchmark.ipynb#the-comparison) |
# | Fig 1, Table 2, S2 Table | [Trained on ADVANCE](advance_trained.ipynb#does-mccp-select-better-than-the-tails), tested in WB |
# | Fig 2, Table 3, S3-S5 Tables | SA and AFR, [trained on ADVANCE](advance_trained.ipynb#does-mccp-select-better-than-the-tails) and [on WB](wb_trained.ipynb#the-same-analysis-another-training-population) |
# | S2-S6 Figs | PPV, NPV and recall, [trained on ADVANCE](advance_trained.ipynb#ppv-npv-and-recall) and [on WB](wb_trained.ipynb#ppv-npv-and-recall) |
# | Fig 3 | [With and without the race coefficient](wb_trained.ipynb#with-and-without-the-race-coefficient) |
# | S6 Table, S7-S12 Figs | [Is the subsample like the whole?](downsampled.ipynb#is-the-subsample-like-the-whole) |
# | Fig 4, Table 4, S7 Table, S13-S15 Figs | [The comparison at equal sizes](downsampled.ipynb#the-comparison-at-equal-sizes) |
# | Fig 5, S16 Fig | [Expected and observed error](calibration.ipynb#expected-and-observed-error) |
# | Figs 6 and 7, S17 Fig | [Error at the chosen level](calibration.ipynb#was-the-chosen-level-held) and [Brier score](calibration.ipynb#brier-score) |
# | Figs 8 and 9, S18 Fig, S8 Table | [NRI along the range of coverage](reclassification.ipynb#along-the-range-of-coverage) |
# | S9 Table | [Time and memory](#time-and-memory) |
#
# We had the paper's text but not its tables, so published values are only those that its prose gives. The paper
# trains on the ADVANCE trial or on White British people (WB), and tests in WB, South Asian (SA) and African or
# Caribbean (AFR) people. The [glossary](../book/glossary.md) explains the measures.
#
# ## Does the mechanism give the headline figures?
#
# One seed could agree by luck. Each seed below draws new variants, weights and people, and is analysed at the
# paper's alpha of 0.05. We keep the mean, the lowest and the highest of each measure.

# %%
seeds = range(seed, seed + n_seeds)
runs = over_seeds(design.with_parameters({"alpha": 0.05}), seeds)
measures = ["refit_auroc", "auroc", "coverage"]
measures += ["miscoverage", "error_cases", "error_controls"]
grouped = runs.groupby(keys, sort=False)[measures]
summary = grouped.mean().join(
    [grouped.min().add_suffix("_min"), grouped.max().add_suffix("_max")]
)

# %% [markdown]
# The paper describes each comparison at two points. At a small alpha few people get a single label, and we compare
# that share, the *coverage*. At a large alpha nearly everyone does, and we compare the AUROC there with ours for
# everyone. The paper's AUROCs are *refits*, from a model fitted to the very people that it is scored on, so ours are
# given both that way and out of sample.


# %% tags=["hide-input"]
def over_runs(header, name, spec):
    mean, low, high = (f"{{{name}{end}:{spec}}}" for end in ("", "_min", "_max"))
    return header, f"{mean} ({low} to {high})"


ours = summary.reset_index().assign(note="not in the text")
paper = published_values("discrimination").query("method == 'MCCP'")
strict = ours.merge(paper.query("paper_alpha == 0.05"), on=keys)
if len(strict):
    page.table(
        strict,
        [
            "outcome",
            "comparison",
            ("Paper", "{paper_coverage:.1%}"),
            over_runs("Ours", "coverage", ".1%"),
        ],
        "Coverage at alpha = 0.05. Ours is the mean (lowest to highest) over {n} seeds.",
        paper="Table 2",
        n=n_seeds,
    )
broad = ours.merge(paper.query("point == 'high coverage'"), on=keys)
page.table(
    broad,
    [
        "outcome",
        "comparison",
        ("Paper: coverage", "{paper_coverage:.1%}"),
        ("Paper: refit", "{paper_auroc:.2f}"),
        over_runs("Ours: refit", "refit_auroc", ".2f"),
        over_runs("Ours: out of sample", "auroc", ".2f"),
    ],
    "AUROC in all or nearly all people. Ours is for everyone, as the mean (lowest to highest) over {n} seeds.",
    paper="Tables 2 and 3",
    folded=False,
    n=n_seeds,
)
inside = broad.eval("refit_auroc_min <= paper_auroc <= refit_auroc_max")
page.say(
    "**The published AUROC lies within the range of our seeds in {inside} of {n} comparisons.** The widest gap "
    "from our mean refit is for {outcome}, {train} → {test}: {paper_auroc:.2f} in the paper and {refit_auroc:.2f} here.",
    inside=inside.sum(),
    n=len(broad),
    **broad.loc[(broad["paper_auroc"] - broad["refit_auroc"]).abs().idxmax()],
)

# %% [markdown]
# Next is the share of people whose true label was left out. The paper gives no error by class, so which class bears
# an excess is the simulator's doing.

# %% tags=["hide-input"]
errors = ours.merge(published_values("miscoverage"), how="left", on=keys)
page.table(
    errors,
    [
        "outcome",
        "comparison",
        ("Paper: overall", "{paper_miscoverage:.1%}"),
        over_runs("Ours: overall", "miscoverage", ".1%"),
        ("Ours: cases", "{error_cases:.1%}"),
        ("Ours: controls", "{error_controls:.1%}"),
    ],
    "Error at alpha = 0.05. Ours is the mean (lowest to highest) over {n} seeds.",
    paper="Figs 6 and 7",
    folded=False,
    n=n_seeds,
)
gaps = (errors["miscoverage"] - errors["paper_miscoverage"]).abs().dropna()
if len(gaps):
    page.say(
        "**Our mean error is within one percentage point of the paper's in {close} of {n} comparisons.** The "
        "widest gap is for {outcome}, {train} → {test}: {paper_miscoverage:.1%} in the paper and {miscoverage:.1%} here.",
        close=(gaps <= 0.01).sum(),
        n=len(gaps),
        **errors.loc[gaps.idxmax()],
    )
kidney = errors.query("outcome == 'low_egfr'")["miscoverage"]
if len(kidney):
    page.say(
        "For low eGFR the paper gives only a range, {paper_miscoverage_lowest:.1%} to "
        "{paper_miscoverage_highest:.1%}. Our means run from {low:.1%} to {high:.1%}.",
        low=kidney.min(),
        high=kidney.max(),
        **published_values("ranges").query("method == 'MCCP'").iloc[0],
    )

# %% [markdown]
# ## Discrimination, point by point
#
# These are for this build's seed and alpha. The *lowest evaluable* point is the first alpha at which both methods
# select ten cases and ten controls, and the *high coverage* point is the alpha up to 0.40 that selects the most.
# *LR-SP* is the paper's rival to Mondrian cross-conformal prediction (MCCP): it takes as many people, half from each
# end of the same score. Compare the paper's values with our refit. Our out-of-sample value is what the trained model
# gives those people.

# %% tags=["hide-input"]
scorings = {
    "Paper (refit)": "paper_auroc",
    "refit": "refit_auroc",
    "out-of-sample": "auroc",
}
points = ["lowest evaluable", "high coverage"]
samples = {"discrimination": "Full samples", "downsampled": "Downsampled"}
joined = {
    (sample, point): results.beside_refit(analysis.table(topic), point).merge(
        published_values(topic), on=[*keys, "point", "method"]
    )
    for topic, sample in samples.items()
    for point in points
}
for point in points:
    mccp = joined["Full samples", point].query("method == 'MCCP'")
    page.figure(
        plots.dots(
            results.longer(mccp, scorings, "source", "value"),
            "value",
            "comparison",
            hue="source",
            panel="outcome",
            reference=0.5,
            xlabel="AUROC of MCCP",
        ),
        "AUROC at the {point} point, with 95% intervals. The dashed line is chance.",
        alt="Published AUROCs beside our refit and out-of-sample values, for each outcome and population.",
        paper="Tables 2 and 3",
        point=point,
    )
    page.say(
        "At the {point} point the paper's AUROC averages {paper_auroc:.2f}, our refit {refit_auroc:.2f}, and our "
        "out-of-sample value {auroc:.2f}.",
        point=point,
        **mccp[list(scorings.values())].dropna().mean(),
    )
for (sample, point), rows in joined.items():
    if rows.empty:
        continue
    page.table(
        rows.assign(note=rows["note"].replace("", "not given")),
        [
            "outcome",
            "comparison",
            "method",
            (
                "Paper: alpha / Paper: coverage",
                "{paper_alpha:.3g} / {paper_coverage:.1%}",
            ),
            ("Alpha / Coverage", "{alpha:.3g} / {coverage:.1%}"),
            interval("Paper: AUROC", "paper_auroc"),
            "refit_auroc",
            "auroc",
        ],
        "{sample} at the {point} point, with 95% intervals.",
        paper="Table 4" if sample == "Downsampled" else "Tables 2 and 3",
        folded=True,
        sample=sample,
        point=point,
    )

# %% [markdown]
# ## Brier score, NRI and eGFR
#
# The Brier score is the mean squared error of LR-SP's probabilities, and saying one half for everyone scores 0.25.
# Published values near that, on rare outcomes, are why our model weights cases and controls equally.

# %% tags=["hide-input"]
nominal = analysis.table("discrimination").query(
    "point == 'nominal' and method == 'LR-SP' and scoring == 'out-of-sample'"
)
brier = nominal.merge(published_values("brier"), on=keys)
if len(brier):
    page.table(
        brier,
        [
            "outcome",
            "comparison",
            ("Paper", "{paper_brier:.3f}"),
            (
                "Ours (95% interval)",
                "{brier:.3f} ({brier_low:.3f} to {brier_high:.3f})",
            ),
        ],
        "Brier score of LR-SP. Ours is at alpha = {alpha:g}; the paper used 0.05.",
        paper="Figs 6 and 7",
        alpha=design.alpha,
    )

# %% [markdown]
# The net reclassification improvement (NRI) is positive where MCCP classifies better than LR-SP. The paper gives its
# range in WB, and the one comparison in which it was significant.

# %% tags=["hide-input"]
totals = analysis.table("reclassification").query(
    "point == 'lowest evaluable' and part == 'total'"
)
refits = totals.query("scoring == 'refit'").set_index(keys).add_prefix("refit_")
totals = totals.query("people == 'either'").join(refits, on=keys)
in_wb = totals.merge(published_values("nri range"), on=["train", "test"])
page.say(
    "In ADVANCE → WB the paper's total NRI runs from {paper_nri_lowest:.3f} to {paper_nri_highest:.3f}. For "
    "{outcomes}, ours is {refit} after the refit, and {own} out of sample.",
    refit=[f"{value:z.2f}" for value in in_wb["refit_nri"]],
    own=[f"{value:z.2f}" for value in in_wb["nri"]],
    outcomes=in_wb["outcome"],
    **in_wb.filter(like="paper_").iloc[0],
)
significant = totals.merge(published_values("nri"), on=keys)
if len(significant):
    page.table(
        significant,
        [
            "outcome",
            "comparison",
            interval("Paper: NRI, refit", "paper_nri", ".3f"),
            ("Paper: p", "{paper_p_value:p}"),
            "refit_nri",
            ("p, refit", "{refit_p_value:p}"),
            "own_nri",
        ],
        "The paper's one significant NRI, with 95% intervals.",
        paper="Fig 8",
    )
    row = significant.iloc[0]
    again = row["refit_nri"] > 0 and row["refit_p_value"] < 0.05
    page.say(
        "**This run {verdict} that gain.** The paper's value rests on {cases:n} cases, and is one of many tests. "
        "Simulated people can neither confirm it nor refute it.",
        verdict="also shows" if again else "does not show",
        cases=row["paper_events"],
    )

# %% [markdown]
# Kidney function (eGFR) is estimated by an equation, and the 2021 one drops the older one's coefficient for race. That
# lowers the estimate in AFR, and so raises the share with low eGFR.

# %% tags=["hide-input"]
afr = pd.concat(
    Simulator(number).cohorts().query("population == 'AFR'") for number in seeds
)
page.table(
    published_values("egfr").assign(
        mean=[afr["egfr_2009"].mean(), afr["egfr_2021"].mean()],
        share=[afr["low_egfr"].mean(), afr["low_egfr_2021"].mean()],
    ),
    [
        "outcome",
        ("Paper: mean eGFR", "{paper_mean:.1f}"),
        ("Ours: mean eGFR", "{mean:.1f}"),
        ("Paper: cases", "{paper_share:.1%}"),
        ("Ours: cases", "{share:.1%}"),
    ],
    "Kidney function in AFR, over {n} seeds.",
    paper="S1 Table",
    n=n_seeds,
)

# %% [markdown]
# ## Time and memory
#
# The paper reports that MCCP is slower than LR-SP and stays under 200 MB. MCCP fits one model for each fold. Below,
# LR-SP fits a single one, as it would without MCCP. Memory is the peak that Python traces during the work, without
# the libraries or the data. This is the one table that changes from run to run.

# %%
regression = ElasticNetLogistic(design.penalty, design.l1_ratio, random_state=seed)


def by_mccp(training, X):
    model = MCCPClassifier(regression, design.folds, design.combine, seed)
    p = model.fit(training.X, training.y).predict_p(X)
    return conformal_selection(p, design.alpha)


def by_tails(training, X):
    score = regression.fit(training.X, training.y).decision_function(X)
    return symmetric_tails(score, len(X) // 10)


def cost(select, training, X):
    tracemalloc.start()  # tracing slows the work, so we time a second run
    select(training, X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    seconds = timeit(lambda: select(training, X), number=1)
    return {"seconds": seconds, "megabytes": peak / 1e6}


# %% tags=["hide-input"]
cohort, outcome = analysis.cohort, design.outcomes[0]
people = {name: cohort.labelled(name, outcome) for name in cohort.populations}
costs = pd.DataFrame(
    {"train": train, "test": test, "method": method}
    | cost(select, people[train], people[test].X)
    for train, test in ours[["train", "test"]].drop_duplicates().to_numpy()
    for method, select in {"MCCP": by_mccp, "LR-SP": by_tails}.items()
)
page.table(
    costs,
    [
        "comparison",
        "method",
        ("Seconds", "{seconds:.3f}"),
        ("Peak memory, MB", "{megabytes:.1f}"),
    ],
    "Cost of fitting and selecting for {outcome}, on the machine that built this page.",
    data="Simulated data",
    paper="S9 Table",
    outcome=outcome,
)
seconds = costs.groupby("method")["seconds"].sum()
page.say(
    "Here MCCP takes {ratio:.1f} times as long as LR-SP, and at most {memory:.1f} MB.",
    ratio=seconds["MCCP"] / seconds["LR-SP"],
    memory=costs.query("method == 'MCCP'")["megabytes"].max(),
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
# Our simulator has scores that drift with ancestry and track their causal variants less well, and a shift from trial
# to biobank. That gives figures of roughly the paper's size, though the errors agree less closely than the AUROCs. The
# range over seeds shows how much a single training sample can move them.
#
# ## Limits
#
# The simulator has more free settings than the paper has figures, so other mechanisms would fit as well. For
# evidence that owes nothing to our choices, turn to [real people](real_people.ipynb).
