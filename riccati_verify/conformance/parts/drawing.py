"""Priors, sensors and noise covariances of small dyadic numbers."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from riccati_strategies import Draw, draw_ensemble, draw_factor, draw_noise
from riccati_strategies.dyadic import draw_shears
from riccati_verify.arithmetic import Array
from riccati_verify.conformance.promise import Promise

Prior: TypeAlias = Literal["definite", "singular", "two members", "few members", "zero spread"]
Noise: TypeAlias = Literal["diagonal", "correlated"]
_LARGEST_DENSE_FACTOR = 24  # the condition of a random triangular matrix grows exponentially with its size


def draw_size(draw: Draw, fixed: int | None, options: Sequence[int]) -> int:
    return fixed or draw.choice(options)


def draw_h(draw: Draw, d_y: int, d: int) -> Array:
    H = draw.integers(d_y, d, bound=2)
    H[0, 0] = draw.nonzero()
    return H


def with_rows(draw: Draw, H: Array, d_y: int | None) -> Array:
    """H with rows added or merged until there are d_y, if that is given."""
    if d_y is None or d_y >= len(H):
        return np.vstack([H, draw.integers((d_y or len(H)) - len(H), H.shape[1], bound=2)])
    return np.vstack([H[: d_y - 1], 3.0 ** -np.arange(len(H) - d_y + 1) @ H[d_y - 1 :]])


def draw_r(draw: Draw, promise: Promise, d_y: int, noise: Noise | None = None) -> Array:
    if noise is None and not promise.diagonal_r:
        return draw_noise(draw, d_y)
    R = np.diag(draw.pick([1, 4, 2, 3, 1 / 4, 9], d_y))
    L = draw_shears(draw, d_y)[0] if noise == "correlated" else np.eye(d_y)
    return np.asarray(L @ R @ L.T)


def draw_root(draw: Draw, d: int, rank: int) -> Array:
    """d × rank, of full rank and well conditioned."""
    if d <= _LARGEST_DENSE_FACTOR:
        return draw_factor(draw, d, rank)
    return np.asarray(draw_shears(draw, d)[0][:, :rank] * draw.pick([1, 2, 3], rank))


def draw_deviations(draw: Draw, prior: Prior, d: int, N: int) -> Array:
    """d × N, and of the same rank whether it is centred or not, unless N ≤ d."""
    if prior in ("two members", "few members"):
        return draw_ensemble(draw, d, N)
    X = spanning(draw, draw_root(draw, d, draw.size(min(1, d - 1), d - 1) if prior == "singular" else d), N)
    if prior == "zero spread":
        X[: draw.size(1, d)] = 0
    return X


def spanning(draw: Draw, Z: Array, N: int) -> Array:
    """N columns whose anomalies span the range of Z, or of its first N - 1 columns."""
    Z = Z[:, : N - 1]
    rank = Z.shape[1]
    mixing = draw.integers(rank, N - rank - 1, bound=1)
    return np.hstack([Z, np.zeros((len(Z), 1)), Z @ mixing / (1 if rank <= _LARGEST_DENSE_FACTOR else 8)])


def draw_prior_form(draw: Draw, promise: Promise) -> Prior:
    rare: list[Prior] = ["singular"] if promise.members or promise.dimension == 1 else ["singular", "few members"]
    return "definite" if promise.definite_p else draw.choice(["definite", "definite", *rare])


def dimensions(promise: Promise, prior: Prior, options: Sequence[int]) -> Sequence[int]:
    """Those of the options that suit this prior and a fixed number of members."""
    if promise.members and prior == "few members":
        return range(promise.members, promise.members + 3)
    if promise.members and promise.definite_p:
        return [d for d in options if d < promise.members] or [promise.members - 1]
    return [d for d in options if d > 1 or prior not in ("singular", "few members")]


def draw_member_count(draw: Draw, promise: Promise, prior: Prior, sizes: Sequence[int], many: bool = False) -> int:
    """For blocks of these sizes."""
    if promise.members or prior == "two members":
        return promise.members or 2
    if prior == "few members":
        return draw.size(2, max(2, min(sizes)))
    return max(sizes) + 1 + draw.choice([0, 1, 8, 30, 110] if many else [0, 1, 2])


def draw_inflation(draw: Draw, promise: Promise) -> dict[str, Array]:
    return {"inflation": draw.pick([1.5, 1.25, 1.0625, 2, 1])} if promise.inflation else {}
