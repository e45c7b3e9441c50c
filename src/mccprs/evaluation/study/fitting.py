"""From a study's settings to its fitted model."""

from typing import Any

import numpy as np

from mccprs.cohorts.cohort import Sample
from mccprs.cohorts.parameters import Parameters
from mccprs.cohorts.study import Study
from mccprs.conformal.classifier import MCCPClassifier
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.estimators import Boosted, Given, PlainLogistic
from mccprs.errors import InputError


def _estimator(parameters: Parameters) -> Any:
    net = ElasticNetLogistic(parameters.penalty, parameters.l1_ratio, random_state=parameters.seed)
    if not isinstance(parameters, Study) or parameters.estimator == "elastic_net":
        return net
    if parameters.estimator == "logistic":
        return PlainLogistic()
    return Boosted(parameters.estimator, net, parameters.seed)


def fit_model(sample: Sample, parameters: Parameters) -> MCCPClassifier:
    """The study's model, fitted on one sample. A given column is only calibrated."""
    X = sample.X.to_numpy()
    if isinstance(parameters, Study) and (kind := parameters.given_kind(sample.outcome)):
        given = Given(kind, list(sample.X).index(parameters.given[sample.outcome])).fit(X, sample.y)
        model = MCCPClassifier(given, "prefit", parameters.combine, parameters.seed)
        return model.fit(X, sample.y, sample_weight=sample.weight)
    if sample.family is not None:
        families = min(len(np.unique(sample.family[sample.y == label])) for label in (0, 1))
        if families < 3:
            raise InputError(
                f"The training cases or controls come from only {families} families. Check the family column."
            )
    model = MCCPClassifier(
        _estimator(parameters), parameters.folds, parameters.combine, parameters.seed
    )
    return model.fit(X, sample.y, sample.family, sample.weight)
