"""Mondrian cross-conformal prediction as a scikit-learn estimator."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import (
    Tags,
    _safe_indexing,
    check_array,
    check_consistent_length,
    column_or_1d,
    get_tags,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.conformal.base_model import default_estimator, fit_copy
from mccprs.conformal.calibrator import Calibrator, Combine
from mccprs.conformal.columns import ContextColumns
from mccprs.conformal.conditional import calibrate_along, lending_rows
from mccprs.conformal.context import Labelled
from mccprs.conformal.elastic_net import LogOddsClassifier, checked_weights, encode_two_classes
from mccprs.conformal.families import family_codes
from mccprs.conformal.folds import Splits, stratified_splits
from mccprs.conformal.pvalues import Calibration
from mccprs.conformal.risk import RiskCurve
from mccprs.conformal.scorer import Scorer, decision_values
from mccprs.conformal.seen import SeenRows
from mccprs.conformal.sets import CLASSES, Alpha, call_table, class_levels, prediction_sets


class TooFewToExclude(UserWarning):
    """A class has too few calibration people for its label ever to leave a set at this alpha."""


def _at(weights: Floats | None, rows: Integers) -> Floats | None:
    return None if weights is None else weights[rows]


class MCCPClassifier(LogOddsClassifier):
    """Prediction sets whose error is about alpha among cases and among controls.

    This needs new people to be exchangeable with the training people, within each class. A fitted
    model is three parts: `scorer_`, `calibrator_` and `risk_curve_`.

    Parameters
    ----------
    estimator
        Any classifier or pipeline. By default, elastic-net logistic regression, with
        indicator columns for any text.
    cv
        A number of stratified folds, or any scikit-learn splitter. "prefit" takes `estimator` as
        fitted on other people, and only calibrates it; so does a `FrozenEstimator`.
    combine
        "pooled" adds the folds' counts (Vovk); "mean" averages their p-values (Sun et al.).
    random_state
        Seeds the folds, and the estimator if it has no seed of its own.
    case_label
        The label that means case. Not needed for 0/1, booleans, yes/no or case/control.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(1000, 2))
    >>> y = rng.random(1000) < expit(2 * X[:, 0] - 2)
    >>> model = MCCPClassifier().fit(X, y)
    >>> model.predict_table([[3, 0], [0, 0], [-3, 0]], alpha=0.05)["call"].tolist()
    ['case', 'uncertain', 'control']
    """

    def __init__(
        self,
        estimator: Any = None,
        cv: Any = 5,
        combine: Combine = "pooled",
        random_state: int | None = 0,
        case_label: Any = None,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.combine = combine
        self.random_state = random_state
        self.case_label = case_label

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit one model for each fold and calibrate it on the rows that it did not see.

        Parameters
        ----------
        X
            Predictors, in any form that the estimator takes.
        y
            (n,) outcomes, with two values.
        groups
            A label shared by relatives, who then share a fold. Someone with none is a family of one.
        sample_weight
            How much each row counts in the estimator, the ranks and the risk. A new person counts as
            the heaviest of anyone, which errs on the safe side, unless a class's weights are all equal.
        """
        if self.combine not in ("pooled", "mean"):
            raise ValueError(f"combine must be 'pooled' or 'mean', not {self.combine!r}.")
        X = self._as_table(X)
        validate_data(self, X, y, skip_check_array=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(X, y, groups)
        self.classes_, labels = encode_two_classes(y)
        weights, self.n_rows_ = checked_weights(sample_weight, labels), len(labels)
        held_out: list[Integers]
        if isinstance(self.estimator, FrozenEstimator) or (
            isinstance(self.cv, str) and self.cv == "prefit"
        ):
            if self.estimator is None:
                raise ValueError('cv="prefit" needs an estimator that is fitted already.')
            check_is_fitted(self.estimator)
            if (known := list(self.estimator.classes_)) != list(self.classes_):
                raise ValueError(f"The estimator knows {known}, but y has {list(self.classes_)}.")
            self.scorer_, held_out = Scorer([self.estimator]), [np.arange(len(labels))]
            self.seen_ = None
        else:
            base = default_estimator(X) if self.estimator is None else self.estimator
            splits, seed = self._splits(X, labels, groups), self.random_state
            self.scorer_ = Scorer(
                [
                    fit_copy(base, _safe_indexing(X, rows), labels[rows], _at(weights, rows), seed)
                    for rows, _ in splits
                ]
            )
            self.seen_, held_out = SeenRows.of(X, labels), [rows for _, rows in splits]
        self._calibrate(X, labels, weights, held_out)
        self.context_: ContextColumns | None = None
        self.lenders_ = None
        if isinstance(X, pd.DataFrame | np.ndarray):
            rows, scores, outcomes = lending_rows(self.calibrator_)
            self.lenders_ = scores, outcomes, _safe_indexing(X, rows)
        return self

    def _calibrate(
        self, X: Any, y: Integers, weights: Floats | None, held_out: list[Integers]
    ) -> None:
        folds, scores, used = [], [], []
        for estimator, rows in zip(self.scorer_.estimators, held_out, strict=True):
            counted = slice(None) if weights is None else weights[rows] > 0
            scores.append(decision_values(estimator, _safe_indexing(X, rows))[counted])
            used.append(rows[counted])
            folds.append(Calibration.from_scores(scores[-1], y[used[-1]], used[-1]))
        rows = np.concatenate(used)
        sizes = np.bincount(y[np.bincount(rows, minlength=len(y)) > 0], minlength=2)
        self.calibrator_ = Calibrator(tuple(folds), sizes, self.combine, weights)
        self.risk_curve_ = RiskCurve.fit(np.concatenate(scores), y[rows], None, _at(weights, rows))

    def recalibrated(
        self,
        X: Any,
        y: ArrayLike,
        prevalence: float | None = None,
        interpolate: bool = False,
        sample_weight: ArrayLike | None = None,
        context: Sequence[Any] = (),
        groups: ArrayLike | None = None,
        trim_for: float | None = None,
    ) -> Self:
        """A copy calibrated on labelled people who took no part in fitting.

        Each person has one score, the mean over the fold models, so the p-values are split-conformal
        and exactly valid for people exchangeable with these.

        Parameters
        ----------
        X, y
            The local people's predictors and outcomes. Rows that the model was fitted on are refused.
        prevalence
            The population's share of cases, if the sample is enriched for them. Only `risk` uses it.
        interpolate
            More single labels from few cases, under one more assumption; see `interpolated_p_values`.
        sample_weight, groups
            As in `fit`.
        context
            Columns of X, such as age, sex and PCs, along which the error should hold too: names, or
            positions in an array. A DataFrame may hold them beside the predictors. Scores are then
            ranked by how unusual they are for the context, and anyone outside its range is `uncertain`.
            The guarantee for the population as a whole stays exact; along the context it is approximate.
        trim_for
            An alpha. Only so many of each class are ranked, chosen at random, that the mean error
            comes closest to it. This gives more single labels from few cases, and stays exact.
        """
        check_is_fitted(self)
        if trim_for is not None and (len(context) or interpolate or sample_weight is not None):
            raise ValueError("trim_for cannot be used with context, interpolate or sample_weight.")
        local = copy.copy(self)
        local.context_ = ContextColumns.of(X, context) if len(context) else None
        if self.context_ and isinstance(X, pd.DataFrame):
            X = X.drop(columns=self._only_context(X).difference(list(context)))
        scores, given = local.mean_score(X), column_or_1d(y)
        check_consistent_length(scores, given, groups)
        if unknown := set(given.tolist()) - set(self.classes_.tolist()):
            raise ValueError(
                f"Labels {sorted(unknown, key=str)} are not among {self.classes_.tolist()}."
            )
        labels = (given == self.classes_[1]).astype(int)
        if self.seen_:
            self.seen_.refuse(local._in_order(X), labels)
        if prevalence is not None and self._case_column() == 0:
            prevalence = 1 - prevalence
        weights, local.n_rows_ = checked_weights(sample_weight, labels), len(labels)
        if columns := local.context_:
            family = None if groups is None else family_codes(groups)
            people = Labelled(scores, labels, columns.encode(X), family, weights)
            # A prefit model's own people are the ones that it calibrated on, so it has no lenders.
            lent = self.lenders_ if self.seen_ else None
            lenders = (
                Labelled(lent[0], lent[1], columns.encode(lent[2], partial=True)) if lent else None
            )
            local.calibrator_ = calibrate_along(people, lenders, self.random_state, interpolate)
            curve = RiskCurve.fit_along(people)
        else:
            local.calibrator_ = (
                Calibrator.split(scores, labels, weights, interpolate)
                if trim_for is None
                else Calibrator.trimmed(scores, labels, trim_for, self.random_state)
            )
            curve = RiskCurve.fit(scores, labels, None, weights)
        share = float(np.average(labels, weights=weights))
        local.risk_curve_ = curve.moved(share, prevalence) if curve.known else curve
        return local

    def recentred(self, X: Any) -> Self:
        """A copy whose calibration scores are moved to the mean and SD of unlabelled local people.

        This carries no guarantee, and it does harm when only the prevalence differs. Without outcomes
        the local prevalence is unknown, so the copy has no `risk`, `predict` or `predict_proba`.

        Parameters
        ----------
        X
            The local people's predictors.
        """
        local, scores = copy.copy(self), self.fold_scores(X)
        local.calibrator_, local.risk_curve_ = self.calibrator_.moved_to(scores), RiskCurve()
        return local

    def fold_scores(self, X: Any) -> Floats:
        """(folds, n): each fold model's decision value."""
        check_is_fitted(self)
        X = self._in_order(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return self.scorer_.scores(X)

    def mean_score(self, X: Any) -> Floats:
        """The base model's score: the mean decision value over the fold models.

        Parameters
        ----------
        X
            Predictors, as in `fit`.
        """
        return self.fold_scores(X).mean(axis=0)

    def decision_function(self, X: Any) -> Floats:
        """Log-odds of `classes_[1]` in the population that calibrated the model."""
        scores = self.mean_score(X)
        if not self.risk_curve_.known:
            raise ValueError(
                "This model has no risk, which takes local cases and controls: use predict_table "
                "for its calls, or recalibrated() with both classes."
            )
        return self.risk_curve_.log_odds(scores, self._context(X))

    def predict_p(self, X: Any) -> Floats:
        """(n, 2) p-values, in the order of `classes_`.

        Parameters
        ----------
        X
            Predictors, as in `fit`.
        """
        scores = self.fold_scores(X)
        return self.calibrator_.p_values(scores, self._context(X))

    def predict_set(self, X: Any, alpha: Alpha = 0.05, delta: float | None = None) -> Booleans:
        """(n, 2) booleans in the order of `classes_`, or (n, 2, k) for a list of k levels.

        Parameters
        ----------
        X
            Predictors, as in `fit`.
        alpha
            A level, a list of them, or one for each class, as in `{"control": 0.2, "case": 0.05}`.
        delta
            If given, the error is at most alpha in all but this share of calibration samples. It needs
            `recalibrated()` or a prefit estimator.
        """
        p = self.predict_p(X)
        return prediction_sets(p, dict(zip(CLASSES, self._cutoffs(alpha, delta), strict=True)))

    def predict_table(
        self, X: Any, alpha: Alpha = 0.05, delta: float | None = None
    ) -> pd.DataFrame:
        """p_control, p_case, call, confidence, credibility and risk for each row.

        With a context there is also a `note`, which says if someone lies outside its range.

        Parameters
        ----------
        X, alpha, delta
            As in `predict_set`, but with no list of levels.
        """
        scores = self.fold_scores(X)
        case = self._case_column()
        order = [1 - case, case]
        levels = dict(zip(CLASSES, self._cutoffs(alpha, delta)[order], strict=True))
        context = self._context(X)
        table = call_table(self.calibrator_.p_values(scores, context)[:, order], levels)
        log_odds = self.risk_curve_.log_odds(scores.mean(axis=0), context)
        table["risk"] = expit((2 * case - 1) * log_odds)
        if self.context_ and self.calibrator_.usual and context is not None:
            table["note"] = self.calibrator_.usual.basis.notes(context, self.context_.names)
            table.loc[
                table["note"] != "", ["p_control", "p_case", "confidence", "credibility", "risk"]
            ] = np.nan
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame | pd.Series) else table

    def _cutoffs(self, alpha: Alpha, delta: float | None) -> Floats:
        """The cut-off for each column of `predict_p`."""
        levels = class_levels(alpha)
        if isinstance(alpha, Mapping) and self._case_column() == 0:
            levels = levels[::-1]
        cutoffs = self.calibrator_.cutoffs(levels, delta)
        names = CLASSES[::-1] if self._known_case_column() == 0 else CLASSES
        if levels.ndim == 1 and (lack := self.calibrator_.capacity.shortfall(levels, delta, names)):
            warnings.warn(lack, TooFewToExclude, stacklevel=3)
        return cutoffs

    def _known_case_column(self) -> int | None:
        labels = self.classes_.tolist()
        if self.case_label is not None:
            return labels.index(self.case_label) if self.case_label in labels else None
        if labels in ([0, 1], [-1, 1]):
            return 1
        words = [str(label).strip().lower() for label in labels]
        for control, case in (CLASSES, ("no", "yes"), ("false", "true"), ("0", "1")):
            if set(words) == {control, case}:
                return words.index(case)
        return None

    def _case_column(self) -> int:
        column = self._known_case_column()
        if column is None:
            raise ValueError(
                f"Which of {self.classes_.tolist()} is the case? Pass it as case_label."
            )
        return column

    def _splits(self, X: Any, labels: Integers, groups: ArrayLike | None) -> Splits:
        groups = None if groups is None else family_codes(groups)
        if isinstance(self.cv, Integral):
            splits = stratified_splits(labels, int(self.cv), self.random_state, groups)
        else:
            splits = list(check_cv(self.cv, labels, classifier=True).split(X, labels, groups))
        for number, (rows, held_out) in enumerate(splits, start=1):
            controls, cases = np.bincount(labels[rows], minlength=2)
            if not controls or not cases:
                raise ValueError(
                    f"Fold {number} would be fitted on {cases} cases and {controls} controls."
                )
            if np.isin(held_out, rows, kind="table").any():
                raise ValueError(f"Fold {number} would calibrate on rows that it was fitted on.")
        return [(rows, held_out) for rows, held_out in splits if len(held_out)]

    def _context(self, X: Any) -> Floats | None:
        return self.context_.encode(X) if self.context_ else None

    def _only_context(self, X: pd.DataFrame) -> pd.Index:
        """The columns that are there for the context, and are not predictors."""
        context = self.context_.names if self.context_ else []
        return X.columns.intersection(context).difference(
            getattr(self, "feature_names_in_", context)
        )

    def _in_order(self, X: Any) -> Any:
        names = getattr(self, "feature_names_in_", None)
        if self.context_ and isinstance(X, pd.DataFrame):
            X = X.drop(columns=self._only_context(X))
        if names is not None and isinstance(X, pd.DataFrame) and set(X.columns) == set(names):
            return X[list(names)]
        return self._as_table(X)

    @staticmethod
    def _as_table(X: Any) -> Any:
        """Rows of numbers become an array. Frames, records and documents are the estimator's business."""
        if isinstance(X, pd.DataFrame | pd.Series):
            return X
        if sparse.issparse(X):
            return X.tocsr()
        if isinstance(X, list | np.ndarray) and len(X) and isinstance(X[0], Mapping | str):
            return X
        return check_array(X, dtype=None, ensure_all_finite=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags
