"""DAPPER's analyses. They need --members-in-rows."""

import numpy as np
from dapper.da_methods.ensemble import EnKF_analysis, local_analyses
from dapper.tools.matrices import CovMat
from dapper.tools.randvars import GaussRV
from scipy.linalg import block_diag


def sqrt(E, H, R, y):
    return EnKF_analysis(E, E @ H.T, GaussRV(C=R), y, "Sqrt")


def serial(E, H, R, y):
    return EnKF_analysis(E, E @ H.T, GaussRV(C=R), y, "Serial")


def blocks(E, H_blocks, R_blocks, y):
    H, inside = block_diag(*H_blocks), block_diag(*map(np.ones_like, H_blocks))
    batches = np.split(np.arange(H.shape[1]), np.cumsum([block.shape[1] for block in H_blocks])[:-1])
    return _locally(E, H, CovMat(block_diag(*R_blocks)), y, inside.T, batches)


def tapered(E, H, R, y, W):
    return _locally(E, H, CovMat(R.diagonal(), "diag"), y, W, np.arange(len(W))[:, None])


def _locally(E, H, R, y, W, batches):
    def taper(batch):
        near = np.flatnonzero(W[batch[0]])
        return near, W[batch[0], near]

    return local_analyses(E, E @ H.T, R, y, batches, taper)[0]
