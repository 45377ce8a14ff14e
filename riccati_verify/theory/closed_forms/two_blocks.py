"""Two coupled scalar blocks, on which the exact and the localized filter both have closed forms.

A = [[a, e], [e, a]] with 0 < e < a - 1, and H = R = I. A covariance with equal diagonal entries is
diagonal in the modes (1, 1) and (1, -1), which grow by a + e and a - e. The exact filter shrinks each
mode by its own variance, the localized one shrinks both by their average: the faster mode takes over.
"""

from dataclasses import dataclass
from functools import cached_property

from riccati_verify.arithmetic import Matrix, Scalar, eye, matrix, number, total
from riccati_verify.theory.blocks import kernel
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.system import SplitSystem


def from_modes(fast: Scalar, slow: Scalar) -> Matrix:
    """The matrix with the eigenvalue `fast` on (1, 1) and `slow` on (1, -1)."""
    return total([matrix([[1, 1], [1, 1]]) * fast, matrix([[1, -1], [-1, 1]]) * slow]) / 2


@dataclass(frozen=True)
class TwoBlocks:
    a: Scalar
    e: Scalar

    @cached_property
    def model(self) -> BlockModel:
        """With α = 2, for which ε ≤ 1 up to e = 0.109."""
        I, alpha = eye(1), number(2)
        omega = kernel(alpha, 1)
        return BlockModel.of(
            [SplitSystem(self.a * I, I, I, I, I, 1)] * 2, from_modes(omega, -omega), alpha, self.e / omega
        )

    @cached_property
    def growth(self) -> tuple[Scalar, Scalar]:
        """The factors by which a forecast multiplies the variances of the two modes."""
        return (self.a + self.e) ** 2, (self.a - self.e) ** 2

    def exact(self, p: Scalar, t: int) -> Matrix:
        """The Kalman forecast covariance at time t, from p I."""
        return from_modes(*(1 / (g**-t / p + (1 - g**-t) / (g - 1)) for g in self.growth))

    def localized(self, p: Scalar, correlation: Scalar, t: int) -> Matrix:
        """The ensemble's forecast covariance at time t, from two variances p with this correlation.

        Each mode is its free growth over one common divisor, to which every step adds their average.
        All are scaled by the growth of the faster mode, so that no horizon overflows.
        """
        fast, slow = self.growth
        p_fast, p_slow, unit, lag = p * (1 + correlation), p * (1 - correlation), fast**-t, (slow / fast) ** t
        divisor = unit + (p_fast * (1 - unit) / (fast - 1) + p_slow * (lag - unit) / (slow - 1)) / 2
        return from_modes(p_fast / divisor, p_slow * lag / divisor)

    @property
    def exact_limit(self) -> Matrix:
        """A² - I, with the diagonal a² + e² - 1."""
        return from_modes(*(g - 1 for g in self.growth))

    @property
    def localized_limit(self) -> Matrix:
        """Every entry is (a + e)² - 1, from any correlation above -1."""
        return from_modes(2 * (self.growth[0] - 1), 0)

    @property
    def gain_error(self) -> Scalar:
        """|K^(N,loc) - K|_loc in the limit. It lies wholly in the slower mode."""
        fast, slow = self.growth
        return 1 / slow - 1 / fast

    @property
    def mean_error_variance(self) -> Scalar:
        """Of either block's forecast mean error in the limit. The two errors are opposite."""
        fast, slow = self.growth
        return (fast - slow) ** 2 / (2 * (fast**2 - slow))
