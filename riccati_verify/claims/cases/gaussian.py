"""Cases for the laws of Gaussian samples: Propositions 33 and 50, their corollaries, and Lemma 54."""

from typing import Any

import numpy as np

from riccati_strategies import Draw, GivenSystem, draw_admissible, draw_covariance, draw_system, family
from riccati_verify.arithmetic import Array, Matrix, eye, norm, to_float64
from riccati_verify.claims.cases.ensembles import BLOCK_COUNTS
from riccati_verify.evidence import require
from riccati_verify.theory.system import SplitSystem

INITIAL_TRIALS = 2000
NOISY_SAMPLES = "the rounding of float64's samples would show in the result"


def draw_experiment(draw: Draw) -> dict[str, Any]:
    return {
        "N": draw.choice([2, 3, 10, 30, 200, 10**4, 10**6]),
        "delta": draw.pick([1 / 2, 1 / 8, 1 / 32, 7 / 8]),
        "seed": draw.seed(),
    }


@family
def initial_systems(draw: Draw) -> dict[str, Any]:
    """A `system` with an admissible `P0`, in adapted or skewed coordinates; `N`, `delta` and a `seed`."""
    system = draw_system(draw, max_d=4, max_d_y=1)
    return {"system": system, "P0": draw_admissible(draw, system), **draw_experiment(draw)}


def isotropic(d: int, r_u: int, **experiment: Any) -> dict[str, Any]:
    """P0 = I, the hardest spectrum. The dynamics only say which coordinates are unstable."""
    system = GivenSystem.of(np.diag([2] * r_u + [1 / 2] * (d - r_u)), np.eye(d), r_u=r_u)
    return {"system": system, "P0": np.eye(d), "seed": 0, **experiment}


def spectral_norms(symmetric: Array) -> Array:
    return np.asarray(abs(np.linalg.eigvalsh(symmetric)).max(axis=-1))


def sampling_noise(P0: Matrix) -> Matrix:
    """128 times what rounding adds to a sample covariance, in any direction. A filter may amplify it."""
    noise: Matrix = eye(P0.shape[0]) * norm(P0) / 2**46
    return noise


def require_resolved(P0: Array, W: Array) -> None:
    """Skip a case if a variance of W P0 W' is so small that float64's samples from P0 would not have it.

    The samples are float64's in every arithmetic, so no confirmation would dismiss the error.
    """
    least, rounding = np.linalg.eigvalsh(W @ P0 @ W.T)[0], np.linalg.norm(W, 2) ** 2 * np.linalg.norm(P0, 2) / 2**53
    require(least > 2**16 * rounding, NOISY_SAMPLES)


def whitening(Z: Matrix) -> Array:
    """The left inverse of Z, for samples from Z Z'."""
    factor = to_float64(Z)
    require_resolved(factor @ factor.T, inverse := np.linalg.pinv(factor, rtol=0))
    return inverse


def unstable_blocks(system: SplitSystem, P0: Matrix, covariances: Array) -> Array:
    """Of samples from P0."""
    require_resolved(to_float64(P0), W := to_float64(system.T_inv[system.u, :]))
    return np.asarray(W @ covariances @ W.T)


LEAST_L = 1420 / 1024  # just above log 4, where δ = 1


@family
def wide_sizes(draw: Draw) -> dict[str, Any]:
    """`r_eff`, `r_u`, `N` and `L`, each over several orders of magnitude."""
    r_eff, r_u, N, L = (2 ** draw.pick(range(octaves)) for octaves in (20, 10, 30, 8))
    return {
        "r_eff": r_eff * draw.pick([1, 5 / 4, 3 / 2, 7 / 4]),
        "r_u": r_u + draw.pick(range(4)),
        "N": 1 + N,
        "L": L * draw.pick([LEAST_L, 3 / 2, 2, 5 / 2]),
    }


@family
def standard_blocks(draw: Draw) -> dict[str, Any]:
    """J independent blocks of one `size`, each with covariance M I."""
    return {
        "size": draw.choice([1, 1, 1, *range(1, 17)]),
        "J": draw.choice(BLOCK_COUNTS),
        "M": draw.pick([1, 1 / 4, 9, 2]),
        "q": draw.pick([1, 2, 3 / 2, 3, 8, 64]),
        "x": draw.pick(range(1, 129)) ** 2 / 64,
    }


DELTAS = [1 / 2, 1 / 8, 7 / 8, 2.0**-10]


@family
def block_covariances(draw: Draw) -> dict[str, Any]:
    """Nonzero `starts` of unequal sizes and ranks."""
    sizes = [draw.size(1, 3) for _ in range(draw.dimension(1, 4))]
    return {
        "starts": tuple(draw_covariance(draw, size, size - draw.size(0, size - 1)) for size in sizes),
        "N": draw.choice([2, 3, 10, 1000, 10**6]),
        "delta": draw.pick(DELTAS),
        "theta": draw.pick([1 / 4, 2.0**-6, 2.0**-20, 16]),
        "surplus": draw.pick([1 + 2.0**-10, 2, 9 / 8]),
        "seed": draw.seed(),
    }
