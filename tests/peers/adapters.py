"""Adapters for real libraries. docs/conform.md shows them, and `make peers` runs them.

Each imports its library itself, so that it needs none of the others.
"""

import numpy as np


def dapper_sqrt(E, H, R, y, variant="Sqrt"):
    from dapper.da_methods.ensemble import EnKF_analysis
    from dapper.tools.randvars import GaussRV

    return EnKF_analysis(E, E @ H.T, GaussRV(C=R), y, variant)


def dapper_serial(E, H, R, y):
    return dapper_sqrt(E, H, R, y, "Serial")


def dapper_letkf(E, H_blocks, R_blocks, y):
    from dapper.da_methods.ensemble import local_analyses
    from dapper.tools.matrices import CovMat
    from scipy.linalg import block_diag

    H, R = block_diag(*H_blocks), CovMat(block_diag(*R_blocks))
    inside = block_diag(*map(np.ones_like, H_blocks))
    batches = np.split(np.arange(H.shape[1]), np.cumsum([block.shape[1] for block in H_blocks])[:-1])

    def taper(batch):
        near = np.flatnonzero(inside[:, batch[0]])
        return near, np.ones(len(near))

    return local_analyses(E, E @ H.T, R, y, batches, taper)[0]


def filterpy_update(m, P, H, R, y):
    from filterpy.kalman import update

    return update(m, P, y, R, H)


def stonesoup_kalman(m, P, H, R, y):
    from stonesoup.types.prediction import GaussianStatePrediction
    from stonesoup.updater.kalman import KalmanUpdater

    posterior = _stonesoup(KalmanUpdater, GaussianStatePrediction(m, P), H, R, y)
    return np.ravel(posterior.state_vector), posterior.covar


def stonesoup_sqrt(E, H, R, y):
    from stonesoup.types.array import StateVectors
    from stonesoup.types.prediction import EnsembleStatePrediction
    from stonesoup.updater.ensemble import EnsembleSqrtUpdater

    return _stonesoup(EnsembleSqrtUpdater, EnsembleStatePrediction(StateVectors(E)), H, R, y).state_vector


def _stonesoup(Updater, prediction, H, R, y):
    from stonesoup.models.measurement.linear import LinearGaussian
    from stonesoup.types.detection import Detection
    from stonesoup.types.hypothesis import SingleHypothesis

    model = LinearGaussian(ndim_state=H.shape[1], mapping=range(len(H)), noise_covar=R)
    model.matrix = lambda **_: H
    return Updater(model).update(SingleHypothesis(prediction, Detection(y, measurement_model=model)))


def control_dare(A, H, R, Q):
    from control import dare

    return dare(A.T, H.T, Q, R)[0]


def scipy_dare(A, H, R, Q):
    from scipy.linalg import solve_discrete_are

    return solve_discrete_are(A.T, H.T, Q, R)
