# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From genotypes to percentiles
#
# The other chapters start with a column of scores. Where does it come from, and what does "top tenth" mean on a
# report? We follow the seven steps of a practical guide {cite:p}`pragmatic_prs`, with real genotypes and scores
# from the 1000 Genomes Project {cite:p}`genomes2015`. No outcomes are recorded for them, so every step
# that needs an outcome is simulated.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Score real genotypes, and account for every variant.
# - See a European cut-off flag a whole group, and repair it with principal components.
# - Choose, validate and report a score.
# - See why a fair percentile is not yet a promise about error.
# :::

# %% tags=["parameters", "hide-input", "public-data"]
alpha = 0.05
folds = 5
seed = 0

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy.stats import gaussian_kde, pearsonr

from mccprs import MCCPClassifier
from mccprs.book.page import SIMULATED, Page
from mccprs.cohorts.simulator import PCS, Simulator
from mccprs.conformal.risk import RiskCurve
from mccprs.evaluation.validity import validity_table
from mccprs.figures import plots, results
from mccprs.figures.tables import interval
from mccprs.practice.genotypes import thousand_genomes
from mccprs.practice.genotypes.adjustment import (
    BOTH,
    MEAN,
    RAW,
    held_out_percentiles,
    top_shares,
)
from mccprs.practice.genotypes.clumping import clump
from mccprs.practice.genotypes.files import read_vcf
from mccprs.practice.genotypes.filters import filter_variants
from mccprs.practice.genotypes.gwas import LinkedWorld, association
from mccprs.practice.genotypes.matching import USED, match_alleles, sum_scores
from mccprs.practice.genotypes.metrics import assess_score
from mccprs.practice.genotypes.reporting import (
    equal_risk_cutoff,
    flag_summary,
    percentile,
)
from mccprs.practice.genotypes.weights import read_catalog

page = Page(alpha=alpha, folds=folds, seed=seed, data=SIMULATED)
REAL = "Real data: 1000 Genomes"
rng = np.random.default_rng(seed)

# %% [markdown]
# ## 1. Choose a GWAS and clean the genotypes
#
# A score's weights come from a genome-wide association study (GWAS). Choose a large one, as close in ancestry to
# your people as you can find. Impute the untyped variants from a panel that includes that ancestry, and keep
# everything in one genome build.
#
# The guide's filters drop variants that are called in under 95% of people, have a minor allele frequency under 1%,
# or have an imputation info score of 0.8 or less. We also set the sex chromosomes aside. For PLINK files, use
# `read_bed` in place of `read_vcf`.

# %%
example = page.public_data(thousand_genomes.scoring_example)
if example:
    genotypes = read_vcf(example.vcf)
    verdicts = filter_variants(genotypes, call_rate=0.95, maf=0.01)

# %% tags=["remove-input"]
if example:
    tally = verdicts.value_counts()
    page.say(
        "The file holds {variants:n} variants for {people:n} real people. Of these variants, {sex:n} are off the "
        "autosomes, {gaps:n} are too often missing and {rare:n} are too rare, which leaves {kept:n}. They were "
        "sequenced, and have no info score.",
        variants=len(verdicts),
        people=len(genotypes.people),
        sex=tally["not on an autosome"],
        gaps=tally["too often missing"],
        rare=tally["too rare"],
        kept=tally["kept"],
    )

# %% [markdown]
# Use the frequency filter when you build a score. When you apply a published one, each variant that you drop
# changes it, so below we keep the rare ones.
#
# ## 2. Compute the score
#
# ### With published weights
#
# A score is a weighted count, $\sum_j w_j g_j$, where $g_j$ is a person's number of copies of the *effect allele*.
# The sum is easy; the mistakes lie in deciding which allele to count. We take a prostate cancer score, PGS000586,
# from the PGS Catalog {cite:p}`lambert2021`, and check our sums against those of its pipeline, pgsc_calc.

# %%
if example:
    weights = read_catalog(example.scoring_file, build="GRCh38")
    autosomes = genotypes.keep(filter_variants(genotypes, maf=0) == "kept")
    matched = match_alleles(weights, autosomes)
    sums = sum_scores(matched, autosomes)

# %% tags=["hide-input"]
if example:
    meanings = {
        "direct": "The effect allele is the alternate one: count g",
        "swapped": "It is the reference allele: count 2 − g",
        "flipped": "Written on the other strand: count g",
        "flipped and swapped": "Both at once: count 2 − g",
        "ambiguous": "A/T or C/G, where a flip looks like a swap: drop",
        "duplicated": "More than one equally good match: drop",
        "other alleles": "The position is there, the alleles are not: drop",
        "missing": "No record at that position: drop",
    }
    counts = matched["status"].value_counts(sort=False).reset_index()
    page.table(
        counts.assign(meaning=counts["status"].map(meanings)),
        [
            ("Match", "{status}"),
            ("What it means", "{meaning}"),
            ("Variants", "{count:n}"),
        ],
        "What became of each variant in the scoring file.",
        data=REAL,
    )

# %% tags=["remove-input"]
if example:
    used = matched["status"].isin(USED).sum()
    page.say(
        "We use {used:n} of {total:n} variants. Over {people:n} people, the largest difference from pgsc_calc is "
        "{gap:.6f}, on a score with an SD of {sd:.2f}. Its sums also leave out chromosome X, which "
        "counts as missing here and would add {more:n} variants. Two laboratories get the "
        "same score only if they drop the same variants.",
        used=used,
        total=len(matched),
        people=len(sums),
        gap=(sums - example.pgsc_calc_sums).abs().max(skipna=False),
        sd=sums.std(),
        more=match_alleles(weights, genotypes)["status"].isin(USED).sum() - used,
    )

# %% [markdown]
# ### With your own weights
#
# Neighbouring variants are inherited together. This *linkage disequilibrium* (LD) makes one cause show up at many
# variants, and a plain sum counts it many times. *Clumping* keeps the strongest variant of each correlated group.
# *Thresholding* then drops those with weak evidence.
#
# We simulate a chromosome with blocks of LD, a continuous trait, and three separate samples: one for the GWAS, one
# to tune the threshold, and one to test the result.

# %%
world = LinkedWorld(seed)
statistics = association(*world.draw(8000, rng))
tune, test = world.draw(3000, rng), world.draw(3000, rng)
leads = clump(statistics, panel=tune[0], r2=0.1, window=250_000)


def correlation(candidates, threshold, genotypes, trait):
    chosen = match_alleles(candidates[candidates["p"] <= threshold], genotypes)
    return pearsonr(sum_scores(chosen, genotypes), trait)


thresholds = [5e-8, 1e-6, 1e-4, 1e-3, 0.01, 0.05, 0.2, 1]
best = max(thresholds, key=lambda t: correlation(leads, t, *tune).statistic)
tested = correlation(leads, best, *test)

# %% tags=["hide-input"]
rows = []
for name, candidates in {"Clumped": leads, "Not clumped": statistics}.items():
    for threshold in thresholds:
        r = correlation(candidates, threshold, *tune)
        rows.append(
            (
                name,
                np.log10(threshold),
                *np.square([r.statistic, *r.confidence_interval()]),
            )
        )
page.figure(
    plots.curves(
        pd.DataFrame(rows, columns=["method", "log_p", "r2", "r2_low", "r2_high"]),
        "log_p",
        "r2",
        hue="method",
        marks=pd.DataFrame({"log_p": [np.log10(best)]}),
        xlabel="p-value threshold, log10",
        ylabel="Variance explained",
        percent="y",
    ),
    "Tuning the threshold, with 95% intervals. The dotted line marks the choice.",
    alt="Variance explained in the tuning sample against the p-value threshold, with and without clumping.",
)

# %% tags=["remove-input"]
low, high = np.square(tested.confidence_interval())
page.say(
    "Clumping leaves {leads:n} of {total:n} simulated variants, and the chosen threshold, {best:g}, keeps {kept:n}. "
    "In the test sample that score explains {r2:.1%} of the variance ({low:.1%} to {high:.1%}); the true effects "
    "explain about {ceiling:.0%}. Report the test figure, because the top of a tuning curve is optimistic on average.",
    leads=len(leads),
    total=len(statistics),
    best=best,
    kept=(leads["p"] <= best).sum(),
    r2=tested.statistic**2,
    low=low,
    high=high,
    ceiling=1 - world.noise**2,
)

# %% [markdown]
# Clumping discards variants, and their information with them. Bayesian methods keep every variant, and use an LD
# panel to share out each signal.
#
# | Method | What it assumes | Its output | Read it with |
# |---|---|---|---|
# | PRS-CS {cite:p}`ge2019` | Most effects are tiny and a few are large; shrinkage is continuous | Six columns with no header, one file for each chromosome | `read_prscs(*files)` |
# | LDpred2 {cite:p}`prive2020` | A fraction of variants have normal effects, and the rest have none | A vector in R; save it beside `chr`, `pos`, `a1` and `a0` | `read_ldpred2(file)` |
#
# Both run outside this book. The readers return the same table as `read_catalog`, ready for `match_alleles`. Neither
# file states its genome build, so check that yourself.
#
# ## 3. Adjust for ancestry
#
# Allele frequencies differ between populations, and over thousands of variants the differences add up. They move
# a score's mean and change its spread, whether or not risk differs. Principal components (PCs) of the genotypes
# measure ancestry on a continuous scale, so we can model both:
#
# $$z = \frac{\text{score} - \mu(\text{PCs})}{\sigma(\text{PCs})}.$$
#
# The guide subtracts a linear $\mu$. `PCAdjuster` also fits $\log \sigma^2$. We try both with four PCs, on a real
# kidney disease score, PGS000728. Its sums, and those of six more, come ready-made from pgsc_calc's test data. The raw
# gaps are many SDs, far too large to be differences in risk; we cannot say how much is allele frequency and how much
# is the way those sums were computed. Adjustment treats both alike.
#
# The raw score is ranked among Europeans, and the adjusted ones in the whole panel. Each
# person's adjustment and cut-off come from the other folds. Over the whole panel, an adjusted score must flag
# about a tenth; the test is whether it does so in each group.

# %%
panel = page.public_data(thousand_genomes.reference_panel)
if panel is not None:
    ranks = held_out_percentiles(
        panel, "Kidney disease", PCS, folds=folds, seed=seed
    )
    shares = top_shares(ranks, top=0.1)

# %% tags=["hide-input"]
if panel is not None:
    shapes = []
    for (method, group), part in ranks.groupby(["method", "group"]):
        grid = np.linspace(part["z"].min() - 1, part["z"].max() + 1, 150)
        density = gaussian_kde(part["z"], 0.4)(grid)
        shapes.append(
            pd.DataFrame(
                {"method": method, "group": group, "z": grid, "density": density}
            )
        )
    page.figure(
        plots.curves(
            pd.concat(shapes)
            .set_index("method")
            .loc[[RAW, MEAN, BOTH]]
            .reset_index(),
            "z",
            "density",
            hue="group",
            panel="method",
            xlabel="Kidney disease score, in SDs of its reference",
            ylabel="Density",
            share=False,
        ),
        "One score in {n:n} unrelated people, in the five continental groups of 1000 Genomes. Each panel has its own scale.",
        alt="Raw score distributions lie far apart. Adjusting the mean centres them; adjusting the variance too "
        "gives them similar widths.",
        data=REAL,
        n=len(panel),
    )
    figure = plots.dots(
        shares,
        "flagged",
        "group",
        panel="method",
        xlabel='Share of the group placed in the "top tenth"',
        reference=0.1,
        percent=True,
        share=False,
    )
    for ax in figure.axes[1:]:
        ax.set_xlim(0, shares.query("method != @RAW")["flagged_high"].max() + 0.02)
    page.figure(
        figure,
        "Held-out people above the cut-off, with exact 95% intervals. The dashed line is 10%. The first panel has "
        "a wider scale.",
        alt="The raw score flags nearly all of the African group. Adjustment brings each group towards 10%.",
        data=REAL,
    )

# %% tags=["remove-input"]
if panel is not None:
    by_method = dict(list(shares.set_index("group").groupby("method")))
    european = top_shares(
        held_out_percentiles(
            panel, "Kidney disease", PCS, "European", "European", folds, seed
        )
    ).query("method == @BOTH")
    page.say(
        "The European cut-off puts **{raw:.1%} of the African group** in the top tenth. Adjusting the mean leaves the "
        "groups at {mean_low:.1%} to {mean_high:.1%}, because their SDs still range from {narrow:.2f} to {wide:.2f}. "
        "Adjusting the variance too gives {low:.1%} to {high:.1%}, and {covers} of the {groups} intervals contain "
        "10%. Had we kept a European cut-off after adjusting, the range would be {eur_low:.1%} to {eur_high:.1%}, "
        "with {eur_covers} containing 10%: that cut-off rests on fewer people, and its error moves every group.",
        raw=by_method[RAW]["flagged"]["African"],
        mean_low=by_method[MEAN]["flagged"].min(),
        mean_high=by_method[MEAN]["flagged"].max(),
        narrow=by_method[MEAN]["sd"].min(),
        wide=by_method[MEAN]["sd"].max(),
        low=by_method[BOTH]["flagged"].min(),
        high=by_method[BOTH]["flagged"].max(),
        covers=by_method[BOTH]["covers"].sum(),
        groups=len(european),
        eur_low=european["flagged"].min(),
        eur_high=european["flagged"].max(),
        eur_covers=european["covers"].sum(),
    )

# %% tags=["hide-input"]
if panel is not None:
    every = pd.concat(
        top_shares(
            held_out_percentiles(panel, trait, PCS, folds=folds, seed=seed)
        ).assign(trait=trait)
        for trait in thousand_genomes.TRAITS.values()
    )
    keys = {RAW: "raw", MEAN: "mean", BOTH: "both"}
    ranges = every.pivot_table("flagged", "trait", "method", ["min", "max"])
    ranges.columns = [f"{keys[method]}_{end}" for end, method in ranges.columns]
    covering = every.groupby("method")["covers"].sum()
    page.table(
        ranges.reset_index(),
        [("Score", "{trait}")]
        + [
            (name, f"{{{key}_min:.1%}} to {{{key}_max:.1%}}")
            for name, key in keys.items()
        ],
        "The lowest and highest share flagged among the groups, for every score. Of {n} intervals, {raw} contain "
        "10% before adjustment, {mean} after adjusting the mean, and {both} after adjusting both.",
        data=REAL,
        n=len(every) // len(keys),
        **{key: covering[name] for name, key in keys.items()},
    )

# %% [markdown]
# ## 4. Choose the best score
#
# From here on we need outcomes, so everyone is [simulated](cohorts.ipynb). The outcome is low eGFR, a sign of
# kidney disease. Each population gets a tuning sample, a validation sample, and a reference sample whose outcomes
# we never use.

# %%
simulator = Simulator(seed)
populations = ["WB", "SA", "AFR"]


def sample(name, n):
    people = simulator.draw(simulator.populations[name], n, rng)
    return people.dropna(subset="low_egfr")


tuning, validation, reference = (
    {name: sample(name, n) for name in populations} for n in (20_000, 20_000, 5000)
)

# %% [markdown]
# Judge a score by what it adds to age, sex and the PCs. We fit on half of the White British (WB) tuning sample, and
# compare four candidates on the other half.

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
# | NRI, continuous | Do cases' risks go up, and controls' down? | A tiny move counts as much as a large one. |
# | IDI | How much further apart are their mean risks? | It needs calibrated risks. |
#
# ## 5. Turn scores into percentiles
#
# A percentile is a rank among particular people. They should represent the population that the report is for,
# and the guide asks for more than a thousand. Here are the same simulated African-ancestry (AFR) people, ranked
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
# Another ancestry can err in either direction. The real scores showed how much larger the error can be. A
# case-control study errs one way: its cases have higher scores and raise the cut-off, so too few people pass it.
#
# ## 6. Validate in other people
#
# The winner of step 4 was chosen partly by luck, so measure it again in people who had no say. We freeze the score,
# fit the model round it in each tuning sample, and test in the validation sample. For WB this is internal
# validation. For the South Asian (SA) and AFR populations it is external.

# %%
validated = pd.DataFrame(
    {"population": name}
    | assess_score(
        tuning[name], validation[name], "low_egfr", score, covariates, seed=seed
    )
    for name in populations
)

# %% tags=["hide-input"]
page.table(validated, ["population", *measures], "The chosen score in new people.")

# %% tags=["remove-input"]
kept = validated.set_index("population")["liability"]
page.say(
    "In SA the score keeps {sa:.0%} of its liability R² in WB, and in AFR {afr:.0%}. We built that loss in: the "
    "simulated variants tag the causal ones less well there. Moving or stretching a score cannot bring it back.",
    sa=kept["SA"] / kept["WB"],
    afr=kept["AFR"] / kept["WB"],
)

# %% [markdown]
# ## 7. Write the report
#
# If a score is weaker in one population, "high risk" cannot mean both the same percentile and the same rise in
# risk everywhere. A laboratory must choose. We compare the top tenth of each population with cut-offs that aim for
# one risk ratio, that of the top tenth of WB. All are set before we look at the validation samples.

# %%
top_tenth = {name: reference[name][score].quantile(0.9) for name in populations}
home = tuning["WB"]
ratio = flag_summary(home["low_egfr"], home[score] >= top_tenth["WB"])["ratio"]

same_risk = {}
for name in populations:
    curve = RiskCurve.fit(tuning[name][score], tuning[name]["low_egfr"])
    same_risk[name] = equal_risk_cutoff(curve, reference[name][score], ratio)

# %% tags=["hide-input"]
report = pd.DataFrame(
    {"rule": rule, "population": name, "note": "too few flagged"}
    | flag_summary(people["low_egfr"], people[score] >= cutoffs[name])
    for rule, cutoffs in {
        "Equal percentile": top_tenth,
        "Equal risk": same_risk,
    }.items()
    for name, people in validation.items()
)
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
    "Equal percentiles flag the same share, and the flag means less where the score is weak. Equal risk aims to "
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
# A conformal p-value is a percentile too. [MCCP](mondrian.ipynb) ranks a person twice, among cases and among
# controls, so it needs the right reference just as step 5 did. We train it in WB and test it in AFR: on the raw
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

# %% tags=["hide-input"]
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

# %% tags=["remove-input"]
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
# Percentiles need no outcomes, and they remove the shift. They cannot know that a weaker score leaves more cases
# near the bottom. Only local outcomes show that, and we used thousands of people. [Holding the error level in every
# population](shift.ipynb) asks how few will do.
#
# ## Recap
#
# - Match alleles with care, and count what you drop.
# - Discover, tune and validate in different people.
# - Adjust a score's variance as well as its mean, and name the reference behind every percentile.
# - Adjustment evens out who is flagged. It does not even out accuracy or error.
#
# ## Limits
#
# The held-out people come from the same populations as the panel, and helped to define its PCs; an ancestry that
# the panel lacks may fare worse. Five continental labels hide much variety. Adjustment also removes any true
# difference in genetic risk between groups, and without outcomes we cannot tell how much. The simulated GWAS has
# no confounding, and the simulated cohorts are far larger than most. We do not impute, or check people for
# relatedness and sex mismatches. The readers hold called genotypes in memory: for imputed dosages or a biobank,
# use PLINK 2 or pgsc_calc and [bring the sums](own_cohort.ipynb).
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A scoring file gives a weight to A at an A/G variant, and to A at an A/T variant. Your genotypes list T/C and
# T/A. Which can you score?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# The first. T/C can only be A/G read from the other strand, so count T. The second looks the same on both strands:
# the effect allele may be your A or your T, and the wrong guess reverses its effect. Drop it, unless you know that
# both files use the forward strand.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# A clinic has only the first 100 people of `reference["AFR"]`. Store the share of `target` that it would place
# above the 90th percentile in `small_reference_share`. How far is it from a tenth?
# :::

# %% hint="Call percentile with head(100) of the reference scores, and average the flags." tags=["solution", "hide-cell"]
clinic = reference["AFR"][score].head(100)
# From clinic to clinic this share has an SD of about sqrt(0.1 * 0.9 / 100).
small_reference_share = float((percentile(target[score], clinic) > 90).mean())
small_reference_share
