"""Run real commands in a scratch folder, and show them as a terminal would."""

import shlex
import tempfile
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner
from IPython.display import Markdown, display

from mccprs.cli.commands import main


class Terminal:
    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)

    def run(self, command: str, fails: bool = False) -> None:
        """Run an `mccprs` command. If it does not end as the page says, the page fails."""
        with chdir(self.folder):
            result = CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False)
        if bool(result.exit_code) != fails:
            raise RuntimeError(f"`{command}` ended with status {result.exit_code}: {result.output}")
        display(
            Markdown(f"```console\n$ {command}\n{result.stderr if fails else result.stdout}```")
        )

    def show(self, name: str) -> None:
        display(Markdown(f"```yaml\n{(self.folder / name).read_text(encoding='utf-8')}```"))
