"""Cases for the claims on the localized ensemble: inside the range that our constants certify, and chains."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from riccati_strategies import Draw, GivenModel, GivenSystem, draw_block_matrix, family, weak_couplings
from riccati_strategies.dyadic import times
from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    block_diagonal,
    matrix,
    sqrt,
    square_root,
    to_float64,
)
from riccati_verify.claims.cases.named import GROWING
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import chain
from riccati_verify.theory.closed_forms.comparison import ThreeFlows
from riccati_verify.theory.constants.localized_accuracy import LocalAccuracy, Thresholds
from riccati_verify.theory.constants.majorant import BlockNorm
from riccati_verify.theory.constants.spans import in_float64
from riccati_verify.theory.localized import BlockModel

BLOCK_COUNTS = (3, *(2**k for k in range(11)), 2**20, 2**40)


def chain_of(J: int, alpha: float = 2.0, block: GivenSystem = GROWING, epsilon: float = 1.0) -> GivenModel:
    """Equal blocks with a positive coupling at its limit, which is what makes the bounds tight."""
    model: GivenModel = chain(J, alpha, block)["model"]
    return replace(model, epsilon=epsilon)


@family
def certified_ensembles(draw: Draw, *, max_t: int = 6, max_block: int = 2, min_offset: float = 0) -> dict[str, Any]:
    """The inputs of a `CertifiedEnsemble`: those of `weak_couplings`, with `offset`, `tilt` and `correlation`."""
    case = weak_couplings(max_t=max_t, max_J=3, max_block=max_block).builder(draw)
    sizes = case["model"].sizes
    tilt = draw_block_matrix(draw, sizes, sizes, np.eye(len(sizes)), "saturated")
    common = np.concatenate([times(draw.pick([1, 1, -1]), np.eye(size, max(sizes))) for size in sizes], axis=-2)
    overlap, offset = draw.pick([1, 0, 1, 1 / 2]), draw.pick([1 / 2, 1, min_offset, 1 / 16])
    draw.note("fully correlated blocks", overlap == 1)
    draw.note("no sampling error", offset == 0)
    correlation = times(overlap, common @ common.mT) + times(1 - overlap, np.eye(sum(sizes)))
    return {**case, "offset": offset, "tilt": tilt, "correlation": correlation}


def pinned_chain(model: GivenModel, t: int, *, fraction: float, offset: float) -> dict[str, Any]:
    """Scalar blocks at their steady state, and a fully correlated ensemble with too little spread in each."""
    I = np.eye(model.d)
    ensemble = {"offset": float(offset), "tilt": -I, "correlation": np.ones_like(I)}
    return {"model": model, "t": t, "starts": (), "fraction": float(fraction), **ensemble}


BIAS_ALONE = pinned_chain(chain_of(2), 2, fraction=1 / 64, offset=0)
SAMPLING_ALONE = pinned_chain(chain_of(1), 3, fraction=0, offset=1)
# With fast decay, the middle block of a short chain feels nearly all the coupling that any chain could have.
SATURATED = pinned_chain(chain_of(13, alpha=4.0), 8, fraction=1 / 64, offset=0)


@dataclass(frozen=True)
class CertifiedEnsemble:
    """A model and an initial ensemble inside the range in which our constants for Theorems 11, 14 and 51 hold.

    ε is `fraction` of ε_0. Each block of the ensemble's covariance starts within `offset` times ϑ_emp of the reference,
    moved in the direction `tilt`; `correlation` is the correlation matrix between the blocks.
    """

    given: BlockModel
    t: int
    starts: tuple[Matrix, ...]
    fraction: Scalar
    offset: Scalar
    tilt: Matrix
    correlation: Matrix

    @cached_property
    def thresholds(self) -> Thresholds:
        return Thresholds(reference_of(self.given.blocks, self.starts), BlockNorm("loc", self.given.alpha))

    @cached_property
    def model(self) -> BlockModel:
        return self.given.with_epsilon(self.fraction * self.thresholds.epsilon)

    @cached_property
    def root(self) -> Matrix:
        return block_diagonal(map(square_root, self.thresholds.reference.starts))

    def start_within(self, z0: Scalar) -> Matrix:
        """A covariance for the ensemble whose diagonal blocks are within z0 of the reference's."""
        p = self.thresholds.reference.p
        L: Matrix = self.root + self.tilt * (sqrt(p + z0) - sqrt(p))
        return L @ self.correlation @ L.T

    @cached_property
    def run(self) -> ThreeFlows:
        P_N = self.start_within(self.offset * self.thresholds.theta)
        return ThreeFlows(self.model, P_N, self.thresholds.reference.P0, self.t)

    @cached_property
    def accuracy(self) -> LocalAccuracy:
        """The bounds for the error that the ensemble really starts with."""
        z0 = self.run.largest_block(self.run.P_N - self.run.P)
        return replace(self.thresholds.corner, epsilon=self.model.epsilon, z0=z0)


@contextmanager
def simulated(model: BlockModel, trials: int | None = None) -> Iterator[BlockModel]:
    """The model in float64, in which every Monte Carlo run is made."""
    with in_float64(trials):
        blocks = [replace(b, A=rounded(b.A), H=rounded(b.H), R=rounded(b.R)) for b in model.blocks]
        yield BlockModel.of(blocks, rounded(model.coupling), float(model.alpha), float(model.epsilon))


def rounded(M: Matrix) -> Matrix:
    """The matrix rounded to float64, in the current arithmetic."""
    return matrix(to_float64(M))


@family
def certified_moments(draw: Draw) -> dict[str, Any]:
    """Also the order `q` of a moment, and the `N` that scales the initial mean error."""
    case = certified_ensembles(max_t=5).builder(draw)
    return {**case, "q": draw.pick([1, 2, 4, 32]), "N": draw.choice([10**16, 10**8, 100])}
