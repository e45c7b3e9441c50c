"""Genotypes from PLINK bed or VCF files, held in memory as counts of the alternate allele."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mccprs.arrays import Floats
from mccprs.errors import InputError

SITE = ["chrom", "pos", "id", "ref"]
UNNAMED = [".", "0", "<NON_REF>", "<*>"]


@dataclass(frozen=True, repr=False)
class Genotypes:
    """`dosages` is people by variants, NaN where missing.

    `variants` has chrom, pos, id, ref and alt, which is "." where the file names no alternate allele.
    `reference_copies` holds each SITE of several alternate alleles, where 2 - dosage would be too many.
    """

    people: pd.Index
    variants: pd.DataFrame
    dosages: Floats
    reference_copies: dict[tuple, Floats] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Genotypes({len(self.people):,} people, {len(self.variants):,} variants)"

    def keep(self, chosen: ArrayLike) -> "Genotypes":
        """The variants for which `chosen` is true."""
        mask = np.asarray(chosen, dtype=bool)
        variants = self.variants[mask].reset_index(drop=True)
        return replace(self, variants=variants, dosages=self.dosages[:, mask])


def existing(path: str | Path) -> Path:
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}.")
    return Path(path)


def chromosome_names(names: pd.Series) -> pd.Series:
    """One spelling for each chromosome, since tools differ.

    >>> chromosome_names(pd.Series(["chr1", "23", "chrM"])).tolist()
    ['1', 'X', 'MT']
    """
    bare = names.astype(str).str.upper().str.removeprefix("CHR")
    return bare.replace({"23": "X", "24": "Y", "26": "MT", "M": "MT"})


def _genotypes(people: ArrayLike, variants: pd.DataFrame, dosages: Floats) -> Genotypes:
    ref, alt = (variants[name].str.upper().replace(UNNAMED, ".") for name in ("ref", "alt"))
    # Where everyone has one allele, a bed file may give it as either of the two.
    turned = ((ref == ".") & (alt != ".")).to_numpy()
    dosages[:, turned] = 2 - dosages[:, turned]
    tidy = variants.assign(
        chrom=chromosome_names(variants["chrom"]),
        ref=ref.mask(turned, alt),
        alt=alt.mask(turned, ref),
    )
    alleles = tidy.drop_duplicates([*SITE, "alt"])
    reference_copies = {
        site: np.maximum(2 - dosages[:, rows.index].sum(axis=1), 0)
        for site, rows in alleles[alleles.duplicated(SITE, keep=False)].groupby(SITE)
    }
    return Genotypes(pd.Index(people, name="id"), tidy, dosages, reference_copies)


def read_bed(path: str | Path) -> Genotypes:
    """Genotypes from PLINK's binary format. PLINK's first allele is taken as alternate.

    Parameters
    ----------
    path : str or Path
        A .bed file, with its .bim and .fam beside it.
    """
    from bed_reader import open_bed

    path = existing(path)
    for suffix in (".bim", ".fam"):
        existing(path.with_suffix(suffix))
    try:
        with open_bed(path, count_A1=True) as bed:
            variants = pd.DataFrame(
                {
                    "chrom": bed.chromosome,
                    "pos": bed.bp_position,
                    "id": bed.sid,
                    "ref": bed.allele_2,
                    "alt": bed.allele_1,
                }
            )
            return _genotypes(bed.iid, variants, bed.read(dtype="float32"))
    except ValueError as error:
        raise InputError(f"{path.name} cannot be read as a PLINK bed file: {error}") from None


def read_vcf(path: str | Path) -> Genotypes:
    """Called genotypes (GT) from a VCF or BCF file, with one variant for each alternate allele.

    A haploid call counts twice, as it does in a bed file. A partly missing call is missing.

    Parameters
    ----------
    path : str or Path
        The file, which may be compressed.
    """
    from cyvcf2 import VCF

    path, rows, columns = existing(path), [], []
    try:
        file = VCF(str(path))
        people = file.samples
        for record in file if people else ():
            if "GT" not in record.FORMAT:
                raise ValueError(f"{record.CHROM}:{record.POS} has no GT field")
            # The last column is the phase; -1 is a missing allele, and -2 pads a haploid call.
            alleles = record.genotype.array()[:, :-1]
            ploidy, missing = (alleles != -2).sum(axis=1), (alleles == -1).any(axis=1)
            for number, alt in enumerate(record.ALT or ["."], start=1):
                copies = 2 * (alleles == number).sum(axis=1) / ploidy
                columns.append(np.where(missing, np.nan, copies).astype("float32"))
                site = (record.CHROM, record.POS, record.ID or ".", record.REF)
                rows.append((*site, alt, record.INFO.get("END", record.POS)))
        file.close()
    except Exception as error:  # cyvcf2 raises a bare Exception for a malformed record.
        raise InputError(f"{path.name} cannot be read as a VCF file: {error}") from None
    if not rows:
        raise InputError(f"{path.name} holds no genotypes.")
    variants = pd.DataFrame(rows, columns=[*SITE, "alt", "end"]).astype({"end": int})
    return _genotypes(people, variants, np.column_stack(columns))
