"""Line a score's alleles up with the genotypes, and add up the weights."""

import numpy as np
import pandas as pd

from mccprs.errors import InputError
from mccprs.practice.genotypes.files import SITE, Genotypes
from mccprs.practice.genotypes.filters import allele_frequency

USED = ["direct", "swapped", "flipped", "flipped and swapped"]
STATUSES = [*USED, "ambiguous", "duplicated", "other alleles", "missing"]
COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A"}


def _pairs(weights: pd.DataFrame, variants: pd.DataFrame) -> pd.DataFrame:
    """Each weight beside each record at its position, with the `rank` in STATUSES of their fit."""
    records = variants[["chrom", "pos", "ref", "alt"]].assign(column=np.arange(len(variants)))
    pairs = weights[["chrom", "pos", "effect", "other"]].reset_index(names="row")
    pairs = pairs.merge(records, on=["chrom", "pos"])
    effect, other, ref = pairs["effect"], pairs["other"], pairs["ref"]
    # A record that names no alternate allele takes the score's. One longer than the reference
    # allele will not do, since it might be the reference of a deletion.
    offered = other.where(effect == ref, effect)
    suits = offered.str.fullmatch("[ACGT]*") & (offered.str.len() <= ref.str.len())
    pairs["unnamed"] = (pairs["alt"] == ".") & (ref != ".") & (effect != "") & suits
    pairs["alt"] = alt = pairs["alt"].mask(pairs["unnamed"], offered)
    # Only single bases are flipped, and only when both alleles are there to confirm it.
    turned_effect, turned_other = effect.map(COMPLEMENT), other.map(COMPLEMENT)
    fits = [
        (effect == alt) & ((other == ref) | (other == "")),
        (effect == ref) & ((other == alt) | (other == "")),
        (turned_effect == alt) & (turned_other == ref),
        (turned_effect == ref) & (turned_other == alt),
    ]
    return pairs.assign(rank=np.select(fits, range(len(USED)), STATUSES.index("other alleles")))


def _refuse_blocks(absent: pd.DataFrame, variants: pd.DataFrame) -> None:
    """A gVCF's block says that people have the reference allele, but not which allele that is."""
    if "end" not in variants:
        return
    for chrom, blocks in variants.query("alt == '.' and end > pos").groupby("chrom"):
        wanted = absent.loc[absent["chrom"] == chrom, "pos"].dropna().to_numpy(dtype=int)
        begun, ended = (np.sort(blocks[edge]).searchsorted(wanted) for edge in ("pos", "end"))
        if (begun > ended).any():
            raise InputError(
                f"The score's variant at {chrom}:{wanted[begun > ended][0]} lies inside a gVCF block, "
                "which does not give its allele. Expand the blocks with `bcftools convert --gvcf2vcf`."
            )


def match_alleles(
    weights: pd.DataFrame, genotypes: Genotypes, keep_ambiguous: bool = False
) -> pd.DataFrame:
    """`weights`, with each variant's `status` and its `column` in the dosages (-1 if unused).

    The effect allele is the alternate one ("direct") or the reference ("swapped"), perhaps on the other
    strand ("flipped"). A site where everyone has the reference allele is used too.

    Parameters
    ----------
    weights : DataFrame
        Columns chrom, pos, effect, other and weight, as the weight readers give.
    genotypes : Genotypes
        In the same genome build.
    keep_ambiguous : bool
        Vouch for the strand. Otherwise A/T and C/G variants are "ambiguous", and unused.
    """
    weights = weights.reset_index(drop=True)
    pairs = _pairs(weights, genotypes.variants)
    _refuse_blocks(weights.drop(pairs["row"]), genotypes.variants)
    # A record that names both alleles comes before one that names only the reference.
    pairs["order"] = pairs["rank"].mask(pairs["unnamed"] & (pairs["rank"] < len(USED)), len(USED))
    pairs["tied"] = pairs.duplicated(["row", "order"], keep=False)
    best = pairs.sort_values("order").drop_duplicates("row").set_index("row")
    status = best["rank"].map(dict(enumerate(STATUSES))).astype(str)
    if not keep_ambiguous:
        status[status.isin(USED) & (best["ref"].map(COMPLEMENT) == best["alt"])] = "ambiguous"
    # With two equal records for a weight, or two weights for a record, any choice would be a guess.
    used = status.isin(USED)
    shared = best.assign(used=used).duplicated(["used", "column", "alt"], keep=False)
    status[used & (best["tied"] | shared)] = "duplicated"
    return weights.assign(
        status=pd.Categorical(status.reindex(weights.index, fill_value="missing"), STATUSES),
        column=best["column"][status.isin(USED)].reindex(weights.index, fill_value=-1),
    )


def sum_scores(matched: pd.DataFrame, genotypes: Genotypes, min_overlap: float = 0.75) -> pd.Series:
    """Each person's weighted count of effect alleles. A missing call gets the sample's mean dosage.

    Copies of the reference allele exclude every alternate allele of a site, also where the site is split
    over records with one ID. Records with different IDs are separate variants, as in PLINK 2 and
    pgsc_calc: each counts the other's alternate allele as its reference.

    Parameters
    ----------
    matched : DataFrame
        From `match_alleles` on the same genotypes.
    genotypes : Genotypes
        The people to score.
    min_overlap : float
        The least share of the score's variants that must be used.
    """
    used = matched[matched["status"].isin(USED)]
    if used.empty or len(used) / len(matched) < min_overlap:
        raise InputError(
            f"Only {len(used):,} of the score's {len(matched):,} variants match the genotypes, "
            f"and min_overlap is {min_overlap:g}. Are both in the same genome build?"
        )
    columns = used["column"].to_numpy()
    records = genotypes.variants.reindex(index=columns, columns=[*SITE, "alt"])
    if (records["pos"].to_numpy() != used["pos"].to_numpy(dtype=float)).any():
        raise InputError("The weights were matched to other genotypes. Match them again.")
    copies = genotypes.dosages[:, columns].astype(float)
    # An allele that the file does not name may or may not be the score's.
    copies[(copies > 0) & (records["alt"] == ".").to_numpy()] = np.nan
    sites = list(records[SITE].itertuples(index=False, name=None))
    for index in np.flatnonzero(used["status"].isin(["swapped", "flipped and swapped"])):
        copies[:, index] = genotypes.reference_copies.get(sites[index], 2 - copies[:, index])
    mean = 2 * allele_frequency(copies)
    if np.isnan(mean).any():
        raise InputError(f"{np.isnan(mean).sum()} matched variants have no calls. Filter them out.")
    copies = np.where(np.isnan(copies), mean, copies)
    return pd.Series(copies @ used["weight"].to_numpy(), genotypes.people, name="score")
