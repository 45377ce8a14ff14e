"""One analysis step: of Algorithm 1, of Algorithm 2, and of the Kalman filter."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riccati_verify.arithmetic import Array, eye, matrix
from riccati_verify.errors import InputError
from riccati_verify.filters.arguments import finite, in_float64, is_sparse, real, short_rounding
from riccati_verify.filters.covariances import factor, whitener
from riccati_verify.filters.factorization import anomaly_svd, few_states_svd, graded_svd
from riccati_verify.filters.labels import refuse_mixed_orders
from riccati_verify.theory.ensemble import Ensemble, Factorization, whitened_analysis
from riccati_verify.theory.riccati import analysis, gain
from riccati_verify.theory.system import System

# Entries of E in one stack of blocks: the temporaries then stay in the processor's cache.
_STACK_ENTRIES = 2**15
_MILD = 256  # the trace of R^-1 H P H'


@in_float64
def etkf(E: ArrayLike, H: Any, R: Any, y: ArrayLike) -> Array:
    """The analysis ensemble of the ensemble transform Kalman filter, with the symmetric square root.

    E is d × N with the members in columns, H is d_y × d (dense or sparse), R is d_y × d_y or a vector of
    variances, and y has length d_y. No d × d matrix is formed. R may be sparse too.

    >>> etkf(E=[[-1, 0, 1]], H=[[1]], R=[1 / 3], y=[4]).round(9)
    array([[2.5, 3. , 3.5]])
    """
    refuse_mixed_orders({"ensemble": E, "H": H, "R": R, "y": y})
    members = _members(E)
    return _analyse_members(members, *_sensors(H, R, y, len(members)))


@in_float64
def localized_etkf(E: ArrayLike, H_blocks: Any, R_blocks: Any, y: ArrayLike) -> Array:
    """`etkf` on each block of a block-diagonal H and R, whose blocks divide the rows of E and y in order.

    The blocks come in two lists or, where they are all of one size, in arrays of shape (J, d_y, d) and
    (J, d_y, d_y) or (J, d_y).

    >>> E = [[-1, 0, 1], [-2, 0, 2]]
    >>> localized_etkf(E, H_blocks=[[[1]], [[1]]], R_blocks=[[1 / 3], [4 / 3]], y=[4, 8]).round(9)
    array([[2.5, 3. , 3.5],
           [5. , 6. , 7. ]])
    """
    members, groups = _members(E), _equal_blocks(H_blocks, R_blocks)
    sizes = np.empty((len(H_blocks), 2), int)
    for places, H, _ in groups:
        sizes[places] = H.shape[1:]
    d_y, d = sizes.sum(axis=0).tolist()
    if d != len(members):
        raise InputError(f"the blocks of H have {d} columns in all, but E has {len(members)} rows")
    data, starts, analysed = real("y", y, (d_y,)), sizes.cumsum(axis=0) - sizes, np.empty_like(members)
    for places, H, R in groups:
        step = max(1, _STACK_ENTRIES // max(1, H.shape[2] * members.shape[1]))
        for first in range(0, len(places), step):
            part = slice(first, first + step)
            sensors, states = (starts[places[part], axis, None] + np.arange(H.shape[1 + axis]) for axis in (0, 1))
            whiten = whitener("each block of R", R[part], sensors.shape)
            analysed[states] = _analyse_members(members[states], H[part], whiten, data[sensors])
    return analysed


@in_float64
def kalman_update(m: ArrayLike, P: Any, H: Any, R: Any, y: ArrayLike) -> tuple[Array, Array]:
    """The Kalman analysis mean and covariance, (11) and (12), with H, R and y as in `etkf`.

    P may be singular. Precise observations update it through a factor, so it stays positive semidefinite at any R.

    >>> m, P = kalman_update(m=[0], P=[[1]], H=[[1]], R=[1], y=[4])
    >>> m.round(9), P.round(9)
    (array([2.]), array([[0.5]]))
    """
    refuse_mixed_orders({"m": m, "P": P, "H": H, "R": R, "y": y})
    mean = real("m", m, ("d",))[:, None]
    d = len(mean)
    if d == 0:
        raise InputError("m is empty")
    Z = factor("P", real("P", P, (d, d)), short_rounding(P))
    H, whiten, y = _sensors(H, R, y, d)
    Y = whiten(H @ Z)
    if 0 < len(Y) <= d and np.vdot(Y, Y) < _MILD:
        # No variance shrinks by more than that factor, so the printed formulas lose no more, and are cheaper.
        H = whiten(H.toarray() if is_sparse(H) else H)
        system, forecast = System(eye(d), matrix(H), eye(len(H))), matrix(Z @ Z.T)
        K = gain(system, forecast)
        mean, covariance = mean + K.entries @ (whiten(y[:, None]) - H @ mean), analysis(system, forecast, K)
    else:
        # With a column of zeros there are d + 1 anomalies, whose covariance has the divisor d.
        analysed = _analyse(mean, np.hstack([Z * d**0.5, np.zeros((d, 1))]), H, whiten, y, graded_svd)
        mean, covariance = analysed.mean.entries.copy(), analysed.covariance.symmetrized()
    return finite("the mean", mean[:, 0]), finite("the covariance", covariance.entries)


def _members(E: ArrayLike) -> Array:
    members: Array = real("E", E, ("d", "N"))
    if members.shape[1] < 2:
        raise InputError(f"E needs at least two members in its columns, but its shape is {members.shape}")
    return members


def _sensors(H: Any, R: Any, y: ArrayLike, d: int) -> tuple[Any, Callable[[Array], Array], Array]:
    H = real("H", H, ("d_y", d), keep_sparse=True)
    return H, whitener("R", R, H.shape[:1]), real("y", y, H.shape[:1])


def _equal_blocks(H_blocks: Any, R_blocks: Any) -> list[tuple[Array, Array, Array]]:
    """For each size of block: which blocks have it, and their H and R as stacks."""
    for name, blocks in (("H_blocks", H_blocks), ("R_blocks", R_blocks)):
        if not (isinstance(blocks, Sequence) or (isinstance(blocks, np.ndarray) and blocks.ndim)):
            raise InputError(f"{name} must be a list of blocks or an array of them, not {type(blocks).__name__}")
    if len(H_blocks) != len(R_blocks):
        raise InputError(f"there are {len(H_blocks)} blocks of H but {len(R_blocks)} of R")
    if all(isinstance(blocks, np.ndarray) and blocks.dtype != object for blocks in (H_blocks, R_blocks)):
        stacks = [(np.arange(len(H_blocks)), H_blocks, R_blocks)]
    else:
        alike = defaultdict(list)
        for j, (H, R) in enumerate(zip(H_blocks, R_blocks, strict=True)):
            if type(H) is not np.ndarray or H.ndim != 2:
                H = real(f"H_blocks[{j}]", H, ("d_y", "d"))
            if type(R) is not np.ndarray or R.shape not in (H.shape[:1], H.shape[:1] * 2):
                R = real(f"R_blocks[{j}]", R, H.shape[:1] * 2, H.shape[:1])
            alike[H.shape, R.shape, R.dtype].append((j, H, R))
        stacks = [tuple(map(np.array, zip(*group, strict=True))) for group in alike.values()]  # type: ignore[misc]
    return [(places, real("H_blocks", H, ("J", "d_y", "d")), R) for places, H, R in stacks]


def _analyse_members(E: Array, H: Any, whiten: Callable[[Array], Array], y: Array) -> Array:
    d, N = E.shape[-2:]
    mean = (E.reshape(-1, N) @ np.ones(N) / N).reshape(*E.shape[:-1], 1)  # faster than E.mean
    X, few_states = E - mean, 0 < d < min(y.shape[-1], N) / 2 - 4
    analysed = _analyse(mean, X, H, whiten, y, partial(few_states_svd, X) if few_states else anomaly_svd)
    members = analysed.anomalies.entries
    members += analysed.mean.entries
    return finite("the analysis", members)


def _analyse(m: Array, X: Array, H: Any, whiten: Callable[[Array], Array], y: Array, svd: Factorization) -> Ensemble:
    forecast = Ensemble(matrix(m), matrix(X))
    if y.size == 0:
        return forecast
    return whitened_analysis(forecast, matrix(whiten(H @ X)), matrix(whiten(y[..., None] - H @ m)), svd)
