"""The explicit constants of `theory/` for one model, as float64 estimates."""

from collections.abc import Iterator
from math import isfinite

from riccati_verify.arithmetic import norm
from riccati_verify.diagnosis.records import Constant
from riccati_verify.theory.constants.accuracy import Accuracy, innovation_scale
from riccati_verify.theory.constants.lipschitz import analysis_lipschitz, gain_lipschitz
from riccati_verify.theory.constants.trajectories import Trajectory
from riccati_verify.theory.sampling import C_0, C_INIT, covariance_scale, mean_scale


def direct_constants(flow: Trajectory, N: int, delta: float) -> Iterator[Constant]:
    """Those that have a closed form; N is the least size that meets (20)."""
    P0 = flow.P
    yield _constant("C_0", "universal, in (18)", C_0)
    yield _constant("C_init", "universal, in (20)", C_INIT)
    yield _constant("Δ_N", f"covariance scale (18), at N = {N:,}", covariance_scale(P0, N, delta))
    yield _constant("μ_N", f"mean scale (19), at N = {N:,}", mean_scale(P0, N, delta))
    yield _constant("ξ", "scale of the summed innovations", innovation_scale(flow, delta))
    yield _constant("κ", "condition of the adapted basis (6)", norm(flow.system.T) * norm(flow.system.T_inv))
    yield _constant("ρ", "the rate in (78), halfway from the forgetting rate to 1", flow.steady.rate)
    yield _constant("ν", "an initial error below 1/ν acts almost linearly", flow.nu)


def supremum_constants(flow: Trajectory) -> Iterator[Constant]:
    """Those that are suprema over all time, and so cost as many steps as the filter takes to forget."""
    system = flow.system
    ceiling = flow.ceiling()
    yield _constant("p̄", "the largest forecast covariance from P0", ceiling)
    yield _constant("C_Ψ", "Lipschitz constant of the analysis up to p̄, (80)", analysis_lipschitz(system, ceiling))
    yield _constant("C_K", "Lipschitz constant of the gain up to p̄, (80)", gain_lipschitz(system, ceiling))
    yield _constant("C_B", "closed-loop products from P0 are at most C_B ρ^t, (78)", flow.loop_constant)
    accuracy = Accuracy(flow)
    yield _constant("C_∞", "of Theorem 3, (21), in the limit of large N", accuracy.limiting_covariance_constant)
    yield _constant("C", "of Theorem 3, (21), for every N that meets (20)", accuracy.covariance_constant)
    yield _constant("C_m", "Theorem 6: the mean errors are at most C_m (μ_N + ξ Δ_N)", accuracy.mean_constant)


def _constant(name: str, meaning: str, value: float) -> Constant:
    if not isfinite(value):
        raise ArithmeticError(f"{name} is beyond the range of float64")
    return Constant(name, meaning, float(value))
