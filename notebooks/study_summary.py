# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["title"]
# # The study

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
horizon = None

# %% tags=["remove-input", "definitions"]
from textwrap import fill

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import bdtrc

from mccprs.book.page import Page
from mccprs.conformal.planning import cases_needed, plan
from mccprs.figures import plots, results
from mccprs.figures.tables import characteristics_layout, interval
from mccprs.figures.text import Filler

KEYS = ["outcome", "train", "test"]
ERRORS = {"cases": "error_cases", "controls": "error_controls"}
MEASURES = {
    "auroc": interval("AUROC", "auroc", "2"),
    "predicted": ("Predicted", "{predicted:2%}"),
    "observed": interval("Observed", "observed", "2%"),
    "calibration_intercept": interval("Intercept", "calibration_intercept", "2"),
    "calibration_slope": interval("Slope", "calibration_slope", "2"),
    "brier": interval("Brier score", "brier", "2"),
    "auroc_gain": interval("AUROC gain", "auroc_gain", "2"),
    "brier_gain": interval("Brier score gain", "brier_gain", "2"),
    "net_benefit_gain": interval("Net benefit gain", "net_benefit_gain", "2"),
    "single_label_gain": interval(
        "Gain in single labels", "single_label_gain", "2%"
    ),
}


def measured(performance, model, method):
    """A row for each comparison, with a column for each measure and for each end of its interval."""
    rows = performance.query(
        "variable == 'all' and group == 'all' and model == @model and method == @method"
    )
    ends = {"estimate": "", "low": "_low", "high": "_high"}
    table = rows.pivot(index=KEYS, columns="metric", values=list(ends)).astype(
        float
    )
    table.columns = [metric + ends[end] for end, metric in table.columns]
    return table.reindex(
        columns=[name + end for name in MEASURES for end in ends.values()]
    )


def answers(validity, performance, model):
    """Each comparison's errors and risks as transferred, its ranking, and what the scores add."""
    table = validity.query("method == 'published'").join(
        measured(performance, model, "published").filter(
            regex="^(predicted|observed|calibration)"
        ),
        on=KEYS,
    )
    # Local calibration keeps the order of the scores, and exists even where no risk is transferred.
    for name, columns in ((model, "^auroc(_low|_high)?$"), ("full", "_gain")):
        table = table.join(
            measured(performance, name, "local").filter(regex=columns), on=KEYS
        )
    return table.assign(people=table["n_cases"] + table["n_controls"])


def known_columns(table, names):
    return [MEASURES[name] for name in names if table[name].notna().any()]


def with_interval(name, spec="2"):
    return interval("", name, spec)[1]


def ranking(row):
    if pd.isna(row["auroc_low"]):
        return "There are too few people to say."
    if row["auroc_low"] > 0.5:
        verdict = "Better than chance"
    elif row["auroc_high"] < 0.5:
        verdict = "Backwards, with controls above cases"
    else:
        verdict = "Not clearly better than chance"
    return f"{verdict}: AUROC {with_interval('auroc')}."


def risk_faults(row):
    """Only what an interval shows. A missing limit shows nothing."""
    found = {
        "too high": row["calibration_intercept_high"] < 0,
        "too low": row["calibration_intercept_low"] > 0,
        "too spread out": 0 <= row["calibration_slope_high"] < 1,
        "in the wrong order": row["calibration_slope_high"] < 0,
        "too close together": row["calibration_slope_low"] > 1,
    }
    return [fault for fault, clear in found.items() if clear]


def calibration(row):
    if pd.isna(row["predicted"]) or pd.isna(row["observed_low"]):
        return "No risk can be judged as transferred. That needs a probability and, if cases were oversampled, a `prevalence`."
    faults = " and ".join(risk_faults(row))
    text = f"Risks are {faults}." if faults else "No clear fault."
    if pd.isna(row["calibration_intercept_low"]):
        text = "There are too few people for a verdict."
    text += f" The mean risk is {{predicted:2%}}, against {with_interval('observed', '2%')} observed."
    if pd.notna(row["calibration_slope_low"]):
        text += f" The slope is {with_interval('calibration_slope')}."
    return text


def gain(row):
    if pd.isna(row["auroc_gain_low"]):
        return "There are too few people to say."
    if row["auroc_gain_low"] > 0:
        verdict = "They improve the ranking"
    elif row["auroc_gain_high"] < 0:
        verdict = "They worsen the ranking"
    else:
        verdict = "No clear gain"
    return f"{verdict}: AUROC changes by {with_interval('auroc_gain')}."


def missed(row):
    sentences = []
    for among, name in ERRORS.items():
        if pd.isna(row[name]):
            sentences.append(
                f"The error among {among} is withheld, as it rests on too few people."
            )
            continue
        verdict = ", clearly above alpha" if above_alpha(row, among) else ""
        sentences.append(f"{with_interval(name, '2%')} of {among}{verdict}.")
    if pd.notna(row["coverage"]):
        sentences.append("{coverage:.0%} of people get a single label.")
    return " ".join(sentences)


def above_alpha(row, among, looks=1):
    """By its interval, and by more than rounding and `looks` at the data can explain."""
    name, n = ERRORS[among], row[f"n_{among}"]
    if not row[f"{name}_low"] > row["alpha"]:
        return False
    # Rounding to 5 may have added two people to the errors, and taken two from the group.
    errors = round(row[name] * n) - row["slack"]
    return bdtrc(errors - 1, int(n) + row["slack"], row["alpha"]) < 0.025 / looks


def failing_groups(groups):
    """The subgroups of one comparison and method whose error is clearly above alpha, worst first."""
    rows = results.longer(groups, ERRORS, "among", "error").to_dict("records")
    clear = [row for row in rows if above_alpha(row, row["among"], len(rows))]
    return sorted(clear, key=lambda row: -row["error_low"])


def enough_people(alpha, ceiling):
    """From this many of a class on, 39 calibrations in 40 keep its error under `ceiling`."""
    sizes = plan(
        np.arange(1, 20 * cases_needed(min(alpha, 1 - alpha)) + 100), alpha
    )
    unsafe = sizes.loc[sizes["error_high"] > ceiling, "n_cases"].to_numpy()
    return 5 * np.ceil(max(unsafe.max(initial=0) + 1, cases_needed(alpha)) / 5)


def next_steps(row):
    steps = []
    if row["auroc_high"] < 0.5:
        steps.append("Check which way the score and the outcome are coded.")
    off = risk_faults(row) or any(above_alpha(row, among) for among in ERRORS)
    if row["helped"] or (off and (row["train"] != row["test"] or row["given"])):
        along = " along {helped}" if row["helped"] else ""
        steps.append(f"Calibrate in this population{along}, as `mccprs fit` does.")
    if row["to_add"]:
        steps.append("Add {to_add} to `context`.")
    if row["stubborn"]:
        steps.append("Do not rely on alpha within groups of {stubborn}, even then.")
    short = [among for among in ERRORS if row[f"more_{among}"] > 0]
    if short:
        more = " and ".join(f"{{more_{among}:n}} more {among}" for among in short)
        steps.append(
            f"Collect about {more}, to keep the error of a local calibration under {{ceiling:2%}}."
        )
    else:
        steps.append("There are enough cases and controls to calibrate locally.")
    return " ".join(steps)


def flow_diagram(excluded, populations):
    """The totals are sums of what is shown, so no subtraction gives a withheld count."""

    def lines(counts):
        return [
            f"{reason}: {'withheld' if pd.isna(n) else format(n, ',.0f')}"
            for reason, n in counts.items()
            if n != 0
        ]

    def left_out(counts):
        return (
            ["Left out", *lines(counts)] if lines(counts) else ["Nobody left out"]
        )

    kept = populations["people"].sum()
    reasons = dict(zip(excluded["reason"], excluded["people"], strict=True))
    bands = [
        [
            lines({"Rows read": kept + excluded["people"].sum()}),
            left_out(reasons),
            lines({"In the study": kept}),
        ]
    ]
    for row in populations.to_dict("records"):
        trained = row["train"] == row["test"]
        roles = {row["training"]: trained, "testing": row["tested"]}
        role = " and ".join(name for name, plays in roles.items() if plays)
        used = lines({"Cases": row["n_cases"], "Controls": row["n_controls"]})
        losses = {
            row["unknown"]: row["no_outcome"],
            "follow-up too short": row["censored"],
            f"relative used for {row['training']}": row["related"],
            "population not analysed": row["unused"],
        }
        name = [Filler().format("{test}", **row), *lines({"People": row["people"]})]
        bands.append(
            [
                name,
                left_out(losses),
                [f"For {role}", *used] if role else ["Not analysed"],
            ]
        )
    texts = [
        ["\n".join(fill(line, 30) for line in box) for box in band]
        for band in bands
    ]
    heights = np.array(
        [max(text.count("\n") for text in band) + 3.5 for band in texts]
    )
    middles = heights.cumsum() - heights / 2
    figure, ax = plt.subplots(figsize=(8, 0.16 * heights.sum() + 0.2))
    ax.set(xlim=(0, 8), ylim=(heights.sum(), 0))
    ax.axis("off")
    line = {"color": "#6b6b6b", "lw": 1}
    for band, y in zip(texts, middles, strict=True):
        ax.plot([1.4 if y == middles[0] else 0.05, 6.7], [y, y], **line)
        ax.plot([2.72, 5.38], [y, y], ">", **line)
        for x, text, colour in zip(
            (1.4, 4.05, 6.7), band, ("#e8f1f8", "white", "#e8f1f8"), strict=True
        ):
            box = {"boxstyle": "round,pad=0.5", "fc": colour, "ec": "#6b6b6b"}
            ax.text(x, y, text, ha="center", va="center", size=9, bbox=box)
    # From everyone in the study, round to each population.
    ax.plot(
        [6.7, 6.7, 0.05, 0.05],
        [middles[0], heights[0], heights[0], middles[-1]],
        **line,
    )
    return figure


# %% tags=["remove-input"]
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
design, alpha = page.design, page.study.alpha
given, slack = design.model == "given", 2 if design.min_count > 1 else 0
validity = page.results("validity").query("alpha == @alpha")
performance = page.results("performance")
found = answers(validity, performance, design.model).assign(
    slack=slack, given=given
)
found = found.sort_values(
    "outcome", key=lambda names: names.map(design.outcomes.index), kind="stable"
)

by = " by time {horizon:g}" if set(design.outcomes) <= set(design.time) else ""
if given:
    opening = (
        "{name} judges {columns}, with no refitting, as a prediction of {outcomes}"
        + by
        + ". Labels are calibrated on"
    )
else:
    predictors = "predictor" if len(design.predictors) == 1 else "predictors"
    opening = (
        "{name} predicts {outcomes}"
        + by
        + " from {n} "
        + predictors
        + ". Models are trained on"
    )
page.say(
    opening + " {train} and tested in {test}, at alpha = {alpha:g}.",
    name=design.name,
    columns=design.given_columns,
    outcomes=found["outcome"].unique(),
    horizon=design.horizon,
    n=len(design.predictors),
    train=found["train"].unique(),
    test=found["test"].unique(),
    alpha=alpha,
)
page.report_skipped()

# %% [markdown]
# ## What did the study find?
#
# A *case* is someone with the outcome, and a *control* someone without it. *AUROC* is the chance that a case outranks a
# control, where 0.5 is a coin toss. Risks are *calibrated* if they match what is observed, with a *slope* of 1. The *gain* is
# what the polygenic scores add to the same model without them.
# Mondrian cross-conformal prediction {cite:p}`kodji2026` gives each person the label "case", "control", or both if it
# is unsure. Someone who loses their true label is *missed*, which is an *error*. The aim is to miss at most a share
# *alpha* of each class.

# %% tags=["remove-input"]
headline = [
    name
    for name in ("auroc", "calibration_slope", "auroc_gain")
    if found[name].notna().any()
]
pair = "Calibrated → tested" if given else "Trained → tested"
who = (
    (f"Outcome / {pair}", "{outcome}: {comparison}")
    if len(design.outcomes) > 1
    else (pair, "{comparison}")
)
mean_risks = ("Predicted / Observed", "{predicted:2%} / {observed:2%}")
page.table(
    found.assign(
        note=np.where(
            found[headline].isna().any(axis="columns"), "not known", "withheld"
        )
    ),
    [
        who,
        ("People / Cases", "{people:n} / {n_cases:n}"),
        *known_columns(found, ["auroc"]),
        *([mean_risks] if found["predicted"].notna().any() else []),
        *known_columns(found, ["calibration_slope", "auroc_gain"]),
        interval("Error, cases", "error_cases", "2%"),
    ],
    "Main results. Risks and errors are as transferred, before any local calibration. Brackets hold 95% intervals.",
    folded=False,
    export=True,
)

ceiling = min(2 * alpha, (1 + alpha) / 2)
enough = enough_people(alpha, ceiling)
subgroups = page.results("subgroups").assign(slack=slack)
for row in found.to_dict("records"):
    own = subgroups[
        (subgroups[KEYS] == [row[key] for key in KEYS]).all(axis="columns")
    ]
    before, after = (
        failing_groups(own[own["method"] == method]) if len(own) else []
        for method in ("published", "conditional")
    )
    failed, still = (
        dict.fromkeys(one["variable"] for one in groups)
        for groups in (before, after)
    )
    row |= {
        "groups": [
            Filler().format("{among} in “{variable}: {group}” ({error:.0%})", **one)
            for one in before[:3]
        ],
        "helped": [
            name for name in failed if name in design.along and name not in still
        ],
        "stubborn": [name for name in still if name in design.along],
        "to_add": [name for name in still if name not in design.along],
        "ceiling": ceiling,
        "horizon": design.horizon,
        **{f"more_{among}": enough - row[f"n_{among}"] for among in ERRORS},
    }
    where = (
        ""
        if given
        else ", cross-validated"
        if row["train"] == row["test"]
        else ", trained on {train}"
    )
    if given and len(design.train) > 1:
        where = ", calibrated on {train}"
    size = "{people:n} people, of whom {n_cases:n} are cases."
    if row["outcome"] in design.time:
        size = "{people:n} people whose outcome at time {horizon:g} is known, of whom {n_cases:n} are cases."
    points = {"Ranking": ranking(row), "Calibration": calibration(row)}
    if design.scores:
        points["The scores, in a fitted model" if given else "The scores"] = gain(
            row
        )
    points["Missed"] = missed(row)
    if before:
        points["Missed"] += (
            " Among subgroups, the error is most clearly above alpha for {groups}."
        )
    points["Next"] = next_steps(row)
    bullets = "".join(f"\n- *{topic}.* {text}" for topic, text in points.items())
    page.say(f"**{{outcome}} in {{test}}**{where}: {size}\n{bullets}", **row)

# %% [markdown]
# A verdict is given only where its 95% interval supports it, so "no clear fault" is not proof that there is none: read
# the interval. Among many verdicts, a few will still come by chance. A subgroup is named only after allowing for the
# number of subgroups, and a small one can be badly served without being named.

# %% tags=["remove-input"]
page.say(
    "A local calibration needs {fewest:n} cases before it can call anyone a control. With {enough:n} of a class, 39 "
    "calibrations in 40 keep its error under {ceiling:2%}. Relatives, uneven follow-up and a context all call for more.",
    fewest=cases_needed(alpha),
    enough=enough,
    ceiling=ceiling,
)
if design.min_count > 1:
    page.say(
        "So that this book can be shared, a count of people under {n}, other than zero, is withheld with whatever "
        "rests on it, and every other count is rounded to the nearest 5. Rates come from those rounded counts and "
        "other statistics keep two digits, in figures and downloads too, so totals may not add up.",
        n=design.min_count,
    )

# %% [markdown]
# ## Can the risks be taken at face value?
#
# They can where a curve follows the diagonal. Below it risks are too high, and above it too low. The method `published`
# is the risk as transferred. The method `local` recalibrates it in the population tested, each person with the
# outcomes of others.

# %% tags=["remove-input"]
curves = page.results("calibration_curves")
if curves.empty:
    page.say(
        "*No population has the risks and the people that a calibration plot needs.*"
    )
for number, (outcome, rows) in enumerate(curves.groupby("outcome", sort=False)):
    page.figure(
        plots.curves(
            rows.query("method != 'conditional'"),
            "predicted",
            "observed",
            hue="method",
            panel="comparison",
            diagonal=True,
            share=False,
            percent="xy",
            xlabel="Predicted risk",
            ylabel="Observed risk",
        ),
        "Calibration for {outcome}. Curves are smooth fits over the middle 95% of risks, with 95% bands.",
        alt="{outcome}: observed against predicted risk in each population, as transferred and after local calibration.",
        folded=number > 0,
        export=True,
        outcome=outcome,
    )

# %% tags=["remove-input"]
risks = pd.concat(
    found[KEYS]
    .join(measured(performance, design.model, method), on=KEYS)
    .assign(method=method)
    for method in ("published", "local")
).dropna(subset="predicted")
if len(risks):
    page.table(
        risks.sort_index(kind="stable"),
        [
            who,
            "method",
            *known_columns(
                risks,
                [
                    "predicted",
                    "observed",
                    "calibration_intercept",
                    "calibration_slope",
                    "brier",
                ],
            ),
        ],
        "Accuracy of the risks. An intercept under 0 means that they are too high. The Brier score is their mean "
        "squared error. Brackets hold 95% intervals.",
        folded=True,
        export=True,
    )
if gains := known_columns(
    found, ["brier_gain", "net_benefit_gain", "single_label_gain"]
):
    thresholds = (
        performance.query("metric == 'net_benefit_gain'")
        .groupby(KEYS)["threshold"]
        .first()
    )
    page.table(
        found.join(thresholds, on=KEYS).assign(note=""),
        [
            who,
            *gains,
            *([("Acting above", "{threshold:.0%}")] if len(thresholds) else []),
        ],
        "What the scores add beyond AUROC. Each is the gain over the same model without them, after local calibration, and above 0 "
        "is better. Net benefit is for acting above the risk shown. Brackets hold 95% intervals.",
        folded=True,
        export=True,
    )

# %% [markdown]
# ## Is the error level held?
#
# It is where an error lies at alpha or to its left. A score is unusual only by comparison with other people, the
# *calibration set*. The method `published` takes them from the first population of each pair, and `local` from the one
# being tested, which keeps its error near alpha by construction. *Coverage* is the share of people with a single label.

# %% tags=["remove-input"]
shown = validity.query("method in ['published', 'local']")
for number, (outcome, rows) in enumerate(shown.groupby("outcome", sort=False)):
    page.figure(
        results.error_and_coverage(rows, "comparison", alpha),
        "Error and coverage for {outcome}. The dashed line is alpha. Bars are 95% intervals; for a local error, the "
        "range to expect on new people.",
        alt="{outcome}: error among cases, error among controls and coverage, for each method and population.",
        folded=number > 0,
        export=True,
        outcome=outcome,
    )
page.report_gaps(shown)

# %% [markdown]
# ## Who took part?
#
# The flow follows every row of the first data file, to the analysis or to the reason that it was left out.

# %% tags=["remove-input"]
excluded = page.results("exclusions")
flow = page.results("flow").assign(
    training="calibration" if given else "training",
    unknown="no outcome or given value" if given else "outcome unknown",
)
for number, ((outcome, train), rows) in enumerate(
    flow.groupby(["outcome", "train"], sort=False)
):
    page.figure(
        flow_diagram(excluded, rows),
        "Participant flow for {outcome}, with {train} for {training}."
        + (
            " The two totals are sums of rounded counts, without any that are withheld."
            if slack
            else ""
        ),
        alt="{outcome}: the rows read, those left out and why, and the cases and controls in each population.",
        folded=number > 0,
        export=True,
        outcome=outcome,
        train=train,
        training=rows["training"].iloc[0],
    )
page.table(
    *characteristics_layout(page.results("characteristics")),
    "Characteristics of each population. Entries are a mean (standard deviation), or a count (share of those with a "
    "known value). The p-value compares the test populations.",
    folded=True,
    export=True,
)

# %% [markdown]
# ## What is in the model?

# %% tags=["remove-input"]
coefficients = page.results("coefficients")
if given:
    page.say(
        "Nothing was fitted to make {columns}, so there are no coefficients.",
        columns=design.given_columns,
    )
elif coefficients.empty:
    page.say(
        "The model is made of boosted trees, which no table of coefficients describes. `mccprs fit` saves it."
    )
else:
    page.say(
        "The model takes each predictor times its coefficient, and adds the intercept. A calibration curve then turns "
        "that sum into a risk. Coefficients describe the prediction, and are not the effects of causes. To use the "
        "model, save it in full with `mccprs fit`."
    )
    page.table(
        coefficients.assign(
            note=np.where(
                coefficients["coefficient"].isna(), "withheld", "not defined"
            )
        ),
        [
            "outcome",
            ("Trained on", "{train}"),
            "variable",
            ("Per unit", "{coefficient:2}"),
            ("Per SD", "{per_sd:2}"),
        ],
        "Coefficients of the model. They are log-odds with cases and controls counting equally, averaged over the "
        "{folds} folds. The SD is that of the training people.",
        export=True,
        folds=design.folds,
    )
effects = page.results("score_effects")
if len(effects):
    names = {
        "odds_ratio_per_sd": "Odds ratio",
        "hazard_ratio_per_sd": "Hazard ratio",
    }
    effects = effects[effects["metric"].isin(names)].drop_duplicates(
        ["outcome", "test", "score"]
    )
    page.table(
        effects.assign(metric=effects["metric"].map(names)),
        [
            "outcome",
            "test",
            ("Score", "{score}"),
            ("Measure", "{metric}"),
            ("Per SD", "{estimate:2} ({low:2} to {high:2})"),
        ],
        "Association of each score with the outcome. Each is fitted in the test population, one score at a time, "
        "given the covariates and PCs. Brackets hold 95% intervals.",
        export=True,
    )

# %% [markdown] tags=["exports"]
# ## Files for a manuscript
#
# These are in the folder `exports`, and show the same numbers as the pages. The checklists are in
# [Designing a validation](validation.ipynb).

# %% [markdown]
# ## The chapters
#
# ```{tableofcontents}
# ```
