"""The command line. Each command imports what it needs, so that `--help` is instant."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mccprs import __version__
from mccprs.errors import InputError

if TYPE_CHECKING:
    from mccprs.scoring.model_file import SavedModel

Pairs = tuple[tuple[str, str], ...]

PATH = click.Path(path_type=Path)
parameter_option = click.option(
    "-p",
    "--parameter",
    "pairs",
    nargs=2,
    multiple=True,
    metavar="NAME VALUE",
    help="Set a parameter; repeatable.",
)


def _environment_option(flag: str, variable: str, **settings: Any) -> Any:
    """An option that reaches worker processes and notebook kernels, for as long as the command runs."""

    def set_variable(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value is not None:
            before = os.environ.get(variable, "")
            context.call_on_close(lambda: os.environ.update({variable: before}))
            os.environ[variable] = str(value)

    return click.option(flag, expose_value=False, callback=set_variable, **settings)


jobs_option = _environment_option(
    "--jobs",
    "MCCPRS_JOBS",
    type=click.IntRange(min=1),
    help="Worker processes. Results do not depend on it.",
)
scheduler_option = _environment_option(
    "--scheduler",
    "MCCPRS_SCHEDULER",
    metavar="ADDRESS",
    help="Send simulations, and nothing else, to a Dask cluster.",
)


def chapter_options(command: Any) -> Any:
    """`--only a b c`. A click option takes one value, so the rest arrive as arguments."""
    command = click.argument("more_chapters", nargs=-1, metavar="")(command)
    return click.option("--only", multiple=True, metavar="CHAPTER...", help="Just these chapters.")(
        command
    )


def _chapters(only: tuple[str, ...], more: tuple[str, ...]) -> tuple[str, ...]:
    if more and not only:
        raise click.UsageError(f"Unexpected {more[0]!r}. Chapters go after --only.")
    return only + more


@contextmanager
def _book_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}. Install mccprs with its extra [book]."
        ) from None


class Commands(click.Group):
    """Ends a user's error with one message, and no traceback."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}.") from None


def _warn(lines: list[str]) -> None:
    for line in lines:
        click.echo(line, err=True)


def _refuse_as_output(out: Path, inputs: list[Path]) -> None:
    if out.exists() and any(path.exists() and path.samefile(out) for path in inputs):
        raise InputError(f"{out} is an input of this command. Choose another --out.")


@click.group(cls=Commands)
@click.version_option(__version__)
def main() -> None:
    """Polygenic risk prediction that knows when it is unsure.

    A STUDY is a study file, or one of the built-in studies `simulated`, `nhanes`, `nhanes_clinical`
    and `nhanes_mortality`.
    """


@main.command()
@click.option(
    "--study", default="simulated", metavar="STUDY", help="Default: the simulated cohorts."
)
@click.option(
    "--out", type=PATH, default="_build", show_default=True, help="The pages go in its folder html."
)
@chapter_options
@parameter_option
@jobs_option
@scheduler_option
def build(
    study: str, out: Path, only: tuple[str, ...], more_chapters: tuple[str, ...], pairs: Pairs
) -> None:
    """Run the notebooks and render the book."""
    with _book_extra():
        from mccprs.book.build import build_book

        click.echo(f"Open {build_book(study, out, _chapters(only, more_chapters), dict(pairs))}")


@main.command()
@click.option("--out", type=PATH, required=True, metavar="DIR")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    help="Gives a class its own data and answers.",
)
@chapter_options
@jobs_option
def course(out: Path, seed: int, only: tuple[str, ...], more_chapters: tuple[str, ...]) -> None:
    """Write student notebooks, the instructor's set and the slides."""
    with _book_extra():
        from mccprs.book.course.material import write_course

        write_course(out, seed, _chapters(only, more_chapters))
    click.echo(f"Wrote students, instructor and slides.html to {out}")


@main.command()
@click.argument("study")
@click.option(
    "--out", type=PATH, default="_build/results", show_default=True, help="Folder for the tables."
)
@click.option("--model", type=PATH, metavar="MODEL", help="Judge this saved model, and fit none.")
@parameter_option
@jobs_option
def evaluate(study: str, out: Path, model: Path | None, pairs: Pairs) -> None:
    """Write the result tables, without notebooks."""
    from mccprs.cohorts.study import load_study

    loaded = load_study(study).with_parameters(dict(pairs))

    from mccprs.cli.export import write_results
    from mccprs.cohorts.sources import Intake

    record = write_results(loaded, out, model)
    _warn(Intake(**record["rows"]).losses())
    for entry in record["skipped"]:
        click.echo("Skipped {outcome}: {population} {reason}.".format(**entry), err=True)
    for line in record["without_risk"]:
        click.echo(f"No risk, PPV or net benefit for {line}", err=True)
    for line in record.get("notes", []):
        click.echo(line)
    click.echo(f"Wrote the tables to {out}")


@main.command()
@click.argument("study", default="simulated")
@click.option("--out", type=PATH, required=True, metavar="SWEEP.csv")
@click.option(
    "--seeds", type=click.IntRange(1, 100_000), default=20, show_default=True, help="How many."
)
@click.option(
    "--vary",
    nargs=2,
    multiple=True,
    metavar="NAME A,B,C",
    help="Values of a parameter; repeatable.",
)
@parameter_option
@jobs_option
@scheduler_option
def sweep(study: str, out: Path, seeds: int, vary: Pairs, pairs: Pairs) -> None:
    """Repeat the headline figures over seeds and settings."""
    from mccprs._runtime.outputs import spreadsheet_safe, staged_file
    from mccprs.cohorts.parameters import split_list
    from mccprs.cohorts.study import load_study
    from mccprs.experiments.sweeps import over_seeds

    loaded = load_study(study).with_parameters(dict(pairs))
    if os.environ.get("MCCPRS_SCHEDULER") and loaded.source != "simulator":
        raise InputError(
            "Participant data never leaves this machine, so --scheduler is for the simulated study only."
        )
    grid = {name: split_list(values) for name, values in vary}
    if "outcomes" in grid or not all(grid.values()):
        raise InputError(
            "--vary takes a parameter and its values, as in `--vary alpha 0.05,0.1`. Outcomes go in -p."
        )
    with staged_file(out) as path:
        table = over_seeds(loaded, range(loaded.seed, loaded.seed + seeds), grid)
        spreadsheet_safe(table).to_csv(path, index=False, float_format="%.10g")
    click.echo(f"Wrote {out}")


@main.command()
@click.argument("files", nargs=-1, required=True, type=PATH, metavar="COHORT_FILE...")
@click.option("--out", type=PATH, default="study.yml", show_default=True)
def init(files: tuple[Path, ...], out: Path) -> None:
    """Draft a study file from one or more cohort files."""
    from mccprs.cli.draft import draft_study

    draft_study(files, out)
    click.echo(f"Wrote {out}. Check the role of each column, then run: mccprs check {out}")


@main.command()
@click.argument("study")
@parameter_option
def check(study: str, pairs: Pairs) -> None:
    """Report what was read and dropped, and what it can support."""
    from mccprs.cli.check import report
    from mccprs.cohorts.cohort import load_cohort
    from mccprs.cohorts.study import load_study

    click.echo(report(load_cohort(load_study(study).with_parameters(dict(pairs)))))


@main.command()
@click.argument("study")
@click.option("--outcome", required=True, metavar="NAME")
@click.option("--out", type=PATH, required=True, metavar="MODEL")
@click.option("--train", metavar="POPULATION", help="Default: the first that the study lists.")
@parameter_option
def fit(study: str, outcome: str, out: Path, train: str | None, pairs: Pairs) -> None:
    """Save a model, calibrated in each of the study's populations."""
    from mccprs.cohorts.cohort import load_cohort
    from mccprs.cohorts.study import load_study
    from mccprs.scoring.fit import fit_study

    cohort = load_cohort(load_study(study).with_parameters(dict(pairs) | {"outcomes": [outcome]}))
    _refuse_as_output(out, [Path(study), *cohort.study.files])
    _warn(cohort.intake.losses())
    _save(*fit_study(cohort, outcome, train), out)


@main.command()
@click.argument("model", type=PATH)
@click.argument("study")
@click.option(
    "--out", type=PATH, required=True, metavar="COPY", help="The model itself stays as it is."
)
@parameter_option
def recalibrate(model: Path, study: str, out: Path, pairs: Pairs) -> None:
    """Save a copy of a model that also serves a study's populations."""
    from mccprs.cohorts.study import load_study
    from mccprs.scoring.model import load_model
    from mccprs.scoring.recalibrate import recalibrated
    from mccprs.scoring.site import load_site

    loaded, original = load_study(study).with_parameters(dict(pairs)), load_model(model)
    _refuse_as_output(out, [model, Path(study), *loaded.files])
    cohort, notes = load_site(original, loaded)
    _warn(cohort.intake.losses() + notes)
    _save(*recalibrated(original, cohort), out)


def _save(model: "SavedModel", notes: list[str], out: Path) -> None:
    from mccprs._runtime.outputs import staged_file

    _warn(notes)
    with staged_file(out) as path:
        path.write_text(model.model_dump_json(), encoding="utf-8")
    click.echo(f"Wrote {out}: trained on {model.train}, calibrated for {', '.join(model.groups)}.")
    click.echo(f"Context: {', '.join(one.name for one in model.context) or 'none'}.")
    if model.horizon:
        click.echo(f"Calls and risks are for the outcome by time {model.horizon:g}.")


@main.command()
@click.argument("model", type=PATH)
@click.argument("people", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="CALLS.csv")
@click.option("--alpha", metavar="A", help="Default: the study's.")
@click.option(
    "--join",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="More columns, matched by ID; repeatable.",
)
def predict(
    model: Path, people: Path, out: Path, alpha: str | None, join: tuple[Path, ...]
) -> None:
    """Score new people, each against their own population's calibration."""
    from mccprs.scoring.model import load_model
    from mccprs.scoring.predict import predict_file

    _refuse_as_output(out, [model, people, *join])
    if re.fullmatch(r"\.(xlsx?|parquet|tsv|gz|zip|zst|json|dta)", out.suffix.lower()):
        raise InputError(f"The calls are written as plain CSV, so {out.name} should end in .csv.")
    click.echo("\n".join(predict_file(load_model(model), [people, *join], out, alpha)))


@main.command()
@click.option("--out", type=PATH, default=".", help="Default: this folder.")
@click.option("--seed", type=click.IntRange(0), default=0)
def example(out: Path, seed: int) -> None:
    """Write simulated cohort files to practise on."""
    from mccprs.cli.examples import write_examples

    click.echo("Wrote " + ", ".join(write_examples(out, seed)))


@main.command()
def download() -> None:
    """Fetch the public data that the book uses."""
    from mccprs._runtime.locations import data_folder
    from mccprs.cohorts.datasets.downloads import fetch, manifest_rows

    click.echo(f"{len(fetch(manifest_rows()))} verified files are in {data_folder()}")
