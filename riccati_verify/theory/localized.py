"""The weakly coupled model of Assumption 7, and the analysis of Algorithm 2."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from riccati_verify.arithmetic import Matrix, Scalar, block, block_diagonal, eye, solve, square_root
from riccati_verify.theory.blocks import Partition, diagonal_blocks, partition
from riccati_verify.theory.ensemble import Ensemble, ensemble_filter, ensemble_gain, thin_analysis
from riccati_verify.theory.system import SplitSystem, System


@dataclass(frozen=True)
class BlockModel(System):
    """A = D + ε𝓔 with |𝓔_jk| ≤ ω_α(j - k), (27); H and R are block diagonal, (29)."""

    blocks: tuple[SplitSystem, ...]
    coupling: Matrix
    alpha: Scalar
    epsilon: Scalar

    @classmethod
    def of(cls, blocks: Sequence[SplitSystem], coupling: Matrix, alpha: Scalar, epsilon: Scalar) -> "BlockModel":
        D, H, R = map(block_diagonal, zip(*((b.A, b.H, b.R) for b in blocks), strict=True))
        return cls(D + epsilon * coupling, H, R, tuple(blocks), coupling, alpha, epsilon)

    def with_epsilon(self, epsilon: Scalar) -> "BlockModel":
        return self.of(self.blocks, self.coupling, self.alpha, epsilon)

    @property
    def J(self) -> int:
        return len(self.blocks)

    @cached_property
    def D(self) -> Matrix:
        return block_diagonal(b.A for b in self.blocks)

    @cached_property
    def E(self) -> Matrix:
        return self.A - self.D

    @cached_property
    def uncoupled(self) -> System:
        """(D, H, R), whose maps are Φ_D and B_D of (185)."""
        return System(self.D, self.H, self.R)

    @cached_property
    def states(self) -> Partition:
        return partition(b.d for b in self.blocks)

    @cached_property
    def sensors(self) -> Partition:
        return partition(b.d_y for b in self.blocks)


def blockwise(function: Callable[[SplitSystem, Matrix], Matrix], model: BlockModel, P: Matrix) -> Matrix:
    """diag(f_1(P_1), ..., f_J(P_J)): a local map, such as (31)-(33), applied to each diagonal block of P."""
    return block_diagonal(map(function, model.blocks, diagonal_blocks(P, model.states)))


def local_ensembles(model: BlockModel, ensemble: Ensemble) -> Iterator[tuple[SplitSystem, Ensemble]]:
    """Each block with its mean and anomalies, (49)."""
    for system, j in zip(model.blocks, model.states, strict=True):
        yield system, Ensemble(ensemble.mean[j, :], ensemble.anomalies[j, :])


def localized_gain(model: BlockModel, ensemble: Ensemble) -> Matrix:
    """K^(N,loc), (50) and (52)."""
    return block_diagonal(ensemble_gain(*local) for local in local_ensembles(model, ensemble))


def localized_analysis(
    model: BlockModel,
    forecast: Ensemble,
    y: Matrix,
    analyse: Callable[[System, Ensemble, Matrix], Ensemble] = thin_analysis,
) -> Ensemble:
    """Steps 2 to 7 of Algorithm 2: analyse each block alone, then stack as in (52) and (53).

    In a claim on `localized_runs`: `localized_analysis(model, Ensemble.of(members), observations[0]).covariance`.
    """
    parts = [
        analyse(system, local, y[j, :])
        for (system, local), j in zip(local_ensembles(model, forecast), model.sensors, strict=True)
    ]
    return Ensemble(block([[part.mean] for part in parts]), block([[part.anomalies] for part in parts]))


def localized_filter(
    model: BlockModel, forecast: Ensemble, observations: Iterable[Matrix]
) -> Iterator[tuple[Ensemble, Ensemble]]:
    """Algorithm 2: the forecast and the analysis at t = 0, 1, ..."""
    return ensemble_filter(model, forecast, observations, localized_analysis)


def left_transform(system: System, P: Matrix) -> Matrix:
    """M = (I + P H' R^-1 H)^(-1/2). For anomalies X of covariance P, the analysis X T of (51) is M X."""
    H = system.whitened_H
    S = eye(system.d_y) + H @ P @ H.T
    return system.identity - P @ H.T @ solve(S + square_root(S), H)
