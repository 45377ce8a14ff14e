"""The explicit constants of `theory/` for one model, as float64 estimates."""

from collections.abc import Iterator

from riccati_verify.arithmetic import Matrix, norm, smallest_eigenvalue
from riccati_verify.diagnosis.records import Constant
from riccati_verify.theory.covariance_class import CovarianceClass
from riccati_verify.theory.lipschitz import analysis_lipschitz, gain_lipschitz
from riccati_verify.theory.sampling import C_0, C_INIT, covariance_scale, least_ensemble_size, mean_scale
from riccati_verify.theory.system import SplitSystem
from riccati_verify.theory.trajectories import Trajectory


def direct_constants(flow: Trajectory, delta: float) -> Iterator[Constant]:
    """Those that have a closed form."""
    P0, N = flow.P, least_ensemble_size(flow.P, flow.system.r_u, delta)
    yield _constant("C_0", "universal, in (18)", C_0)
    yield _constant("C_init", "universal, in (20)", C_INIT)
    yield _constant("Δ_N", f"covariance scale (18), at N = {N:,}", covariance_scale(P0, N, delta))
    yield _constant("μ_N", f"mean scale (19), at N = {N:,}", mean_scale(P0, N, delta))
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
    samples = _class_of_samples(system, flow.P)
    yield _constant("p_*", "floor of the unstable block in (77), for samples near P0", samples.p_star)
    yield _constant("p̄_*", "ceiling in (77), for samples near P0", samples.p_bar_star)
    yield _constant("C", "of (78) at s = 0, for samples near P0", samples.initial_loop_constant)


def _class_of_samples(system: SplitSystem, P0: Matrix) -> CovarianceClass:
    """The class that holds the sample covariance under (20), in adapted coordinates."""
    adapted = system.T_inv @ P0 @ system.T_inv.T
    return CovarianceClass.of(system, smallest_eigenvalue(system.unstable_block(P0)) / 4, 2 * norm(adapted))


def _constant(name: str, meaning: str, value: float) -> Constant:
    return Constant(name, meaning, float(value))
