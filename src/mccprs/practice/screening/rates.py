"""How well a rule's flags find the cases."""

from numpy.typing import ArrayLike

from mccprs.conformal.pvalues import case_mask
from mccprs.evaluation.validity import share


def flag_rates(y: ArrayLike, flags: ArrayLike) -> dict[str, float]:
    """Sensitivity, specificity, PPV and the share flagged, with exact intervals, and F1."""
    is_case, flagged = case_mask(y), case_mask(flags)
    found = (is_case & flagged).sum()
    rates = (
        share("sensitivity", found, is_case.sum())
        | share("specificity", (~is_case & ~flagged).sum(), (~is_case).sum())
        | share("ppv", found, flagged.sum())
        | share("flagged", flagged.sum(), len(flagged))
        | {"f1": 2 * found / max(1, is_case.sum() + flagged.sum())}
    )
    return {name: float(value) for name, value in rates.items()}
