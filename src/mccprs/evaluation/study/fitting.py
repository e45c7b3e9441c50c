"""From a study's settings to its fitted model."""

import numpy as np

from mccprs.cohorts.cohort import Sample
from mccprs.cohorts.parameters import Parameters
from mccprs.conformal.classifier import MCCPClassifier
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.errors import InputError


def fit_model(sample: Sample, parameters: Parameters) -> MCCPClassifier:
    """The study's model, fitted on one sample."""
    base = ElasticNetLogistic(parameters.penalty, parameters.l1_ratio, random_state=parameters.seed)
    model = MCCPClassifier(base, parameters.folds, parameters.combine, parameters.seed)
    if sample.family is not None:
        families = min(len(np.unique(sample.family[sample.y == label])) for label in (0, 1))
        if families < 3:
            raise InputError(
                f"The training cases or controls come from only {families} families. Check the family column."
            )
    return model.fit(sample.X.to_numpy(), sample.y, sample.family, sample.weight)
