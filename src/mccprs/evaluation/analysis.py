"""One study's models and result tables. Each is computed once, then read from the cache."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from mccprs._runtime.parallel import run_jobs
from mccprs.arrays import Integers
from mccprs.cohorts.cohort import Cohort
from mccprs.conformal.classifier import MCCPClassifier
from mccprs.conformal.planning import cases_needed, shortfall
from mccprs.conformal.sets import CLASSES
from mccprs.errors import InputError
from mccprs.evaluation import subsets
from mccprs.evaluation.cells import FEWEST_TO_TRAIN, KEYS, Cell, fit_and_predict
from mccprs.evaluation.decisions import call_value, decision_curves
from mccprs.evaluation.describe import characteristics, densities
from mccprs.evaluation.downsampling import CHECKS, downsample, representativeness
from mccprs.evaluation.optimism import method_gap, refit_checks
from mccprs.evaluation.repeats import repeated_splits
from mccprs.evaluation.validity import validity_table, with_new_people_range


def stack(
    tables: Iterable[tuple[dict[str, Any], pd.DataFrame]], columns: Iterable[str] = KEYS
) -> pd.DataFrame:
    """One table from many, each labelled by leading columns. `columns` heads the result if there are none."""
    parts = [
        pd.concat([pd.DataFrame(key, index=table.index), table], axis="columns")
        for key, table in tables
    ]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=list(columns))


def _fewest_in_a_class(y: Integers) -> int:
    return int(np.bincount(y, minlength=2).min())


class Analysis:
    """The whole evaluation of a cohort. A test population needs `fewest` cases and as many controls."""

    def __init__(self, cohort: Cohort, fewest: int = 1) -> None:
        self.cohort, self.study, self.fewest = cohort, cohort.study, fewest
        self.skipped: list[dict[str, str]] = []
        self.jobs = list(self._plan())
        if not self.jobs:
            first = self.skipped[0]
            raise InputError(
                f"Nothing can be analysed. For {first['outcome']!r}, {first['population']!r} {first['reason']}. "
                "`mccprs check` shows the counts."
            )

    def _plan(self) -> Iterable[tuple[Any, ...]]:
        study, needed = self.study, max(FEWEST_TO_TRAIN, self.study.folds, self.fewest)
        for train in study.train:
            for outcome in study.outcomes:
                source = self.cohort.labelled(train, outcome)
                if _fewest_in_a_class(source.y) < needed:
                    self._skip(
                        train,
                        outcome,
                        f"has too few cases or controls to train on ({needed} of each needed)",
                    )
                    continue
                tests = {
                    test: self.cohort.unrelated(test, outcome, to=train) for test in study.test
                }
                for test in [
                    name
                    for name, sample in tests.items()
                    if _fewest_in_a_class(sample.y) < self.fewest
                ]:
                    related = len(tests[test].y) < len(self.cohort.labelled(test, outcome).y)
                    reason = (
                        f"has too few cases or controls to test in ({self.fewest} of each needed)"
                    )
                    self._skip(
                        test,
                        outcome,
                        reason + " once relatives of training people are left out" * related,
                    )
                    del tests[test]
                if tests:
                    yield train, outcome, source, tests, study.parameters

    def _skip(self, population: str, outcome: str, reason: str) -> None:
        entry = {"population": population, "outcome": outcome, "reason": reason}
        if entry not in self.skipped:
            self.skipped.append(entry)

    @cached_property
    def key(self) -> list[Any]:
        """Everything that the fitted models depend on. Alpha is not part of it."""
        settings = self.study.parameters.model_dump(exclude={"alpha", "n_bootstrap"})
        return [
            self.cohort.fingerprint,
            settings,
            [(job[0], job[1], list(job[3])) for job in self.jobs],
        ]

    @cached_property
    def _fitted(self) -> list[tuple[MCCPClassifier, list[Cell]]]:
        return run_jobs(fit_and_predict, self.jobs, "Fitting models", self.key)

    @cached_property
    def cells(self) -> list[Cell]:
        return [cell for _, cells in self._fitted for cell in cells]

    @cached_property
    def first_cells(self) -> list[Cell]:
        """The cells of the first training population that could be analysed."""
        return [cell for cell in self.cells if cell.train == self.cells[0].train]

    def model(self, train: str, outcome: str) -> MCCPClassifier:
        """The model fitted on one population. It takes arrays with the columns of `cohort.X`."""
        return {(cells[0].train, cells[0].outcome): model for model, cells in self._fitted}[
            train, outcome
        ]

    def cell(self, train: str, test: str, outcome: str) -> Cell:
        return {tuple(cell.key.values()): cell for cell in self.cells}[train, test, outcome]

    def for_each_cell(
        self, function: Callable[..., Any], label: str, *settings: Any, small: bool = False
    ) -> list[Any]:
        """`function(cell, *settings)` for every cell, or every downsampled cell, in parallel and cached."""
        cells = [cell.take(rows) for cell, rows in self.downsampled_rows] if small else self.cells
        return run_jobs(
            function, [(cell, *settings) for cell in cells], label, [self.key, settings, small]
        )

    @cached_property
    def downsampled_rows(self) -> list[tuple[Cell, Integers]]:
        """The first model's test populations, each cut to the size of the smallest."""
        cells = self.first_cells
        smallest = {
            cell.outcome: min(len(c.y) for c in cells if c.outcome == cell.outcome)
            for cell in cells
        }
        return [
            (cell, downsample(cell.y, smallest[cell.outcome], self.study.seed)) for cell in cells
        ]

    def _subsets(self, table: str, small: bool) -> pd.DataFrame:
        resampling = self.study.n_bootstrap, self.study.seed
        parts = self.for_each_cell(
            subsets.compare_along_curve, "Coverage curves", *resampling, small=small
        )
        parts += self.for_each_cell(
            subsets.compare_at_operating_points,
            "Operating points",
            self.study.alpha,
            *resampling,
            small=small,
        )
        return pd.concat([getattr(part, table) for part in parts], ignore_index=True)

    @property
    def alphas(self) -> np.ndarray:
        return np.union1d(np.arange(101) / 100, self.study.alpha)

    def characteristics(self) -> pd.DataFrame:
        """Each variable in each population."""
        return characteristics(self.cohort)

    def validity(self) -> pd.DataFrame:
        """Error and coverage of each method at every alpha from 0 to 1."""
        tables = []
        for cell in self.cells:
            for method, p in cell.p.items():
                table = validity_table(p, cell.y, self.alphas)
                if method == "local" and cell.train != cell.test:
                    table = with_new_people_range(table)
                table["shortfall"] = self._shortfalls(cell, method)
                tables.append((cell.key | {"method": method, "combine": self.study.combine}, table))
        return stack(tables)

    def _shortfalls(self, cell: Cell, method: str) -> list[str]:
        """At each alpha, which labels this calibration is too small ever to exclude."""
        sizes: Integers = np.bincount(cell.y)
        folds = 1
        if method != "local" or cell.train == cell.test:
            sizes = self.model(cell.train, cell.outcome).n_calibration_
            folds = self.study.folds if self.study.combine == "mean" else 1
        if cell.train == cell.test:
            sizes = sizes * (self.study.folds - 1) // self.study.folds
        return [
            "; ".join(
                shortfall(label, n, alpha, None, folds)
                for label, n in zip(CLASSES, sizes, strict=True)
                if 0 < alpha < 1 and n < cases_needed(alpha, None, folds)
            )
            for alpha in self.alphas
        ]

    def overlap(self) -> pd.DataFrame:
        """What weighting leaves of the calibration sample, and for how many people that is too little."""
        return pd.DataFrame(
            [
                cell.key
                | {
                    "effective_controls": one.effective_size[0],
                    "effective_cases": one.effective_size[1],
                }
                | {"training_cases": self.model(cell.train, cell.outcome).n_calibration_[1]}
                | {"people": len(cell.y), "no_overlap": np.mean(one.floor[:, 1] > self.study.alpha)}
                for cell in self.cells
                if (one := cell.weighted)
            ]
        )

    def _by_cell(
        self, function: Callable[..., pd.DataFrame], label: str, *settings: Any
    ) -> pd.DataFrame:
        tables = self.for_each_cell(function, label, *settings)
        return stack(
            (cell.key, table) for cell, table in zip(self.cells, tables, strict=True) if len(table)
        )

    def repeated_splits(self, repeats: int = 200) -> pd.DataFrame:
        """Error on new people, over random halves of each test population."""
        return self._by_cell(
            repeated_splits, "Repeated splits", self.study.alpha, repeats, self.study.seed
        )

    def refit_checks(self, permutations: int = 99) -> pd.DataFrame:
        """Refit AUROCs beside their permutation nulls and their honest counterparts."""
        return self._by_cell(
            refit_checks, "Permutations", self.study.alpha, permutations, self.study.seed
        )

    def method_gaps(self) -> pd.DataFrame:
        """MCCP minus LR-SP in AUROC, with an interval that allows for the people they share."""
        return self._by_cell(method_gap, "MCCP against LR-SP", self.study.alpha)

    def call_values(self) -> pd.DataFrame:
        """Predictive values and workload of the published and the locally calibrated calls."""
        alpha, prevalence = self.study.alpha, self.study.true_prevalence
        return stack(
            (
                cell.key | {"method": name},
                call_value(cell.p[name], cell.y, alpha, prevalence(cell.test, cell.outcome)),
            )
            for cell in self.cells
            for name in ("published", "local")
        )

    def decision_curves(self) -> pd.DataFrame:
        """Net benefit of acting on calls, on risk, or on everyone."""
        study = self.study
        return stack(
            (
                cell.key,
                decision_curves(
                    cell, study.alpha, study.seed, study.true_prevalence(cell.test, cell.outcome)
                ),
            )
            for cell in self.cells
        )

    def _alternatives(self, table: int) -> pd.DataFrame:
        from mccprs.evaluation.alternatives import compare_alternatives

        study = self.study
        cells = self.first_cells
        jobs = [
            (c, self.cohort.labelled(c.train, c.outcome), study.scores, study.parameters)
            for c in cells
        ]
        results = run_jobs(
            compare_alternatives, jobs, "Other methods", [self.key, study.alpha, study.scores]
        )
        return stack(
            (cell.key, pair[table])
            for cell, pair in zip(cells, results, strict=True)
            if len(pair[table])
        )

    def alternative_sets(self) -> pd.DataFrame:
        """MCCP beside MAPIE, crepes and two rules that cut tails, for the first training population."""
        return self._alternatives(0)

    def alternative_probabilities(self) -> pd.DataFrame:
        """Platt and Venn-Abers probabilities, calibrated in the training population and locally."""
        return self._alternatives(1)

    def probability_errors(self) -> pd.DataFrame:
        """The paper's error curve for LR-SP, which reads the model's probability as if it were a p-value."""
        return stack(
            (
                cell.key | {"method": "LR-SP"},
                validity_table(expit(np.outer(cell.score, [-1, 1])), cell.y, self.alphas),
            )
            for cell in self.cells
        )

    def discrimination(self, downsampled: bool = False) -> pd.DataFrame:
        """AUROC, PPV, NPV and recall in the subsets that MCCP and LR-SP select."""
        return self._subsets("discrimination", downsampled)

    def reclassification(self) -> pd.DataFrame:
        """NRI of MCCP against LR-SP."""
        return self._subsets("reclassification", False)

    def _shrunk(self) -> list[tuple[Cell, Integers, list[str]]]:
        variables = [name for name in self.cohort.X if name not in self.study.scores] or list(
            self.cohort.X
        )
        return [
            (cell, rows, variables)
            for cell, rows in self.downsampled_rows
            if len(rows) < len(cell.y)
        ]

    def downsampling_checks(self) -> pd.DataFrame:
        """Whether downsampling changed any covariate or PC."""
        return stack(
            (
                (cell.key, representativeness(cell.sample.X, rows, names))
                for cell, rows, names in self._shrunk()
            ),
            KEYS + CHECKS,
        )

    def downsampling_densities(self) -> pd.DataFrame:
        """The same variables' densities before and after."""

        def before_and_after(X: pd.DataFrame, rows: Integers) -> pd.DataFrame:
            both = pd.concat([X, X.iloc[rows]], ignore_index=True)
            return densities(
                both, pd.Series(np.repeat(["Original", "Downsampled"], [len(X), len(rows)]))
            )

        return stack(
            (cell.key, before_and_after(cell.sample.X[names], rows))
            for cell, rows, names in self._shrunk()
        )

    def algorithm_benchmark(self, most: int = 5000) -> pd.DataFrame:
        """AUROC of sixteen algorithms, trained on at most `most` people of the first training population."""
        from mccprs.evaluation.algorithms import algorithms, cross_validated_scores, ranking

        seed, names = self.study.seed, list(algorithms())
        tasks = [
            (
                train,
                outcome,
                source.take(downsample(source.y, most, seed)),
                {n: s for n, s in tests.items() if n != train},
            )
            for train, outcome, source, tests, _ in self.jobs
            if train == self.jobs[0][0]
        ]
        jobs = [
            (name, task[2], list(task[3].values()), self.study.folds, seed)
            for task in tasks
            for name in names
        ]
        results = iter(
            run_jobs(cross_validated_scores, jobs, "Sixteen algorithms", [self.key, most])
        )
        tables = []
        for train, outcome, source, tests in tasks:
            scores = {name: next(results) for name in names}
            for position, (test, sample) in enumerate(({train: source} | tests).items()):
                table = ranking({name: scores[name][position] for name in names}, sample.y)
                tables.append(({"train": train, "test": test, "outcome": outcome}, table))
        return stack(tables)
