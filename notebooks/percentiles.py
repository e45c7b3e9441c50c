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
# A *polygenic score* adds up the small effects of many genetic variants on one trait. The other chapters start with a column
# of such scores. Where does it come from, and what does "top tenth" mean on a report? We follow the first three of the seven
# steps in a practical guide {cite:p}`pragmatic_prs`, with real genotypes and scores from the 1000 Genomes Project
# {cite:p}`genomes2015`. The [next chapter](reporting.ipynb) takes the other four, and the
# [glossary](../book/glossary.md) has the book's terms.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Score real genotypes, and account for every variant.
# - Build a score from an association study, by clumping and thresholding.
# - See one group's cut-off misfire in the others, and repair it with principal components.
# :::

# %% tags=["parameters", "hide-input", "public-data"]
folds = 5
seed = 0

# %% tags=["hide-input", "definitions"]
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import display
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import StratifiedKFold

from mccprs.book.page import SIMULATED, Page
from mccprs.conformal.ancestry import PCAdjuster
from mccprs.evaluation.validity import share
from mccprs.figures import plots, style
from mccprs.practice.genotypes import thousand_genomes
from mccprs.practice.genotypes.clumping import clump
from mccprs.practice.genotypes.files import read_vcf
from mccprs.practice.genotypes.filters import filter_variants
from mccprs.practice.genotypes.linkage import LinkedWorld
from mccprs.practice.genotypes.matching import USED, match_alleles, sum_scores
from mccprs.practice.genotypes.reporting import percentile
from mccprs.practice.genotypes.weights import read_catalog

# %% tags=["hide-input"]
page = Page(folds=folds, seed=seed, data="Real data: 1000 Genomes")

# %% [markdown]
# ## 1. Choose a GWAS and clean the genotypes
#
# A score's weights come from a genome-wide association study (GWAS), which tests each variant against the trait.
# Choose a large one, as close in ancestry to your people as you can find. Impute the variants that you did not
# measure, that is, infer them from a panel of genomes that includes that ancestry, and keep everything in one genome
# build.
#
# A *genotype* is a person's pair of *alleles*, the two spellings of a variant that they inherited. The file counts copies of
# the *alternate* allele; the other is the *reference* allele. For PLINK files, use `read_bed` in place of `read_vcf`.

# %%
example = page.public_data(thousand_genomes.scoring_example)
if example:
    genotypes = read_vcf(example.vcf)
    people = {
        f"Copies: {n}": (genotypes.dosages == n).sum(axis=0) for n in (0, 1, 2)
    }
    display(
        genotypes.variants[["chrom", "pos", "ref", "alt"]].assign(**people).head(4)
    )

# %% [markdown]
# Each row is a variant, with the number of people who have 0, 1 or 2 copies. The guide's filters drop variants that
# were read in under 95% of people, whose rarer allele has a frequency under 1%, or that were imputed with an info
# score (a measure of certainty) of 0.8 or less. These genotypes were sequenced, so they have no info score. We also
# keep only the *autosomes*, chromosomes 1 to 22.

# %%
if example:
    verdicts = filter_variants(genotypes, call_rate=0.95, maf=0.01)
    display(verdicts.value_counts(sort=False).rename("Variants"))

# %% [markdown]
# Use the frequency filter when you build a score. When you apply a published one, each variant that you drop
# changes it, so below we keep the rare ones.
#
# ## 2. Compute the score
#
# ### With published weights
#
# A score is a weighted count, $\sum_j w_j g_j$, where $g_j$ is a person's number of copies of the *effect allele*.
# The sum is easy; the mistakes lie in deciding which allele to count. DNA has two *strands*, and what is A on one is T on the
# other, as C is G. Two files may describe one variant from opposite strands.
#
# We take a prostate cancer score, PGS000586,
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
    )

# %% [markdown]
# Three rarer situations need care. A position where everyone has the reference allele is still used, since nobody has
# the other allele. Where a position has several alternate alleles, none of them counts as a copy of the reference, so
# that count can be less than 2 − g. And records at one position that have different IDs count as separate variants,
# as they do in PLINK 2.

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
# This needs a trait, which 1000 Genomes lacks. We simulate a chromosome with blocks of LD, a continuous trait, and three
# separate samples: one for the GWAS, one to tune the threshold, and one to test the result. The GWAS regresses the trait on
# each variant alone, and the slope is that variant's weight.


# %% tags=["definitions"]
def association(genotypes, trait):
    g = genotypes.dosages - genotypes.dosages.mean(axis=0)
    y, n = (trait - trait.mean()).astype(g.dtype), len(trait)
    squares = (g**2).sum(axis=0, dtype=float)
    slope = y @ g / squares
    se = np.sqrt((y @ y / squares - slope**2) / (n - 2))
    variants = genotypes.variants.rename(columns={"alt": "effect", "ref": "other"})
    return variants.assign(
        weight=slope, se=se, p=2 * stats.t.sf(abs(slope / se), n - 2)
    )


# %%
world, rng = LinkedWorld(seed), np.random.default_rng(seed)
statistics = association(*world.draw(8000, rng))
tune, test = world.draw(3000, rng), world.draw(3000, rng)
leads = clump(statistics, panel=tune[0], r2=0.1, window=250_000)

around = statistics[
    (statistics["pos"] - leads["pos"][leads["p"].idxmin()]).abs() < 750_000
]
ax = sns.scatterplot(
    x=around["pos"] / 1e6,
    y=-np.log10(around["p"]),
    hue=np.where(around["id"].isin(leads["id"]), "Kept", "Dropped"),
    palette={"Kept": "#D55E00", "Dropped": "#BBBBBB"},
)
ax.set(xlabel="Position, millions of bases", ylabel="Evidence, −log10 p")
page.figure(
    ax,
    "Clumping around the strongest signal of the GWAS. Each point is a variant.",
    alt="Neighbouring variants form towers of strong evidence, and clumping "
    "keeps little more than the top of each.",
    data=SIMULATED,
)

# %% [markdown]
# Each tower is one signal, echoed by its neighbours. Now we try several thresholds, and ask how much of the trait's variance
# each score explains in the tuning sample. That is the square of its correlation with the trait.


# %%
def explained(candidates, threshold, genotypes, trait):
    chosen = match_alleles(candidates[candidates["p"] <= threshold], genotypes)
    r = stats.pearsonr(sum_scores(chosen, genotypes), trait)
    low, high = r.confidence_interval()
    return {"r2": r.statistic**2, "r2_low": low**2, "r2_high": high**2}


tuned = pd.DataFrame(
    {"method": name, "threshold": threshold}
    | explained(candidates, threshold, *tune)
    for name, candidates in {"Clumped": leads, "Not clumped": statistics}.items()
    for threshold in [5e-8, 1e-6, 1e-4, 1e-3, 0.01, 0.05, 0.2, 1]
)
best = tuned.query("method == 'Clumped'").nlargest(1, "r2").iloc[0]
tested = explained(leads, best["threshold"], *test)

# %% tags=["hide-input"]
page.figure(
    plots.curves(
        tuned.assign(log_p=np.log10(tuned["threshold"])),
        "log_p",
        "r2",
        hue="method",
        marks=pd.DataFrame({"log_p": [np.log10(best["threshold"])]}),
        xlabel="p-value threshold, log10",
        ylabel="Variance explained",
        percent="y",
    ),
    "Tuning the threshold, with 95% intervals. The dotted line marks the choice.",
    alt="Variance explained in the tuning sample against the p-value threshold, with and without clumping.",
    data=SIMULATED,
)
page.say(
    "Clumping leaves {leads:n} of {total:n} simulated variants, and the chosen threshold, {best:g}, keeps {kept:n}. "
    "That score explains {peak:.1%} of the variance in the tuning sample, and {r2:.1%} in the test sample (95% interval "
    "{r2_low:.1%} to {r2_high:.1%}). The true effects explain about {ceiling:.0%}.\n\n"
    "Report the test figure. Picking the top of a curve flatters it on average over many studies, {here}.",
    leads=len(leads),
    total=len(statistics),
    best=best["threshold"],
    kept=(leads["p"] <= best["threshold"]).sum(),
    peak=best["r2"],
    **tested,
    ceiling=1 - world.noise**2,
    here="and this one is no exception"
    if best["r2"] > tested["r2"]
    else "though in this one the luck of the two samples outweighs that",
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
# Both run outside this book. The two functions return the same table as `read_catalog`, ready for `match_alleles`.
# Neither file states its genome build, so check that yourself.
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
# kidney disease score, PGS000728. Its sums, and those of six more, come ready-made from pgsc_calc's test data, for a
# *panel* of people from 1000 Genomes.

# %%
PCS = ["PC1", "PC2", "PC3", "PC4"]
panel = page.public_data(thousand_genomes.reference_panel)
if panel is not None:
    display(
        panel.groupby("group")["Kidney disease"]
        .agg(People="size", Mean="mean", SD="std")
        .round(2)
    )

# %% [markdown]
# The groups' means lie many SDs apart, far too much to be a difference in risk. We did not compute these sums, and cannot
# say how much of the gap is allele frequency and how much is the way they were computed. So treat them as a hard test for
# adjustment, and not as a measure of how far real populations differ.
#
# We rank the raw score among Europeans, as a laboratory with a European reference would, and the adjusted ones in the whole
# panel. The people are cut into folds, and each person's adjustment and reference come from the other folds.

# %% tags=["definitions"]
RAW, MEAN, BOTH = "Raw", "Mean adjusted", "Mean and variance adjusted"


def held_out_ranks(people, score, pcs):
    parts, splitter = [], StratifiedKFold(folds, shuffle=True, random_state=seed)
    for train, test in splitter.split(people, people["group"]):
        known, new = people.iloc[train], people.iloc[test]
        mean = LinearRegression().fit(known[pcs], known[score]).predict(people[pcs])
        adjusted = PCAdjuster([score], pcs).fit(known).transform(people)[score]
        for method, values, reference in [
            (RAW, people[score], known.query("group == 'European'")),
            (MEAN, people[score] - mean, known),
            (BOTH, adjusted, known),
        ]:
            own, others = values[new.index], values[reference.index]
            z, top = (
                (own - others.mean()) / others.std(),
                percentile(own, others) > 90,
            )
            parts.append(new[["group"]].assign(method=method, z=z, top=top))
    return pd.concat(parts, ignore_index=True)


# %%
if panel is not None:
    ranks = held_out_ranks(panel, "Kidney disease", PCS)
    grid = sns.displot(
        ranks,
        x="z",
        hue="group",
        row="method",
        kind="kde",
        common_norm=False,
        palette=style.colours(sorted(panel["group"].unique())),
        height=1.6,
        aspect=3.6,
        facet_kws={"sharex": False, "sharey": False},
    )
    grid.set_titles("{row_name}").set_xlabels("Score, in SDs of its reference")
    page.figure(
        grid,
        "The kidney disease score in the five continental groups. Each "
        "panel has its own scale.",
        alt="Raw score distributions lie far apart. Adjusting the mean centres "
        "them; adjusting the variance too "
        "gives them similar widths.",
    )

# %% [markdown]
# Subtracting the mean centres the groups, but leaves some wider than others, and a wide group has more people in the tails.
# Over the whole panel, an adjusted score must put about a tenth of people in the top tenth. The test is whether it does so in
# each group.


# %% tags=["definitions"]
def top_shares(ranks):
    groups = ranks.sort_values("group").groupby(["method", "group"], sort=False)
    table = groups["top"].agg(["sum", "size"]).loc[[RAW, MEAN, BOTH]].reset_index()
    table = table.assign(**share("flagged", table["sum"], table["size"]))
    return table.assign(covers=table.eval("flagged_low <= 0.1 <= flagged_high"))


# %% tags=["hide-input"]
if panel is not None:
    shares = top_shares(ranks)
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
        alt="The raw score flags very different shares of the groups. Adjustment brings each group towards 10%.",
    )
    by_method = shares.groupby("method")
    page.say(
        "With these sums, a European cut-off does not carry over to other groups. Adjusting the mean leaves the groups at "
        "{low[0]:.1%} to {high[0]:.1%}, with 10% inside {covers[0]} of their {groups} intervals. Adjusting the variance "
        "too gives {low[1]:.1%} to {high[1]:.1%}, with 10% inside {covers[1]} of them.",
        low=by_method["flagged"].min()[[MEAN, BOTH]].tolist(),
        high=by_method["flagged"].max()[[MEAN, BOTH]].tolist(),
        covers=by_method["covers"].sum()[[MEAN, BOTH]].tolist(),
        groups=panel["group"].nunique(),
    )

# %% [markdown]
# ### Does it hold for other scores?

# %%
if panel is not None:
    every = pd.concat(
        top_shares(held_out_ranks(panel, trait, PCS)).assign(trait=trait)
        for trait in thousand_genomes.TRAITS.values()
    )

# %% tags=["hide-input"]
if panel is not None:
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
        "The lowest and highest share flagged among the groups, for every score.",
    )
    page.say(
        "Of the {n} intervals, one for each score and group, {raw} contain 10% before adjustment, {mean} after adjusting "
        "the mean, and {both} after adjusting both.",
        n=len(every) // len(keys),
        **{key: covering[name] for name, key in keys.items()},
    )

# %% [markdown]
# ## Recap
#
# - Match alleles with care, and count what you drop.
# - Discover, tune and test in different people.
# - Adjust a score's variance as well as its mean.
# - Adjustment evens out who is flagged. Whether a flag means the same in every group is a question for outcomes.
#
# ## Limits
#
# The held-out people come from the same populations as the panel, and helped to define its PCs; an ancestry that the
# panel lacks may fare worse. Five continental labels hide much variety. Adjustment also removes any true difference
# in genetic risk between groups, and without outcomes we cannot tell how much. The simulated GWAS has no confounding.
# We do not impute, or check people for relatedness and sex mismatches. `read_vcf` and `read_bed` hold whole-number
# genotypes in memory: for imputed dosages or a biobank, use PLINK 2 or pgsc_calc and
# [bring the sums](own_cohort.ipynb).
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
# What does the usual genome-wide threshold cost? Of `leads`, the variants that clumping left, keep only those with a
# p-value of 5e-8 or less, and store the share of variance that they explain in the test sample in `strict_r2`.
# Compare it with the tuned score's.
# :::

# %% hint="Call explained with leads, 5e-8 and *test, and read r2." tags=["solution", "hide-cell"]
strict_r2 = float(explained(leads, 5e-8, *test)["r2"])
strict_r2
