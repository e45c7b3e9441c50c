"""Genotype and weight files, filters, allele matching and sums."""

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

from mccprs._runtime.locations import data_folder
from mccprs.errors import InputError
from mccprs.practice.genotypes import thousand_genomes
from mccprs.practice.genotypes.files import Genotypes, read_bed, read_vcf
from mccprs.practice.genotypes.filters import filter_variants
from mccprs.practice.genotypes.matching import match_alleles, sum_scores
from mccprs.practice.genotypes.weights import COLUMNS, read_catalog, read_ldpred2, read_prscs

VCF_HEADER = """##fileformat=VCFv4.2
##contig=<ID=chr1>
##contig=<ID=chrX>
##INFO=<ID=END,Number=1,Type=Integer,Description="End">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=DS,Number=1,Type=Float,Description="Dosage">
"""
CATALOG_HEADER = "#pgs_id=trial\n#pgs_name=trial\n#trait_reported=trial\n#genome_build=GRCh38\n"
CATALOG_COLUMNS = "chr_name chr_position effect_allele other_allele effect_weight"


def write(path, *lines, header=""):
    path.write_text(header + "".join(line.replace(" ", "\t") + "\n" for line in lines))
    return path


def vcf(folder, *records):
    columns = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c"
    return write(folder / "calls.vcf", columns, *records, header=VCF_HEADER)


def genotypes(records, dosages):
    variants = pd.DataFrame(records, columns=["chrom", "pos", "ref", "alt"])
    values = np.array(dosages, dtype=float).T
    return Genotypes(pd.RangeIndex(len(values)), variants, values)


def weights(*rows):
    return pd.DataFrame(rows, columns=COLUMNS)


def test_vcf_and_bed_give_the_same_counts(tmp_path):
    expected = np.array([[0, 1, 2], [1, np.nan, 0], [1, np.nan, 2], [2, 0, np.nan]]).T
    text = vcf(
        tmp_path,
        "chr1 10 . A G . . . GT 0/0 1|0 1/1",
        "chr1 20 . C T,A . . . GT 1/2 ./1 2/2",
        "chrX 30 . G T . . . GT 1 0/0 .",
    )
    properties = {"iid": list("abc"), "chromosome": ["1", "1", "1", "23"]}
    properties |= {
        "bp_position": [10, 20, 20, 30],
        "allele_1": list("GTAT"),
        "allele_2": list("ACCG"),
    }
    to_bed(tmp_path / "calls.bed", expected, properties)
    for found in (read_vcf(text), read_bed(tmp_path / "calls.bed")):
        np.testing.assert_array_equal(found.dosages, expected)
        assert list(found.people) == list("abc")
        assert found.variants[["chrom", "pos", "ref", "alt"]].to_numpy().tolist() == [
            ["1", 10, "A", "G"],
            ["1", 20, "C", "T"],
            ["1", 20, "C", "A"],
            ["X", 30, "G", "T"],
        ]


def test_unusable_genotype_files_are_named(tmp_path):
    with pytest.raises(InputError, match="no GT field"):
        read_vcf(vcf(tmp_path, "chr1 10 . A G . . . DS 0.1 1 2"))
    with pytest.raises(InputError, match="no genotypes"):
        read_vcf(vcf(tmp_path))
    with pytest.raises(InputError, match="cannot be read as a VCF"):
        read_vcf(write(tmp_path / "words.vcf", "hello"))
    with pytest.raises(InputError, match=r"no file .*\.bim"):
        read_bed(write(tmp_path / "lone.bed", "hello"))
    to_bed(tmp_path / "cut.bed", np.ones((9, 9)))
    (tmp_path / "cut.bed").write_bytes((tmp_path / "cut.bed").read_bytes()[:-2])
    with pytest.raises(InputError, match="cannot be read as a PLINK"):
        read_bed(tmp_path / "cut.bed")


def test_filters_at_their_boundaries():
    common = [0, 1] * 50
    columns = {
        "kept": [[2] * 98 + [1] * 2, [np.nan] * 5 + common[5:]],
        "too rare": [[2] * 99 + [1]],
        "too often missing": [[np.nan] * 6 + common[6:], [np.nan] * 100],
        "poorly imputed": [common],
        "not on an autosome": [common],
    }
    records = [(chrom, 1, "A", "G") for chrom in "111111X"]
    people = genotypes(records, [column for group in columns.values() for column in group])
    verdicts = filter_variants(people, info=[1, 0.81, 1, 1, 1, 0.8, 1])
    assert list(verdicts) == [name for name, group in columns.items() for _ in group]
    with pytest.raises(InputError, match="7 variants but 1 info"):
        filter_variants(people, info=[1])


@pytest.mark.parametrize(
    ("record", "alleles", "status", "copies"),
    [
        (("A", "G"), ("G", "A"), "direct", [0, 1, 2, 2, 1.25]),
        (("A", "G"), ("A", "G"), "swapped", [2, 1, 0, 0, 0.75]),
        (("A", "G"), ("C", "T"), "flipped", [0, 1, 2, 2, 1.25]),
        (("A", "G"), ("T", "C"), "flipped and swapped", [2, 1, 0, 0, 0.75]),
        (("A", "G"), ("A", ""), "swapped", [2, 1, 0, 0, 0.75]),
        (("A", "AT"), ("AT", "A"), "direct", [0, 1, 2, 2, 1.25]),
        (("A", "G"), ("T", ""), "other alleles", None),
        (("A", "G"), ("A", "C"), "other alleles", None),
        (("A", "T"), ("A", "T"), "ambiguous", None),
        (("C", "G"), ("G", ""), "ambiguous", None),
    ],
)
def test_each_kind_of_match_counts_the_right_allele(record, alleles, status, copies):
    people = genotypes([("1", 5, *record)], [[0, 1, 2, 2, np.nan]])
    matched = match_alleles(weights(("1", 5, *alleles, 3.0), ("2", 5, "G", "A", 9.0)), people)
    assert list(matched["status"]) == [status, "missing"]
    with pytest.raises(InputError, match="of the score's 2 variants"):
        sum_scores(matched, people)
    if copies:
        assert list(sum_scores(matched, people, min_overlap=0.5)) == [3 * c for c in copies]


def test_repeats_are_dropped_and_a_trusted_strand_is_used():
    records = [
        (1, "A", "G"),
        (1, "A", "C"),
        (2, "A", "G"),
        (2, "A", "G"),
        (3, "A", "G"),
        (4, "A", "T"),
    ]
    people = genotypes([("1", *record) for record in records], [[0, 1]] * 6)
    rows = [(1, "C", "A"), (2, "G", "A"), (3, "G", "A"), (3, "A", "G"), (4, "A", "T")]
    matched = match_alleles(weights(*[("1", *row, 1.0) for row in rows]), people, True)
    assert list(matched["status"]) == ["direct", *["duplicated"] * 3, "swapped"]
    assert list(matched["column"]) == [1, -1, -1, -1, 5]
    with pytest.raises(InputError, match="matched to other genotypes"):
        sum_scores(matched, people.keep([False] + [True] * 5), min_overlap=0)


def scored(people, *rows):
    return sum_scores(
        match_alleles(weights(*[("1", *row) for row in rows]), people), people
    ).tolist()


@pytest.mark.parametrize(
    "records",
    [
        ["G A,T . . . GT 0/1 1/2 2/2"],
        ["G A,T,<NON_REF> . . . GT 0/1 1/2 2/2"],
        ["G A,* . . . GT 0/1 1/2 2/2"],
        ["G A . . . GT 0/1 1/0 0/0", "G T . . . GT 0/0 0/1 1/1"],
        ["G <*> . . . GT 0/0 0/0 0/0", "G T . . . GT 0/0 0/1 1/1", "G A . . . GT 0/1 1/0 0/0"],
    ],
    ids=["joined", "gVCF", "deleted", "split", "split gVCF"],
)
def test_a_third_allele_is_not_counted_as_the_reference(tmp_path, records):
    people = read_vcf(vcf(tmp_path, *[f"chr1 10 rs1 {record}" for record in records]))
    for kept in (people, people.keep(people.variants["alt"] == "A")):
        assert scored(kept, (10, "G", "A", 1)) == scored(kept, (10, "C", "T", 1)) == [1, 0, 0]
        assert scored(kept, (10, "A", "G", 1)) == [1, 1, 0]


@pytest.mark.parametrize(("ids", "copies"), [("xx", [1, 0, 0]), ("xy", [1, 1, 2])])
def test_split_records_are_one_site_unless_named_apart_as_for_plink(tmp_path, ids, copies):
    alleles = {"allele_1": ["A", "T"], "allele_2": ["G", "G"], "sid": list(ids)}
    site = {"chromosome": ["1", "1"], "bp_position": [10, 10]}
    to_bed(tmp_path / "split.bed", np.array([[1.0, 0], [1, 1], [0, 2]]), alleles | site)
    assert scored(read_bed(tmp_path / "split.bed"), (10, "G", "A", 1)) == copies


@pytest.mark.parametrize("alt", ["T", ".", "<NON_REF>", "<*>", "T,<NON_REF>", "0 C", "C 0"])
def test_a_score_is_the_same_in_a_batch_where_nobody_has_the_alternate_allele(tmp_path, alt):
    if " " in alt:
        first, second = alt.split()
        alleles = {"allele_1": [first, "A"], "allele_2": [second, "G"]}
        sites = {"chromosome": ["1", "1"], "bp_position": [20, 30]}
        dosages = np.column_stack([np.full(3, 2.0 if first == "C" else 0.0), [0, 1, 2]])
        to_bed(tmp_path / "calls.bed", dosages, alleles | sites)
        people = read_bed(tmp_path / "calls.bed")
    else:
        records = f"chr1 20 . C {alt} . . . GT 0/0 0/0 0/0", "chr1 30 . G A . . . GT 0/0 0/1 1/1"
        people = read_vcf(vcf(tmp_path, *records))
    for other in ("T", ""):
        assert scored(people, (20, "C", other, 5), (30, "A", "G", 1)) == [10, 11, 12]
    for other in ("C", ""):
        assert scored(people, (20, "T", other, 5), (30, "A", "G", 1)) == [0, 1, 2]


@pytest.mark.parametrize(
    ("alleles", "status"),
    [
        ([("C", "G")], "ambiguous"),
        ([("C", "CT")], "other alleles"),
        ([("G", "A")], "other alleles"),
        ([("D", "")], "other alleles"),
        ([("T", "C"), ("C", "T")], "duplicated"),
        ([("T", "C"), ("A", "C")], "direct"),
    ],
)
def test_a_reference_allele_alone_matches_only_what_it_confirms(tmp_path, alleles, status):
    people = read_vcf(vcf(tmp_path, "chr1 20 . C . . . . GT 0/0 0/0 0/0"))
    matched = match_alleles(weights(*[("1", 20, *pair, 1.0) for pair in alleles]), people)
    assert set(matched["status"]) == {status}


def test_what_a_gvcf_does_not_name_is_not_guessed(tmp_path):
    block = "chr1 20 . C <NON_REF> . . END=25 GT 0/0 0/0 0/0"
    people = read_vcf(vcf(tmp_path, block, "chr1 30 . G <NON_REF> . . . GT 0/0 0/1 0/0"))
    assert scored(people, (20, "C", "T", 1), (30, "A", "G", 1)) == [2, 2, 2]
    outside = weights(("1", 19, "C", "T", 1), ("1", 26, "C", "T", 1), ("2", 22, "C", "T", 1))
    assert set(match_alleles(outside, people)["status"]) == {"missing"}
    for inside in (21, 25):
        with pytest.raises(InputError, match=f"1:{inside} .* --gvcf2vcf"):
            scored(people, (inside, "C", "T", 1))


def catalog(folder, values, label="NR", columns=""):
    lines = [f"1 {10 + row} G A {value}" for row, value in enumerate(values)]
    header = f"{CATALOG_HEADER}#weight_type={label}\n"
    path = write(folder / "score.txt", CATALOG_COLUMNS + columns, *lines, header=header)
    return read_catalog(path, "GRCh38")


@pytest.mark.parametrize("label", ["OR", "HR", "Odds Ratio", "hazard_ratio", "relative risk"])
def test_weights_labelled_as_ratios_are_refused(tmp_path, label):
    with pytest.raises(InputError, match="natural logs"):
        catalog(tmp_path, [1.2], label)


def test_every_reader_refuses_values_that_are_plainly_ratios(tmp_path):
    ratios, path = [1.2, 0.9, 1.05, 1.1, 3.7], tmp_path / "weights.txt"
    rows = [f"1 {10 + row} G A {ratio}" for row, ratio in enumerate(ratios)]
    for read in (
        lambda: catalog(tmp_path, ratios),
        lambda: catalog(tmp_path, ratios, "log(OR)"),
        lambda: read_prscs(write(path, *[f"1 rs{row}" for row in rows])),
        lambda: read_ldpred2(write(path, "chr pos a1 a0 beta_est", *rows)),
        lambda: read_ldpred2(write(path, "chr pos a1 a0 OR", rows[0]), "OR"),
    ):
        with pytest.raises(InputError, match="natural logs"):
            read()


@pytest.mark.parametrize(
    ("values", "label"),
    [
        ([0.2, -0.1, 0.05], "OR"),
        ([0.2, 0.1, 1.3], "log(OR)"),
        ([0.2, 0.1, 1.3], "NR"),
        ([1, 1, 1], "Unweighted"),
        ([1.2, 0.9, 1.1], "beta"),
    ],
)
def test_additive_weights_are_not_taken_for_ratios(tmp_path, values, label):
    assert catalog(tmp_path, values, label)["weight"].tolist() == values


def test_weights_for_each_genotype_are_refused_unless_additive(tmp_path):
    columns = " dosage_0_weight dosage_1_weight dosage_2_weight"
    assert catalog(tmp_path, ["0.3 0 0.3 0.6"], columns=columns)["weight"].item() == 0.3
    for value, extra in [("1 0 0.1 5", columns), ("1 True", " is_haplotype")]:
        with pytest.raises(InputError, match="not additive"):
            catalog(tmp_path, [value], columns=extra)


def test_an_allele_that_is_not_bases_is_left_out_and_reported(tmp_path):
    lines = CATALOG_COLUMNS, "1 5 D I 1", "1 6 g a 1"
    table = read_catalog(write(tmp_path / "a.txt", *lines, header=CATALOG_HEADER), "GRCh38")
    people = genotypes([("1", 5, "AT", "A"), ("1", 6, "A", "G")], [[0, 1]] * 2)
    assert list(match_alleles(table, people)["status"]) == ["other alleles", "direct"]


def test_another_build_matches_nothing_and_says_so():
    people = genotypes([("1", 5, "A", "G")], [[0, 1]])
    with pytest.raises(InputError, match="same genome build"):
        sum_scores(match_alleles(weights(("1", 6, "G", "A", 1.0)), people), people)


def test_the_three_weight_formats_agree(tmp_path):
    catalog = [CATALOG_COLUMNS, "1 10 G A 0.5", "2 20 T C -2e-3"]
    ldpred = [
        '"chr" "pos" "a0" "a1" "beta" "beta_est"',
        '"1" 1 10 "A" "G" 9 0.5',
        '"2" 2 20 "C" "T" 9 -2e-3',
    ]
    for table in (
        read_catalog(write(tmp_path / "a.txt", *catalog, header=CATALOG_HEADER), "GRCh38"),
        read_prscs(
            write(tmp_path / "1", "1 rs1 10 G A 0.5"), write(tmp_path / "2", "2 rs2 20 T C -2e-3")
        ),
        read_ldpred2(write(tmp_path / "b.txt", *ldpred)),
    ):
        assert table.to_numpy().tolist() == [["1", 10, "G", "A", 0.5], ["2", 20, "T", "C", -0.002]]


def test_harmonised_positions_win_and_unmapped_variants_count_as_missing(tmp_path):
    header = CATALOG_HEADER.replace("GRCh38", "GRCh37") + "#HmPOS_build=GRCh38\n"
    header += "#HmPOS_date=2022-07-29\n"
    lines = [CATALOG_COLUMNS + " hm_source hm_chr hm_pos", "1 9 G A 1 liftover 1 5"]
    path = write(tmp_path / "a.txt", *lines, "1 5 G A 1 Unknown  ", header=header)
    people = genotypes([("1", 5, "A", "G")], [[0, 1]])
    matched = match_alleles(read_catalog(path, "GRCh38"), people)
    assert list(matched["status"]) == ["direct", "missing"]


def test_unusable_weight_files_are_named(tmp_path):
    path = tmp_path / "weights.txt"
    with pytest.raises(InputError, match="no file"):
        read_catalog(path, "GRCh38")
    with pytest.raises(InputError, match="GRCh38, not GRCh37"):
        read_catalog(write(path, CATALOG_COLUMNS, "1 10 G A 1", header=CATALOG_HEADER), "GRCh37")
    write(path, CATALOG_COLUMNS + " is_recessive", "1 10 G A 1 True", header=CATALOG_HEADER)
    with pytest.raises(InputError, match="not additive"):
        read_catalog(path, "GRCh38")
    with pytest.raises(InputError, match="Catalog's format"):
        read_catalog(write(path, "hello"), "GRCh38")
    with pytest.raises(InputError, match="PRS-CS writes 6"):
        read_prscs(path)
    with pytest.raises(InputError, match="not numbers"):
        read_prscs(write(path, "1 rs1 10 G A NA"))
    with pytest.raises(InputError, match="lacks 'beta_est'"):
        read_ldpred2(write(path, "chr pos a0 a1 beta", "1 10 A G 1"))


def test_real_sums_equal_pgsc_calc(public_data):
    example = thousand_genomes.scoring_example()
    people = read_vcf(example.vcf)
    people = people.keep(filter_variants(people, maf=0) == "kept")
    sums = sum_scores(match_alleles(read_catalog(example.scoring_file, "GRCh38"), people), people)
    assert len(sums) == 3202
    np.testing.assert_allclose(sums, example.pgsc_calc_sums[sums.index], rtol=0, atol=1e-9)


@pytest.mark.skipif(not (data_folder() / "formats").is_dir(), reason="needs PLINK 2's output")
def test_real_sums_equal_plink_2():
    folder = data_folder() / "formats"
    people = read_bed(folder / "1000g_PGS000586.bed")
    listed = pd.read_csv(folder / "weights.tsv", sep="\t").merge(people.variants, on="id")
    other = listed["ref"].where(listed["effect_allele"] == listed["alt"], listed["alt"])
    table = listed.assign(effect=listed["effect_allele"], other=other, weight=listed["PGS000586"])
    sums = sum_scores(match_alleles(table[COLUMNS], people), people)
    plink = pd.read_csv(folder / "plink2_sums.sscore.gz", sep="\t", index_col="IID")
    np.testing.assert_allclose(sums, plink["PGS000586_SUM"][sums.index], rtol=0, atol=1e-9)
