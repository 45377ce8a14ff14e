"""The three covariance flows that Section 4.2 compares, each as one stack over the times 0, ..., t."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from riccati_verify.arithmetic import Matrix, Scalar, stack
from riccati_verify.theory.blocks import bdiag, largest_diagonal_block, loc_norm
from riccati_verify.theory.closed_forms.localized_flow import MeanError, localized_trajectory, mean_errors
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis, gain, trajectory


@dataclass(frozen=True)
class ThreeFlows:
    """The ensemble starts with the covariance P_N, the Kalman filter with P, and the reference with P's blocks."""

    model: BlockModel
    P_N: Matrix
    P: Matrix
    t: int

    @cached_property
    def ensemble(self) -> Matrix:
        """The diagonal blocks of the ensemble's forecast covariance."""
        return bdiag(stack(localized_trajectory(self.model, self.P_N, self.t)), self.model.states)

    @cached_property
    def exact(self) -> Matrix:
        return stack(trajectory(self.model, self.P, self.t))

    @cached_property
    def reference(self) -> Matrix:
        """(34)."""
        return self.uncoupled(self.P)

    def uncoupled(self, start: Matrix) -> Matrix:
        """Each block of `start` under its own Riccati map, (234)."""
        return stack(trajectory(self.model.uncoupled, bdiag(start, self.model.states), self.t))

    def largest_block(self, M: Matrix) -> Scalar:
        return largest_diagonal_block(M, self.model.states)

    def gain_distance(self, K: Matrix, other: Matrix) -> Scalar:
        return loc_norm(K - other, self.model.states, self.model.sensors)

    @cached_property
    def gains(self) -> Matrix:
        """K^(N,loc)_t."""
        return gain(self.model, self.ensemble)

    @cached_property
    def local_error(self) -> Scalar:
        """𝔢_t, (216)."""
        return self.largest_block(self.ensemble - self.reference)

    @cached_property
    def covariance_error(self) -> Scalar:
        """The bracket of (61)."""
        analysed = analysis(self.model, self.ensemble) - analysis(self.model, self.exact)
        return self.largest_block(self.ensemble - self.exact) + self.largest_block(analysed)

    def mean_errors(self, Sigma: Matrix) -> MeanError:
        errors = islice(mean_errors(self.model, self.P_N, self.P, Sigma), self.t + 1)
        return MeanError(*map(stack, zip(*errors, strict=True)))
