"""A saved model, loaded into the parts that a fitted `MCCPClassifier` has."""

from pathlib import Path

import numpy as np
import pandas as pd

from mccprs.scoring.batch import Batch
from mccprs.scoring.folds import loaded_scorer, used_inputs
from mccprs.scoring.model_file import SavedModel, read_model
from mccprs.scoring.people import frame_columns
from mccprs.scoring.population import Population


class Model:
    """One `scorer`, and a calibrator and a risk curve for each of its `populations`."""

    def __init__(self, saved: SavedModel) -> None:
        self.saved = saved
        self.scorer, weighted = loaded_scorer(saved.folds), used_inputs(saved.folds)
        # Calibration people who lacked a predictor are not exchangeable with anyone who has it.
        self.populations = {
            name: Population.of(group, saved.combine, name == saved.train)
            for name, group in saved.groups.items()
            if name == saved.train or np.array(group.known)[weighted].all()
        }

    def predict_table(self, people: pd.DataFrame, alpha: float | None = None) -> pd.DataFrame:
        """The calls that `mccprs predict` would write, under the same checks, with `people`'s index.

        Parameters
        ----------
        people
            The predictors, and the population if the study had one, under the study's column names.
        alpha
            The error level. By default, the study's.
        """
        batch = Batch(self.saved, self.scorer, self.populations, alpha)
        table = batch.calls(frame_columns(self.saved, people))
        batch.refuse_if_harmful("The table")
        return table.set_axis(people.index)


def load_model(path: str | Path) -> Model:
    """Open a model that `mccprs fit` saved, in any format version. No code is run.

    Parameters
    ----------
    path
        The model's JSON file.
    """
    return Model(read_model(Path(path)))
