"""Self-checks for students. They hold a fingerprint of the answer, so a glance does not give it away.

They are for learning, not for marking: a determined student can search for the answer.
"""

import hashlib
import math
from numbers import Real
from typing import Any


class NotYet(AssertionError):
    """The answer is missing or wrong. In a notebook only the message shows."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def fingerprint(name: str, value: float) -> str:
    return hashlib.sha256(f"{name} {value + 0.0:.3g}".encode()).hexdigest()[:12]


def check(name: str, value: Any, expected: str, hint: str) -> None:
    """Pass an answer that agrees to about three significant figures."""
    if not isinstance(value, Real) or not math.isfinite(value):
        raise NotYet(f"`{name}` is not a number yet. Hint: {hint}")
    if expected not in {fingerprint(name, float(value) * nudge) for nudge in (0.9995, 1, 1.0005)}:
        raise NotYet(f"{float(value):.4g} is not right. Hint: {hint}")
    print(f"Right: {name} = {float(value):.4g}")
