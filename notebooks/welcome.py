# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Polygenic risk that knows when it is unsure
#
# Which people with type 2 diabetes will have a heart attack, a stroke or kidney disease? A *polygenic score* adds up
# many small differences in a person's DNA into one number for their inherited risk. But these scores are weak, and
# weaker still outside the mostly European populations that they were built in. A risk model gives everyone a number
# all the same.
#
# *Conformal prediction* lets the model say "I cannot tell". It compares a person with known *cases*, who had the disease,
# and *controls*, who did not. That step is called *calibration*. The person gets a single label, `case` or `control`,
# only if the other would be unusual for them. You choose what share of cases may be *missed*, by having their true label
# ruled out, and likewise of controls. The promise holds if new people are like the known ones. This book rebuilds a
# study of the method {cite:p}`kodji2026`, and asks what happens when they are not.
#
# ## What we found

# %% tags=["parameters", "remove-input", "public-data"]
# None keeps the study's own value.
alpha = None
folds = None
seed = None
n_bootstrap = None
outcomes = None
penalty = None
l1_ratio = None
combine = None

# %% tags=["remove-input"]
from mccprs.book.page import NHANES, Page
from mccprs.evaluation.study.refits import refit_checks
from mccprs.evaluation.validity import share
from mccprs.figures import plots, style

page = Page(
    alpha=alpha,
    folds=folds,
    seed=seed,
    n_bootstrap=n_bootstrap,
    outcomes=outcomes,
    penalty=penalty,
    l1_ratio=l1_ratio,
    combine=combine,
)
alpha = page.study.alpha
IN_WORDS = {
    "stroke": "a stroke",
    "mi": "a heart attack",
    "low_egfr": "poor kidney function (low eGFR, by the 2009 equation)",
    "low_egfr_2021": "poor kidney function (low eGFR, by the 2021 equation)",
}
nhanes = page.nhanes()
if nhanes:
    listed = nhanes.study.outcomes
    outcome = "low_egfr_2021" if "low_egfr_2021" in listed else listed[0]

# %% [markdown]
# **1. [Does the promise hold in another population?](real_people.ipynb)**

# %% tags=["remove-input"]
if nhanes:
    moved = nhanes.validity().query(
        "test == 'Black' and outcome == @outcome and alpha == @alpha"
    )
    moved = moved.set_index("method").loc["published"]
    page.say(
        "{verdict} We built and calibrated a model of age, sex and years of diabetes on White adults in the US health "
        "survey NHANES. Asked to miss {alpha:.0%}, it misses **{error_cases:.0%}** of Black adults with {disease}.",
        verdict="Not always."
        if moved["error_cases_low"] > alpha
        else "Here it may.",
        disease=IN_WORDS[outcome],
        **moved,
    )
else:
    page.say("*Not run: this needs NHANES.*")

# %% [markdown]
# **2. [Does it help to calibrate on local people?](shift.ipynb)**

# %% tags=["remove-input"]
if nhanes:
    halves = nhanes.repeated_splits().query(
        "test == 'Black' and outcome == @outcome"
    )
    local = halves.set_index("method").loc["local"]
    page.say(
        "It restores the promise, on average. Calibrated on half of the Black group, with about {cases:n} cases, the "
        "same model misses **{error_cases:.0%}** of the cases in the other half.",
        cases=round(local["n_cases"] / 2, -1),
        **local,
    )
else:
    page.say("*Not run: this needs NHANES.*")

# %% [markdown]
# **3. [Who is still missed?](who_is_missed.ipynb)**

# %% tags=["remove-input"]
WAYS = {
    "local": "Local calibration",
    "conditional": "Calibration along age and sex",
}
if nhanes:
    ages = page.built_in("nhanes_clinical").table("subgroups")
    ages = ages.query(
        "variable == 'age' and outcome == @outcome and method in @WAYS"
    )
    ages = ages.assign(people=ages["n_cases"] + ages["n_controls"])
    ages["missed"] = ages["error_cases"] * ages["n_cases"]
    ages["single"] = ages["coverage"] * ages["people"]
    counts = ages.groupby(["method", "group"], sort=False)
    counts = counts[["missed", "n_cases", "single", "people"]].sum()
    bands = counts.assign(**share("error", counts["missed"], counts["n_cases"]))
    young, everyone = (
        bands.xs("under 55", level="group"),
        counts.groupby("method").sum(),
    )
    single = everyone["single"] / everyone["people"]
    page.say(
        "{verdict} We add four clinical measurements to the model, and pool the groups other than White. There local "
        "calibration misses **{before:.0%}** of the {n:n} kidney cases under 55, and calibration along age and sex misses **{after:.0%}**. The share of people who get a "
        "single label goes from {single_before:.0%} to {single_after:.0%}.",
        verdict="The young, above all."
        if bands.loc["local", "error"].idxmax() == "under 55"
        else "That depends on age.",
        n=young["n_cases"]["local"],
        before=young["error"]["local"],
        after=young["error"]["conditional"],
        single_before=single["local"],
        single_after=single["conditional"],
    )
    style.register(WAYS, [])
    figure = plots.dots(
        bands.reset_index().assign(age=lambda rows: "Age " + rows["group"]),
        "error",
        "age",
        hue="method",
        reference=alpha,
        percent=True,
        xlabel="Share of cases who are missed",
    )
    figure.set_size_inches(5.4, 2.5)
    figure.legends[0].remove()
    figure.legend(
        figure.axes[0].lines[:2], WAYS.values(), loc="outside upper center"
    )
    page.figure(
        figure,
        "Missed cases by age, with 95% intervals, in the survey's four groups other than White. The dashed line is the {alpha:.0%} "
        "asked for. The second method compares a person with others of their age and sex. It was "
        "tuned on these people, which may flatter it. The linked chapter averages over random halves, "
        "so its figures differ a little.",
        alt="The share of cases missed in four bands of age, under local calibration and under calibration along age and sex.",
        data=NHANES,
        alpha=alpha,
    )
else:
    page.say("*Not run: this needs NHANES.*")

# %% [markdown]
# **4. [Can the study's measure of accuracy be trusted?](honest_evaluation.ipynb)**

# %% tags=["remove-input"]
first = page.design.outcomes[0]
(compared,) = page.analysis.comparisons([("ADVANCE", "AFR", first)])
smallest = (
    refit_checks(*compared, alpha, permutations=99).set_index("method").loc["MCCP"]
)
page.say(
    "{verdict} The study fits a new model to the people who got a single label, and scores it on those same people. For "
    "{disease} in our smallest simulated group, that gives an AUROC of **{refit_auroc:.2f}**, where 1 is perfect and 0.5 "
    "is a coin toss. It gives {null:.2f} even with the outcomes shuffled. The original model, which never saw these "
    "people, gets **{auroc:.2f}**.",
    verdict="Not in a small group."
    if smallest["null_low"] > 0.5 and smallest["refit_auroc"] > smallest["auroc"]
    else "A small group cannot tell us.",
    disease=IN_WORDS[first],
    **smallest,
)

# %% [markdown]
# With models this weak, most people are `uncertain`, and `control` is no all-clear. The calls are for research and
# teaching, not for care.
#
# ## What is real, and what is simulated
#
# **Real:** the adults with diabetes in NHANES, which has no DNA, and the genomes of the 1000 Genomes Project, which has no
# outcomes. **Simulated:** our stand-ins for the study's cohorts, which are private, and so every result that links a
# polygenic score to a disease. Those show how the method behaves, and are not a replication. Each figure and table
# names its data.
#
# ## Where to start
#
# - **New to this, or a clinician:** [One clinic, four calls](clinic.ipynb) has no code and no formula. Then see
#   [what the scores add](scores_add.ipynb), and [what a call is worth](decisions.ipynb).
# - **Analyst:** take the [ten-minute quick start](quick_start.ipynb), [choose a method](which_method.ipynb), then use
#   [your own cohort](own_cohort.ipynb).
# - **Student or teacher:** begin [with paper and pencil](by_hand.ipynb), or with the [course guide](../book/course.md).
# - **To download, install or cite it:** see [About](../book/about.md).
