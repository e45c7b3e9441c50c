"""`mccprs build`: check the parameters, run the chapters, render them and publish the pages."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import joblib
from filelock import FileLock

from mccprs._runtime.cache import code_version, file_digest
from mccprs._runtime.locations import PROJECT, cache_folder, data_folder
from mccprs._runtime.outputs import check_free, staged
from mccprs.book.chapters import Chapter, tags
from mccprs.book.contents import Contents, study_book, whole_book
from mccprs.book.distribution import repository
from mccprs.book.execute import execute
from mccprs.book.exports import FOLDER, take_files
from mccprs.book.parameters import ROLES, choose_comparison, parse_chapter_values
from mccprs.book.render import render
from mccprs.cohorts.datasets.downloads import DataUnavailable, fetch, manifest_rows
from mccprs.cohorts.parameters import Parameters
from mccprs.cohorts.study import BUILT_IN, Study, load_study, study_path

STAMP = "build-digest.txt"


def set_parameters(chapters: list[Chapter], given: Mapping[str, Any]) -> None:
    """Give each chapter the values that it declares. A name that none declares is an error."""
    declared = {name: default for chapter in chapters for name, default in chapter.defaults.items()}
    declared.pop("study", None)
    parsed = parse_chapter_values(given, dict.fromkeys(Parameters.model_fields) | declared)
    for chapter in chapters:
        chapter.values = {
            name: value for name, value in parsed.items() if name in chapter.defaults
        } | chapter.values


def set_comparisons(
    chapters: list[Chapter], study: Study, skipped: Sequence[Mapping[str, str]]
) -> None:
    """Settle each chapter's comparison before any runs, so that its parameters name only this study."""
    for chapter in chapters:
        names = {role: (chapter.defaults | chapter.values).get(role) for role in ROLES}
        chosen = choose_comparison(study, names, skipped, insist=chapter.values)
        for role, name in zip(ROLES, chosen, strict=True):
            if names[role] not in (None, name):
                chapter.values[role] = name


def public_files_present(chapters: list[Chapter]) -> list[str]:
    """Download what the chapters need now, so that a page that says "not run" is never kept too long."""
    if any("public-data" in tags(chapter.parameters_cell) for chapter in chapters):
        try:
            fetch(manifest_rows())
        except DataUnavailable as error:
            print(f"{error} Parts that need it will say that they were not run.", file=sys.stderr)
    return [name for name in manifest_rows() if (data_folder() / name).exists()]


def _show_effective_parameters(chapter: Chapter, study: Study) -> None:
    # A chapter with no study parameter brings its own study, whose values None stands for.
    from_study = study.parameters.model_dump(mode="json") if "study" in chapter.defaults else {}
    shown = {name: repr(value) for name, value in chapter.values.items()}
    if "study" in shown:
        shown["study"] = repr(Path(chapter.values["study"]).name)
    unset = [
        name for name, default in chapter.defaults.items() if default is None and name in from_study
    ]
    chapter.show_parameters({name: f"None  # here {from_study[name]!r}" for name in unset} | shown)


def run_chapters(
    contents: Contents,
    study_name: str,
    study: Study,
    given: Mapping[str, Any],
    skipped: Sequence[Mapping[str, str]] = (),
) -> None:
    set_parameters(contents.chapters, given)
    on_study = [chapter for chapter in contents.chapters if "study" in chapter.defaults]
    set_comparisons(on_study, contents.own_study or study, skipped)
    location = study_name if study_name in BUILT_IN else str(study_path(study_name).absolute())
    for chapter in on_study:
        chapter.values["study"] = location
    inputs = [file_digest(path) for path in (study_path(study_name), *study.files)]
    execute(contents.chapters, [inputs, public_files_present(contents.chapters)])
    for chapter in contents.chapters:
        _show_effective_parameters(chapter, study)
        if contents.own_study:
            chapter.keep_only_page_outputs()
            chapter.drop_paper_labels()
        chapter.show_numbers()


def _is_default(study_name: str) -> bool:
    """The book's own study, by name or by any copy of its file."""
    return file_digest(study_path(study_name)) == file_digest(study_path("simulated"))


def _own_book(study: Study) -> tuple[Contents, list[dict[str, str]]]:
    """Read the cohort here, so that a fault in it is reported once and before any notebook starts."""
    from mccprs.cohorts.cohort import load_cohort
    from mccprs.evaluation.analysis import Analysis

    cohort = load_cohort(study)
    for line in cohort.intake.losses():
        print(line, file=sys.stderr)
    analysis = Analysis(cohort, max(1, study.min_count))
    trained = {train for train, _ in analysis.plan.models}
    return study_book(analysis.study, trained), analysis.plan.skipped


def build_digest(study_name: str, only: Sequence[str], given: Mapping[str, Any]) -> str:
    """Changes with a book's sources, code and parameters, so that a stale build can be told."""
    patterns = ("_*.yml", "notebooks/*.py", "book/*.*", "book/_static/*")
    sources = sorted(path for pattern in patterns for path in PROJECT.glob(pattern))
    digests = [file_digest(path) for path in (study_path(study_name), *sources)]
    return joblib.hash(repr([digests, code_version(), sorted(only), sorted(given.items())]))


def build_book(study_name: str, out: Path, only: Sequence[str], given: Mapping[str, Any]) -> Path:
    """Build into `out`/html, and return the first page."""
    study = load_study(study_name).with_parameters(
        {k: v for k, v in given.items() if k in Parameters.model_fields}
    )
    repository()  # a bad address should stop the build now, and not after every chapter has run
    digest = build_digest(study_name, only, given)
    contents, skipped = (whole_book(), []) if _is_default(study_name) else _own_book(study)
    if only:
        contents = contents.only(only)
    check_free(out, ["html/index.html"])
    run_chapters(contents, study_name, study, given, skipped)
    exported = take_files(contents.chapters)
    print("Rendering", file=sys.stderr)
    work = cache_folder() / f"book-{joblib.hash([str(out.resolve()), code_version()])}"
    with FileLock(work.with_suffix(".lock")), staged(out, "html") as stage:
        shutil.copytree(render(contents, work), stage / "html")
        for name, content in exported.items():
            (stage / "html" / FOLDER).mkdir(exist_ok=True)
            (stage / "html" / FOLDER / name).write_bytes(content)
        (stage / "html" / STAMP).write_text(digest)
    return out / "html" / "index.html"
