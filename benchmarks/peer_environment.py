"""A peer that the project does not depend on gets an environment of its own, under _build."""

import subprocess
import sys
from pathlib import Path


def peer_python(name, requirements):
    folder, uv = Path(__file__).parents[1] / "_build" / name, [sys.executable, "-m", "uv", "-q"]
    subprocess.run([*uv, "venv", "--allow-existing", "-p", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "-p", folder, *requirements], check=True)
    return folder / "bin" / "python"
