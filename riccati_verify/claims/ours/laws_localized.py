"""The laws of the errors in Theorems 11 and 14, and the coupling at which Theorem 9 ends, each from both sides."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from numpy.random import RandomState

from riccati_verify.arithmetic import Array, Matrix, Scalar, eye, log, matrix, norm, number
from riccati_verify.claims.cases.large import MATRIX_BLOCKS, SCALAR_BLOCKS, sampled_chain
from riccati_verify.claims.cases.simulations import TwinRuns, once_in_float64
from riccati_verify.claims.cases.weak_coupling import saturated_kernel
from riccati_verify.evidence import AtMost, Evidence, Rarely, claim
from riccati_verify.theory.blocks import decay_norm, partition
from riccati_verify.theory.closed_forms.equal_blocks import EqualBlocks
from riccati_verify.theory.closed_forms.laws import (
    AlignedChain,
    critical_coupling,
    sampling_constant,
    symmetric_steady_state,
    typical_variance_error,
)
from riccati_verify.theory.constants.gaussian_maximum import variance_error_quantile
from riccati_verify.theory.constants.majorant import BlockNorm
from riccati_verify.theory.riccati import closed_loop, riccati
from riccati_verify.theory.system import SplitSystem, System


@once_in_float64
def _uncoupled_errors(a: Scalar, J: int, N: int, stream: int) -> tuple[Array, Array]:
    """The left side of (61) in 256 runs, and the largest initial error of each.

    With no coupling, Algorithm 2 is Algorithm 1 in each block.
    """
    I = eye(1)
    errors = TwinRuns.of(System(a * I, I, I), (a**2 - 1) * I, N, 1, 256 * J, RandomState(stream)).errors("covariance")
    largest = errors.reshape(2, 2, 256, J).max(axis=-1)
    return largest.sum(axis=0).max(axis=0), largest[0, 0]


@claim(
    "thm11.law_sampling",
    equations=(58, 61),
    kind="probability",
    constant="ours",
    pinned=[{"a": a, "J": J, "N": N, "stream": 0} for a, J, N in [(9 / 8, 64, 100), (3 / 2, 8, 400)]],
)
def sampling_law(a: Scalar, J: int, N: int, stream: int) -> Iterator[Evidence]:
    """The term √(log J / N) of Theorem 11 is exact. On uncoupled scalar blocks a that start at their steady variance p,
    the left side of (61) is p (1 + a^-4) s, up to a factor between 1 / (1 + η) and 1 / (1 - η), where η = s p / a².

    Here s is the largest relative error of J sample variances. Runs of Algorithm 2 follow its exact χ² law, whose
    median approaches 2 √(log J / (N-1)) from below, within a share log log J / (2 log J).
    """
    errors, initial = _uncoupled_errors(a, J, N, stream)
    law, eta = float(sampling_constant(a) / (a**2 - 1)) * initial, initial / float(a**2)
    yield AtMost([law / (1 + eta), errors], [errors, law / (1 - eta)], label="each run")
    for chance in (1 / 2, 1 / 8):
        high, low = (variance_error_quantile(N, J, probability) for probability in (chance, 1 - chance))
        above = errors > float(sampling_constant(a) * high / (1 - high * (1 - a**-2)))
        floor = float(sampling_constant(a) * low / (1 + low * (1 - a**-2)))
        one_block = {
            "twice the law of one block": errors
            > float(2 * sampling_constant(a) * variance_error_quantile(N, 1, chance))
        }
        yield Rarely(above, chance, label=f"upper tail of {chance}", unlike=one_block)
        yield Rarely(
            errors < floor, chance, label=f"lower tail of {chance}", unlike={"twice the law": errors < 2 * floor}
        )
    for blocks in (2**4, 2**10, 2**40):
        share = variance_error_quantile(10**7, blocks, 1 / 2) / typical_variance_error(number(10**7), blocks)
        yield AtMost([1 - log(log(blocks)) / (2 * log(blocks)), share], [share, 1], label="the median")


LATE_RUNS = [
    {**blocks, "epsilon": epsilon, "N": N, "t": 1500, "stream": 0}
    for blocks, epsilon, N in [(SCALAR_BLOCKS, 1 / 32, 20), (SCALAR_BLOCKS, 1 / 32, 10**6), (MATRIX_BLOCKS, 1 / 16, 40)]
]


@once_in_float64
def _late_run(
    block: SplitSystem, link: Matrix, P0: Matrix, J: int, alpha: Scalar, epsilon: Scalar, N: int, t: int, stream: int
) -> tuple[EqualBlocks, list[Matrix]]:
    """A chain, and the local covariances of one sampled ensemble on it."""
    chain = EqualBlocks(block, link, epsilon * saturated_kernel(alpha, J), P0)
    return chain, chain.local_covariances(sampled_chain(chain, N, 1, stream), t)


@once_in_float64
def _late_covariance_error(block: SplitSystem, link: Matrix, *others: Any) -> tuple[float, float]:
    """The bracket of (61) at the end of a `_late_run`, and its law."""
    chain, covariances = _late_run(block, link, *others)
    *_, [error] = chain.covariance_errors(covariances)
    return error, AlignedChain(block, link, chain.kernel).covariance_error


@claim("thm11.law_bias", equations=(61,), kind="bound", constant="ours", pinned=LATE_RUNS)
def bias_law(
    block: SplitSystem, link: Matrix, P0: Matrix, J: int, alpha: Scalar, epsilon: Scalar, N: int, t: int, stream: int
) -> Iterator[AtMost]:
    """The term ε of Theorem 11 is exact, and no number of members removes it. On a chain of scalar blocks a with
    positive coupling, the bracket of (61) tends to 2 a e (1 + a^-4) + O(e²), where e is the largest row sum of E.

    A Lyapunov equation gives the constant for matrix blocks. Sampled ensembles of 20 to 10^6 members on 64 blocks are
    within 5% of the law after 1,500 steps.
    """
    error, law = _late_covariance_error(block, link, P0, J, alpha, epsilon, N, t, stream)
    yield AtMost(error, 1.05 * law, label="from above", unlike={"half the law": 1.05 * law / 2})
    yield AtMost(0.95 * law, error, label="from below", unlike={"twice the law": AtMost(1.9 * law, error)})


@once_in_float64
def _late_mean_error(
    block: SplitSystem, link: Matrix, P0: Matrix, J: int, alpha: Scalar, epsilon: Scalar, N: int, t: int, stream: int
) -> list[float]:
    """The relative distances of the mean error's covariance at time t from its law, from half and from twice it."""
    chain, covariances = _late_run(block, link, P0, J, alpha, epsilon, N, t, stream)
    Sigma = next(islice(chain.mean_errors(covariances, N), t, None)).forecast
    law = AlignedChain(block, link, chain.kernel).mean_error
    return [(norm(Sigma - factor * law) / norm(Sigma)).item() for factor in (1, 1 / 2, 2)]


@claim("thm14.law", equations=(62,), kind="bound", constant="ours", pinned=LATE_RUNS)
def mean_law(
    block: SplitSystem, link: Matrix, P0: Matrix, J: int, alpha: Scalar, epsilon: Scalar, N: int, t: int, stream: int
) -> AtMost:
    """The term ε of Theorem 14 is exact, and no number of members removes it. On a chain of scalar blocks a with
    positive coupling, the covariance of the forecast mean error tends to 4 L² / (a² - 1) + O(ε³), where L is the graph
    Laplacian of E.

    A Lyapunov equation gives the constant for matrix blocks. Sampled ensembles of 20 to 10^6 members on 64 blocks are
    within 15% of the law in norm after 1,500 steps.
    """
    distance, from_half, from_twice = _late_mean_error(block, link, P0, J, alpha, epsilon, N, t, stream)
    wrong = {"half the law": AtMost(from_half, 0.15), "twice the law": AtMost(from_twice, 0.15)}
    return AtMost(distance, 0.15, unlike=wrong)


@once_in_float64
def _steady_bias(a: Scalar, alpha: Scalar, epsilon: Scalar, J: int) -> tuple[float, float, float]:
    """The decay norm of P∞ - P⁰∞ over ε; and the residual and the closed-loop radius that show it to be P∞."""
    I = eye(J)
    system = System(a * I + epsilon * matrix(saturated_kernel(alpha, J)), I, I)
    P = symmetric_steady_state(system.A)
    bias = decay_norm(P - (a**2 - 1) * I, alpha, partition([1] * J))
    return bias / epsilon, norm(riccati(system, P) - P), norm(closed_loop(system, P))


@claim(
    "thm9.threshold",
    equations=(39, 40),
    kind="bound",
    constant="ours",
    pinned=[{"a": a, "alpha": alpha} for a, alpha in [(1 + 3 / 64, 4.0), (1 + 1 / 64, 4.0), (1 + 1 / 64, 5.0)]],
)
def threshold(a: Scalar, alpha: Scalar) -> Iterator[AtMost]:
    """Theorem 9 needs a small ε, and on a chain of scalar blocks a > 1 with the strongest coupling it holds exactly
    up to the ε_c at which the slowest mode of the infinite chain reaches the unit circle, if α > 2.

    At 0.9 ε_c one constant bounds the decay norm of the bias over ε for every J. At 1.1 ε_c the filter is still
    stable, but that norm at least quadruples from J = 16 to 64 and again to 256.
    """
    critical, size = critical_coupling(a, alpha), BlockNorm("decay", alpha)
    below, above = ([_steady_bias(a, alpha, share * critical, J) for J in (16, 64, 256)] for share in (0.9, 1.1))
    bounded, growing = ([bias for bias, _, _ in runs] for runs in (below, above))
    bound = 2 * a * size.coupling + critical * size.c * size.coupling**2
    yield AtMost(bounded, bound, label="below ε_c", unlike={"the bound holds at 1.1 ε_c": AtMost(growing, bound)})
    yield AtMost([4 * bias for bias in growing[:-1]], growing[1:], label="above ε_c")
    for _, residual, radius in below + above:
        yield AtMost([residual, radius], [2.0**-40, 1], terms=2.0**-40, ranked=False, label="a stabilizing fixed point")
