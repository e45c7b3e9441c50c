"""A study's results, for the analyst. Nothing here is rounded or withheld."""

from typing import Any

import pandas as pd

from mccprs.conformal.classifier import MCCPClassifier
from mccprs.errors import InputError, nearest
from mccprs.evaluation.study.run import Run
from mccprs.evaluation.study.tables import TABLES


class Analysis(Run):
    """The whole evaluation of a cohort. Models and slow tables are computed once, then cached.

    Parameters
    ----------
    cohort
        From `load_cohort`.
    fewest
        A test population with fewer cases or controls than this is skipped.
    """

    def table(self, name: str, **options: Any) -> pd.DataFrame:
        """Any result table, such as those that `mccprs evaluate` writes.

        Parameters
        ----------
        name
            Its file's name without ".csv", or one of score_effects, method_gaps and algorithms.
        options
            What that table takes, such as `repeats`.
        """
        if name not in TABLES:
            raise InputError(f"There is no table {name!r}. {nearest(name, TABLES)}")
        return TABLES[name].exact(self, **options)

    def model(self, train: str, outcome: str) -> MCCPClassifier:
        """The fitted model. It takes arrays with the columns of `cohort.X`.

        Parameters
        ----------
        train, outcome
            A training population and an outcome of the study.
        """
        return self.fitted.models[train, outcome]

    def validity(self) -> pd.DataFrame:
        """Error and coverage of each method at every alpha from 0 to 1."""
        return self.table("validity")

    def discrimination(self, downsampled: bool = False) -> pd.DataFrame:
        """AUROC, PPV, NPV and recall in the subsets that MCCP and LR-SP select.

        Parameters
        ----------
        downsampled
            Whether to cut the first model's test populations to the size of the smallest.
        """
        return self.table("downsampled" if downsampled else "discrimination")

    def reclassification(self) -> pd.DataFrame:
        """NRI of MCCP against LR-SP."""
        return self.table("reclassification")

    def repeated_splits(self, repeats: int = 200) -> pd.DataFrame:
        """Error on new people, over random halves of each test population.

        Parameters
        ----------
        repeats
            How many random halvings.
        """
        return self.table("repeated_splits", repeats=repeats)

    def refit_checks(self, permutations: int = 99) -> pd.DataFrame:
        """Refit AUROCs beside their permutation nulls and their honest counterparts.

        Parameters
        ----------
        permutations
            How many times the outcomes are shuffled.
        """
        return self.table("refit_checks", permutations=permutations)

    def call_values(self) -> pd.DataFrame:
        """Predictive values and workload of the published and the locally calibrated calls."""
        return self.table("call_values")
