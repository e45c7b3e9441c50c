"""What a score adds to a model of covariates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import average_precision_score, log_loss, r2_score

from mccprs.conformal.logistic import fit_logistic, with_intercept
from mccprs.errors import InputError, listing
from mccprs.evaluation.nri import nri
from mccprs.evaluation.roc import Z, auroc, by_class, paired_auroc_test


def nagelkerke_r2(y: ArrayLike, risk: ArrayLike, baseline: ArrayLike) -> float:
    """Nagelkerke's R2 of the predicted `risk` against a `baseline`, which may be one prevalence."""
    loss, null = (log_loss(y, np.broadcast_to(p, np.shape(y))) for p in (risk, baseline))
    return float(np.expm1(2 * (loss - null)) / np.expm1(-2 * null))


def liability_r2(observed: float, prevalence: float, sample: float) -> float:
    """A linear model's R2 on the 0/1 scale, moved to the liability scale (Lee et al. 2012).

    `prevalence` is the population's share of cases and `sample` is the study's.
    """
    if not (0 < prevalence < 1 and 0 < sample < 1):
        raise InputError(f"Shares of cases lie between 0 and 1, unlike {prevalence} and {sample}.")
    threshold = norm.isf(prevalence)
    height = norm.pdf(threshold)
    scale = (prevalence * (1 - prevalence) / height) ** 2 / (sample * (1 - sample))
    enrichment = height / prevalence * (sample - prevalence) / (1 - prevalence)
    return float(scale * observed / (1 + scale * observed * enrichment * (enrichment - threshold)))


def idi(y: ArrayLike, new: ArrayLike, old: ArrayLike) -> dict[str, float]:
    """Integrated discrimination improvement: how far the gap in mean risk between the classes widens."""
    cases, controls = by_class(y, np.subtract(new, old))
    gain = float(cases.mean() - controls.mean())
    error = float(np.sqrt(cases.var(ddof=1) / len(cases) + controls.var(ddof=1) / len(controls)))
    return {"idi": gain, "idi_low": gain - Z * error, "idi_high": gain + Z * error}


def odds_ratio_per_sd(y: ArrayLike, score: ArrayLike, covariates: ArrayLike) -> dict[str, float]:
    """Adjusted for the covariates, with Wald's 95% interval. The SD is that of these people."""
    from statsmodels.discrete.discrete_model import Logit

    values = np.asarray(score, dtype=float)
    if not np.ptp(values) > 0:
        raise InputError("The score does not vary, or has missing values.")
    standard = (values - values.mean()) / values.std(ddof=1)
    design = with_intercept(np.column_stack([standard, covariates]))
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise InputError("A covariate is constant, or is a combination of the other predictors.")
    fit = Logit(np.asarray(y), design).fit(disp=False)
    ratio, low, high = np.exp([fit.params[1], *fit.conf_int()[1]])
    return {"odds_ratio": ratio, "odds_ratio_low": low, "odds_ratio_high": high}


def assess_score(
    train: pd.DataFrame,
    test: pd.DataFrame,
    outcome: str,
    score: str,
    covariates: Sequence[str],
    prevalence: float | None = None,
    seed: int = 0,
) -> dict[str, float]:
    """Fit with and without the score on `train`, and measure the difference on `test`.

    Gains are out of sample, so they can be negative. The odds ratio is estimated within `test`. The NRI is
    the continuous one.

    Parameters
    ----------
    train, test : DataFrame
        Different people, with no missing values in the columns used.
    outcome, score : str
        The columns of the 0/1 outcome and of the score.
    covariates : sequence of str
        The columns of the model that the score is added to.
    prevalence : float, optional
        The population's share of cases, if cases were oversampled.
    seed : int
        For the NRI's bootstrap.
    """
    for people in (train, test):
        needed = [outcome, score, *covariates]
        if bad := [name for name in needed if name not in people or people[name].isna().any()]:
            raise InputError(f"Columns are absent or have missing values: {listing(bad)}.")
        if set(people[outcome]) != {0, 1}:
            raise InputError(f"{outcome!r} must hold both controls (0) and cases (1), and no more.")
    y, risks, liability = test[outcome].to_numpy(), [], []
    for columns in (list(covariates), [*covariates, score]):
        seen, unseen = with_intercept(train[columns]), with_intercept(test[columns])
        risks.append(expit(unseen @ fit_logistic(seen, train[outcome]).coef))
        observed = r2_score(y, unseen @ np.linalg.lstsq(seen, train[outcome].to_numpy())[0])
        liability.append(
            liability_r2(observed, y.mean() if prevalence is None else prevalence, y.mean())
        )
    (old, new), null = risks, train[outcome].mean()
    gain, moves = paired_auroc_test(y, new, old), nri(y, new, old, seed=seed)[-1]
    return {
        **odds_ratio_per_sd(y, test[score], test[list(covariates)]),
        "nagelkerke": nagelkerke_r2(y, new, null) - nagelkerke_r2(y, old, null),
        "liability": liability[1] - liability[0],
        **auroc(y, new)._asdict(),
        "auroc_gain": gain.difference,
        "auroc_gain_low": gain.difference_low,
        "auroc_gain_high": gain.difference_high,
        "pr_auc": average_precision_score(y, new),
        "prevalence": y.mean(),
        **{name: moves[name] for name in ("nri", "nri_low", "nri_high")},
        **idi(y, new, old),
    }
