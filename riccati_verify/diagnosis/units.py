"""Units for the states, in powers of two, that do not depend on the units that the user chose.

A model and any copy of it rescaled by powers of two are brought to the same bits, so they get the same verdicts.
Scales are integer exponents s, for the states x_i / 2^(s_i).
"""

from graphlib import TopologicalSorter

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.special import logsumexp

from riccati_verify.arithmetic import Array
from riccati_verify.theory.solvers.schur import balancing_scale

_LEAST_WEIGHT = 2.0**-30


def rescaled(A: Array, scale: Array) -> Array:
    return np.asarray(np.ldexp(A, scale - scale[:, None]))


def irreducible_parts(A: Array) -> list[Array]:
    """The groups of states that all drive one another. A is block triangular in them: each drives earlier ones only."""
    count, labels = connected_components(csr_array(A != 0), connection="strong")
    parts = [np.flatnonzero(labels == label) for label in range(count)]
    driven = {label: set(labels[A[:, part].any(axis=1)].tolist()) - {label} for label, part in enumerate(parts)}
    return [parts[label] for label in TopologicalSorter(driven).static_order()]


def balance(A: Array) -> Array:
    """A scale that makes an irreducible A small, whatever scale it came in."""
    if len(A) == 1:
        return np.zeros(1, int)
    links = (A != 0) & ~np.eye(len(A), dtype=bool)
    mantissas, exponents = np.frexp(abs(A))
    start = _along_a_tree(exponents, links)
    logs = np.where(links, np.log2(np.where(links, mantissas, 1)) + (exponents + start - start[:, None]), 0)

    # Least squares on the logarithms, with all links alike or with strong two-way links made symmetric.
    strength = np.where(links & links.T, (logs + logs.T) / 2, -1e9)
    weightings = links * 1.0, links * np.maximum(np.exp2(strength - strength.max()), _LEAST_WEIGHT)
    fits = [_flatten(logs, weights) for weights in weightings]
    scale = start + min(fits, key=lambda s: float(logsumexp((logs + s - s[:, None])[links])))
    if np.isfinite(B := rescaled(A, scale)).all():
        scale += np.frexp(balancing_scale(B))[1]
    return np.asarray(scale - scale[0])


def _along_a_tree(exponents: Array, links: Array) -> Array:
    """The scale that gives the exponent 0 to the links of a spanning tree. The tree depends on the zeros alone."""
    order, parents = breadth_first_order(csr_array(links), 0)
    scale = np.zeros(len(links), int)
    for child in order[1:]:
        scale[child] = scale[parents[child]] - exponents[parents[child], child]
    return scale


def _flatten(logs: Array, weights: Array) -> Array:
    """The integers nearest to the s that minimizes the weighted sum of (logs_ij + s_j - s_i)²."""
    both, pull = weights + weights.T, weights * logs
    laplacian = np.diag(both.sum(axis=0)) - both
    s = np.linalg.solve(laplacian + 1 / len(logs), pull.sum(axis=1) - pull.sum(axis=0))
    return np.asarray(np.rint(s - s[0]), int)


def seen_from(A: Array, sensed: Array, parts: list[tuple[Array, Array, float]]) -> tuple[Array, Array]:
    """The states that reach a sensor, and one scale for them all.

    `sensed` is the largest entry in each column of H. A part is its states, their scale, and how strongly it may
    drive the others. Each part is made as large as that and the limit 1 on H allow.
    """
    levels = np.full(len(A), np.inf)  # not rounded until the end, so that a long chain does not drift
    shifts = np.zeros(len(A), int)  # the user's units, kept apart in integers
    for states, scale, allowed in parts:
        driven = np.flatnonzero(A[:, states].any(axis=1) & np.isfinite(levels))
        rows = np.vstack([A[np.ix_(driven, states)], sensed[states]])
        if not rows.any():
            continue
        mantissas, exponents = np.frexp(abs(rows))
        exponents = exponents + scale - np.append(shifts[driven], 0)[:, None]
        top = exponents[rows != 0].max()
        with np.errstate(divide="ignore"):
            logs = np.log2(mantissas) + (exponents - top) - np.append(levels[driven] + np.log2(allowed), 0)[:, None]
        driving = np.logaddexp2.reduce(logs[:-1], axis=0).max()
        shifts[states], levels[states] = scale - top, -max(driving, logs[-1].max())
    seen = np.flatnonzero(np.isfinite(levels))
    return seen, shifts[seen] + np.rint(levels[seen]).astype(int)
