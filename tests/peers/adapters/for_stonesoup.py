"""Stone Soup's Kalman and ensemble square-root updaters."""

import numpy as np
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.types.array import StateVectors
from stonesoup.types.detection import Detection
from stonesoup.types.hypothesis import SingleHypothesis
from stonesoup.types.prediction import EnsembleStatePrediction, GaussianStatePrediction
from stonesoup.updater.ensemble import EnsembleSqrtUpdater
from stonesoup.updater.kalman import KalmanUpdater


def kalman(m, P, H, R, y):
    posterior = _update(KalmanUpdater, GaussianStatePrediction(m, P), H, R, y)
    return np.ravel(posterior.state_vector), posterior.covar


def sqrt(E, H, R, y):
    return _update(EnsembleSqrtUpdater, EnsembleStatePrediction(StateVectors(E)), H, R, y).state_vector


def _update(Updater, prediction, H, R, y):
    model = LinearGaussian(ndim_state=H.shape[1], mapping=range(len(H)), noise_covar=R)
    model.matrix = lambda **_: H
    return Updater(model).update(SingleHypothesis(prediction, Detection(y, measurement_model=model)))
