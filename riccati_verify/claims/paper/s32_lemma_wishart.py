"""Lemma 32: mean–covariance independence and Wishart reduction."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, draw_factor, family
from riccati_verify.arithmetic import Array, Matrix, block, eye, matrix, ones, special, to_float64, total, trace, zeros
from riccati_verify.claims.cases.gaussian import whitening
from riccati_verify.evidence import Equal, Rarely, claim
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.sampling import sample_covariances, sample_mean_errors, sample_moments

TRIALS = 2000
TWO_MEMBERS = {"Z": [[1], [2]], "N": 2, "seed": 0}


@family
def gaussian_laws(draw: Draw, max_rank: int = 4, max_N: int = 8) -> dict[str, Any]:
    """A factor `Z` of P0 = Z Z' with full column rank, an ensemble size `N`, and a `seed`."""
    d = draw.dimension(1, 4)
    Z = draw_factor(draw, d, draw.size(1, min(d, max_rank)))
    return {"Z": Z, "N": draw.size(2, max_N), "seed": draw.seed()}


def _chi_square(degrees: int, x: Array) -> Array:
    """The distribution function, which turns a sample of that law into a uniform one."""
    return np.asarray(special("chdtr")(degrees, x))


def _uniform(label: str, sample: Array, unlike: Mapping[str, Array] | None = None) -> Iterator[Rarely]:
    """Neither tail of a uniform sample is too heavy, at any of three depths."""
    for depth, (side, mirror) in product((1 / 2, 1 / 8, 1 / 64), (("lower", 0), ("upper", 1))):
        rivals = {name: abs(other - mirror) < depth for name, other in (unlike or {}).items()}
        yield Rarely(abs(sample - mirror) < depth, depth, label=f"{label}, {side} tail of {depth}", unlike=rivals)


@claim("lem32.rotation", equations=(14, 15, 153, 154), cases=gaussian_laws())
def helmert_rotation(Z: Matrix, N: int, seed: int) -> Iterator[Equal]:
    """Let the members be m + Z g_n, and rotate the g_n by Helmert's orthogonal matrix, whose first column is 1/√N.

    The mean error is Z / √N times the first rotated column, and (N-1) P^N sums Z g g' Z' over the other N - 1.
    """
    rng = RandomState(seed)
    m, G = (matrix(rng.randint(-4, 5, shape)) for shape in ((Z.shape[0], 1), (Z.shape[1], N)))
    ensemble = Ensemble.of(m @ ones(1, N) + Z @ G)
    # Column k is orthogonal to 1 and has squared length k (k+1); leaving out the root keeps all rational.
    columns = {k: block([[ones(k)], [-k * eye(1)], [zeros(N - k - 1, 1)]]) for k in range(1, N)}
    projections = [h @ h.T / (k * (k + 1)) for k, h in columns.items()]
    scatter = total(Z @ G @ projection @ G.T @ Z.T for projection in projections)
    yield Equal(total(projections, ones(N, N) / N), eye(N), label="the rotation is orthogonal")
    yield Equal(ensemble.members, m @ ones(1, N) + Z @ G, label="members")
    yield Equal(ensemble.mean - m, Z @ G @ ones(N) / N, terms=m, label="mean error")
    yield Equal(
        ensemble.covariance,
        scatter / (N - 1),
        terms=ensemble.members,
        label="covariance",
        unlike={"all N columns": lambda: Z @ G @ G.T @ Z.T / (N - 1)},
    )


@claim("lem32.mean-law", equations=(14, 153), kind="probability", cases=gaussian_laws(), pinned=[TWO_MEMBERS])
def mean_law(Z: Matrix, N: int, seed: int) -> Iterator[Rarely]:
    """The sample mean's error is N(0, P0 / N): once whitened, its squared length is χ² with rank P0 degrees.

    Its component in a random direction is standard normal.
    """
    rng, P0, whiten, rank = RandomState(seed), Z @ Z.T, whitening(Z), Z.shape[1]
    direction = rng.standard_normal(rank)
    samples = {"members": sample_moments(P0, N, TRIALS, rng)[0], "shortcut": sample_mean_errors(P0, N, TRIALS, rng)}
    for route, errors in samples.items():
        white = np.sqrt(N) * errors @ whiten.T
        length = (white**2).sum(axis=-1)
        wider = {"covariance P0 / (N-1)": _chi_square(rank, length * (N - 1) / N)}
        yield from _uniform(f"{route}: length", _chi_square(rank, length), wider)
        yield from _uniform(f"{route}: component", special("ndtr")(white @ direction / np.linalg.norm(direction)))


def _variance_along(Z: Matrix, covariances: Array, rng: RandomState) -> Array:
    """x' P^N x / x' P0 x, for one random x."""
    x = rng.standard_normal(Z.shape[1]) @ whitening(Z)
    return np.asarray(covariances @ x @ x / np.sum((x @ to_float64(Z)) ** 2))


@claim("lem32.wishart", equations=(14, 154, 155), kind="probability", cases=gaussian_laws(), pinned=[TWO_MEMBERS])
def wishart_law(Z: Matrix, N: int, seed: int) -> Iterator[Rarely]:
    """P0^N has the law of P0^½ G G' P0^½ / (N-1), where G has N - 1 standard Gaussian columns; so has each block.

    Quadratic forms are χ² with N - 1 degrees, and either law gives the larger Frobenius error half of the time.
    """
    rng, P0, n, factor = RandomState(seed), Z @ Z.T, N - 1, to_float64(Z)
    columns = factor @ rng.standard_normal((TRIALS, Z.shape[1], n))
    reduced = columns @ columns.mT / n
    samples = {"members": sample_moments(P0, N, TRIALS, rng)[1], "Bartlett": sample_covariances(P0, N, TRIALS, rng)}
    for route, covariances in samples.items():
        form = _variance_along(Z, covariances, rng)
        more = {"N degrees of freedom": _chi_square(N, N * form)}
        yield from _uniform(f"{route}: quadratic form", _chi_square(n, n * form), more)
        for name, part in (("whole", slice(None)), ("leading block", slice((Z.shape[0] + 1) // 2))):
            ours, theirs = (
                ((S - factor @ factor.T)[:, part, part] ** 2).sum(axis=(-2, -1)) for S in (covariances, reduced)
            )
            yield Rarely(ours > theirs, 1 / 2, label=f"{route}: the larger error, {name}")
            yield Rarely(ours < theirs, 1 / 2, label=f"{route}: the smaller error, {name}")


def _gaussian_mean(f: Callable[[Array], Any], size: int) -> Any:
    """E f(g) for a homogeneous quartic f of a standard Gaussian vector, from E g^4 = 3 and E g_i² g_j² = 1."""
    axes = np.eye(size)
    pairs = sum(f(a + b) + f(a - b) for a, b in combinations(axes, 2))
    return pairs / 2 + (4 - size) * sum(map(f, axes))


@claim("lem32.frobenius", equations=(15, 154), cases=gaussian_laws(max_rank=3, max_N=3))
def frobenius_error(Z: Matrix, N: int) -> Equal:
    """The squared Frobenius norm of P0^N - P0 has mean ((Tr P0)² + Tr P0²) / (N-1)."""
    P0, rank = Z @ Z.T, Z.shape[1]

    def squared_norm(g: Array) -> Any:
        P_N = Ensemble.of(Z @ matrix(g.reshape(rank, N))).covariance
        return trace(P_N @ P_N)

    spread = trace(P0) ** 2 + trace(P0 @ P0)
    return Equal(
        _gaussian_mean(squared_norm, rank * N) - trace(P0 @ P0),  # P0^N is unbiased
        spread / (N - 1),
        unlike={"divisor N": spread / N},
    )


@claim("lem32.independence", equations=(14, 15), kind="probability", cases=gaussian_laws(), pinned=[TWO_MEMBERS])
def independence(Z: Matrix, N: int, seed: int) -> Iterator[Rarely]:
    """The sample mean and covariance are independent: in one direction, their quantiles fill the square evenly."""
    rng = RandomState(seed)
    errors, covariances = sample_moments(Z @ Z.T, N, TRIALS, rng)
    moments = np.stack([covariances, errors[:, :, None] * errors[:, None, :]])
    variance, squared_error = _variance_along(Z, moments, rng)
    of_mean, of_variance = _chi_square(1, N * squared_error), _chi_square(N - 1, (N - 1) * variance)
    uncentered = _chi_square(N, (N - 1) * variance + N * squared_error)
    for depth, across, up in product((1 / 2, 1 / 4), (0, 1), (0, 1)):
        near = abs(of_mean - across) < depth
        yield Rarely(
            near & (abs(of_variance - up) < depth),
            depth**2,
            label=f"corner ({across}, {up}) of side {depth}",
            unlike={"the uncentered second moment": near & (abs(uncentered - up) < depth)},
        )
