"""Theorem 6: time-uniform mean accuracy."""

from collections.abc import Iterator

import numpy as np
from numpy.random import RandomState

from riccati_strategies import GivenSystem, ensemble_runs
from riccati_verify.arithmetic import (
    Array,
    Matrix,
    Scalar,
    current,
    matrix,
    norm,
    number,
    ordered_product,
    solve,
    square_root,
    stack,
    to_float64,
    total,
    trace,
)
from riccati_verify.claims.cases.classes import require_prompt_forgetting
from riccati_verify.claims.cases.diagonal import DiagonalModel
from riccati_verify.claims.cases.large import FEWER_MEMBERS_THAN_DIMENSIONS, wide_experiment
from riccati_verify.claims.cases.named import DOUBLING
from riccati_verify.claims.cases.sampled import (
    ensemble_size,
    in_common_class,
    one_unstable_mode,
    rounded_accuracy,
    sample,
    sampled_pairs,
    sampled_starts,
    start,
)
from riccati_verify.claims.cases.simulations import once_in_float64
from riccati_verify.evidence import AtMost, Correction, Equal, Evidence, Rarely, Slope, claim
from riccati_verify.theory.constants.accuracy import (
    Accuracy,
    forcing_scale,
    gaussian_scale,
    innovation_scale,
    resolved_dimension,
)
from riccati_verify.theory.constants.lipschitz import innovation_weight
from riccati_verify.theory.constants.mean_errors import (
    mean_error_path,
    sample_innovation_peaks,
    sample_mean_error_peaks,
    unforced_error,
)
from riccati_verify.theory.constants.spans import converted, in_float64
from riccati_verify.theory.constants.trajectories import Trajectory
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.kalman import Gaussian, kalman_filter
from riccati_verify.theory.riccati import (
    analysis_factor,
    closed_loop,
    gain,
    innovation_covariance,
    propagator,
    propagators,
)
from riccati_verify.theory.sampling import (
    covariance_scale,
    mean_scale,
    sample_covariances,
    sample_mean_errors,
)
from riccati_verify.theory.system import SplitSystem, System


@claim(
    "thm6.pathwise",
    equations=(22, 67, 85),
    kind="bound",
    constant="ours",
    cases=sampled_starts(shares=(1, 2**-4, 2**6, 2**12)),
    pinned=[
        start(DOUBLING, [[1]], t=1, e_0=[[0]], innovations=([[1]], [[1]])),
        start(DOUBLING, [[1]], t=1, e_0=[[1]], innovations=([[0]], [[0]]), share=2.0**12),
    ],
)
def mean_pathwise(
    system: SplitSystem,
    P0: Matrix,
    share: Scalar,
    delta: Scalar,
    seed: int,
    e_0: Matrix,
    innovations: tuple[Matrix, ...],
    t: int,
) -> Iterator[AtMost]:
    """For any innovations, the left side of (22) is at most C (|e_0| + |D| sup |ξ_t|), where D = P_0^N - P_0.

    Here ξ_t sums B_l(P_0)' H' S_l^-1 ι_l over l < t, so this implies (85). C has a value for samples in the
    class (161), and a sharper one for |N_∞(P_0)| |D| < 1.
    """
    require_prompt_forgetting(system)
    accuracy, P_N = Accuracy.of(system, P0), sample(P0, ensemble_size(system, P0, share, delta), seed)
    flow, size, path = accuracy.flow, norm(P_N - P0), list(mean_error_path(system, P0, P_N, e_0, innovations))
    forecast, analysed, xi = (norm(stack(part)) for part in zip(*path, strict=True))
    errors, load, times = forecast + analysed, norm(e_0) + size * xi.max(), flow.clock.up_to(t)
    later = unforced_error(Trajectory(flow.steady, P_N).after(t + 1), system.A @ path[-1].analysis)

    def bounded(label: str, envelope: Scalar, C: Scalar) -> Iterator[AtMost]:
        wrong = {"the term in D dropped": C * norm(e_0)}
        yield AtMost(max(errors.max(), later), C * load, label=f"{label}, for all t", unlike=wrong)
        yield AtMost(errors, envelope * load, label=f"{label}, at each t")

    if in_common_class(accuracy, P_N):
        yield from bounded(
            "class", accuracy.distortion * accuracy.common_class.envelope(times).sum, accuracy.mean_constant
        )
    if (factor := accuracy.ball_factor(size)) < np.inf:
        yield from bounded("ball", factor * flow.envelope(times).sum, factor * accuracy.limiting_mean_constant)
    weighted = (flow.steady.rate**times.t * norm(stack(innovations))).sum()
    yield AtMost(xi.max(), flow.loop_constant * innovation_weight(system) * weighted, ranked=False, label="(85)")


@claim(
    "thm6.innovation-sum",
    equations=(22, 171),
    kind="probability",
    constant="ours",
    cases=sampled_starts(max_d=3, min_gap=1 / 16),
    pinned=[
        start(GivenSystem.of(2 * np.eye(14), np.eye(14), r_u=14), np.eye(14), delta=7 / 8),
        start(DOUBLING, [[1]], delta=1 / 32),
    ],
)
def innovation_sum(system: SplitSystem, P0: Matrix, delta: Scalar, seed: int) -> Rarely:
    """The weighted sums ξ_t of the innovations, through which the covariance error moves the mean, stay below ξ̄ = √(Tr
    N) + √(2 |N| log(8/δ)) except with probability δ/4.

    Here N is the covariance of their limit. This replaces (82) in the proof of Theorem 6, and does not involve d_y.
    """
    flow = Trajectory.of(system, P0)
    xi_bar, tail_term = float(innovation_scale(flow, delta)), float(gaussian_scale(0, flow.nu, delta))
    with in_float64(400):
        peaks = sample_innovation_peaks(converted(flow), RandomState(seed))
    wrong = {"ξ̄ without its trace term": peaks > tail_term, "ξ̄ without its log term": peaks > xi_bar - tail_term}
    return Rarely(peaks > xi_bar, delta / 4, unlike=wrong)


@claim(
    "thm6.repair",
    equations=(22,),
    kind="probability",
    constant="ours",
    cases=sampled_starts(max_d=3, min_gap=1 / 16),
    pinned=[start(GivenSystem.of(2 * np.eye(8), np.eye(8), r_u=8), np.eye(8), delta=7 / 8, share=2.0**12)],
)
def repair(system: SplitSystem, P0: Matrix, share: Scalar, delta: Scalar, seed: int) -> Iterator[Evidence]:
    """What the covariance error D adds to the mean error is at most a universal constant times
    Δ_N(δ) (√d_s + √log(4/δ)) / √|P_0|, except with probability δ/4, whatever d_u and d_y are.

    That addition is the largest |D ξ_t|; by Lévy's inequality it is enough that its limit exceeds the bound with
    probability at most δ/8. Here d_s = Tr(P_0 N_∞) lies between r_u and r_u + |Ω| Tr (P_0)_ss, where Ω is the Gramian
    of the stable part.
    """
    flow, N, rng = Trajectory.of(system, P0), ensemble_size(system, P0, share, delta), RandomState(seed)
    # N_∞ can be huge where P0 vanishes, so v = P0^½ ξ is drawn, and not ξ. Then D ξ = P0^½ (deviation from I) v.
    if flow.nu * norm(P0) > number(2) ** (current().bits - 20):
        raise FloatingPointError("P0^½ N_∞ P0^½ needs more digits")
    root, I = square_root(P0), system.identity
    deviations = sample_covariances(I, N, 400, rng) - to_float64(I)
    v = sample_mean_errors((root @ flow.information @ root).symmetrized(), 1, 400, rng)
    lengths = np.linalg.norm(to_float64(root) @ deviations @ v[..., None], axis=(-2, -1))
    bound = forcing_scale(flow, N, delta)
    yield Rarely(lengths > float(bound), delta / 8, unlike={"a sixth of the bound": lengths > float(bound) / 6})
    d_s, stable = resolved_dimension(flow), system.T_inv[system.s, :]
    most = system.r_u + flow.steady.w * trace(stable @ P0 @ stable.T)
    yield AtMost([system.r_u, d_s], [d_s, most], terms=flow.nu * norm(P0), trivial=True, label="d_s")


@claim(
    "thm6.probability",
    equations=(19, 20, 22),
    kind="probability",
    constant="ours",
    cases=sampled_starts(max_d=3, min_gap=1 / 16),
    pinned=[start(DOUBLING, [[1]], share=2.0**24)],
)
def mean_probability(system: SplitSystem, P0: Matrix, share: Scalar, delta: Scalar, seed: int) -> Iterator[Rarely]:
    """Under (20), the mean errors exceed the right side of (22), with the repaired term in Δ_N(δ), at some time with
    probability at most δ.

    For a fixed model that term is at most a constant times Δ_N(δ) √log(4/δ), so this gives (22) as printed.
    """
    N, rng, trials = ensemble_size(system, P0, share, delta), RandomState(seed), 48
    mu = float(mean_scale(P0, N, delta))
    with in_float64():
        bound = rounded_accuracy(system, P0).mean_bound(N, float(delta))
    samples, offsets = sample_covariances(P0, N, trials, rng), sample_mean_errors(P0, N, trials, rng)
    with in_float64(trials):
        errors = sample_mean_error_peaks(sampled_pairs(system, P0, samples), matrix(offsets[..., None]), rng)
    yield Rarely(np.linalg.norm(offsets, axis=-1) > mu, delta / 4, label="e_0")
    yield Rarely(errors > bound, delta, label="(22)", unlike={"a bound of order 1/N": errors > bound / N**0.5})


@claim(
    "thm6.dimension",
    equations=(22,),
    kind="rate",
    constant="ours",
    pinned=[{"d": 128, "delta": 1 / 128, "seed": 1}],
    correction=Correction(
        reading="C depends on norms, rates and observability alone",
        on={"d": 64, "delta": 1 / 16, "seed": 0},
        note="Theorem 6 calls C independent of d_u and d_y. That is literally true, since C may depend on P0, but C "
        "must grow with the effective rank of P0. For A = diag(2, I/2) and H = R = P0 = I, every norm, rate and "
        "observability constant is the same in all dimensions, yet C grows like √r_eff. The proof, through (82), "
        "gives only a C of order √d_y. The repair is to replace Δ_N(δ) √log(4/δ) in (22) by Δ_N(δ) (√d_s + "
        "√log(4/δ)) / √|P0|, where d_s = Tr(P0 N_∞) counts the degrees of freedom that the observations resolve. "
        "It is at most r_u plus a constant times r_eff, so the paper's message stands: the effective rank "
        "governs, and not the dimension. Theorem 3 is not affected.",
        weight="finding",
        topic="The constant of Theorem 6 grows with the effective rank",
        figures=("exponent of r_eff in the least C (the reading has 0)", "uncertainty of that exponent"),
    ),
)
def mean_dimension(d: int, delta: Scalar, seed: int) -> Iterator[Evidence]:
    """For A = diag(2, I/2) and H = R = P_0 = I, the mean error over the bracket of (22) grows like √r_eff.

    It stays bounded with one sensor, or with P_0 = diag(1/k²). Over the repaired bracket it neither grows nor falls, in
    all three models.
    """
    one, grid, short = number(1), [2**12, 2**16, 2**20, 2**24], [2**4, 2**6, 2**8, 2**10]
    flat, one_sensor = ([DiagonalModel.of(one, k - 1, observed, delta) for k in grid] for observed in (True, False))
    decaying = [DiagonalModel.of(1 / number(np.arange(2, k + 1) ** 2), 1, True, delta) for k in short]
    reading, growth = {"C depends on norms, rates and observability alone": 0}, {"it always grows like √d": 1 / 2}
    yield Slope(
        grid, [m.least_error / m.printed for m in flat], 1 / 2, along="r_eff", label="lower quantile", unlike=reading
    )
    yield Slope(grid, [m.root_mean_square / m.printed for m in flat], 1 / 2, label="root mean square")
    yield Slope(grid, [m.root_mean_square / m.printed for m in one_sensor], 0, label="one sensor", unlike=growth)
    yield Slope(short, [m.root_mean_square / m.printed for m in decaying], 0, label="spectrum 1/k²", unlike=growth)
    for x, models in (grid, flat), (grid, one_sensor), (short, decaying):
        yield Slope(x, [m.root_mean_square / m.repaired for m in models], 0, label="repaired")
    yield Slope(short, [m.root_mean_square / m.through_xi_bar for m in decaying], -1 / 2, label="ξ̄ is too large")

    model, rng, trials = DiagonalModel.of(one, d - 1, True, delta), RandomState(seed), 12
    N = int(model.n) + 2
    with in_float64(trials):
        system = one_unstable_mode(d)
        P0, iota = system.identity, matrix(np.sqrt(2) * rng.standard_normal((trials, d, 1)))
        P_N, e_0 = sample_covariances(P0, N, trials, rng), sample_mean_errors(P0, N, trials, rng)[..., None]
        errors = norm(next(mean_error_path(system, P0, matrix(P_N), matrix(e_0), [iota])).analysis)
    yield Rarely(errors < float(model.least_error), delta, label="the filter against its lower quantile")


@claim("thm6.duhamel", equations=(67, 84), cases=ensemble_runs(max_d=4, max_t=4))
def duhamel(
    system: System, members: Matrix, m: Matrix, P: Matrix, observations: tuple[Matrix, ...], t: int
) -> Iterator[Equal]:
    """The forecast mean error is the sum (84), and that sum is B_t(P_0^N) (e_0 + (P_0^N - P_0) ξ_t).

    Here ξ_t, the sum of B_l(P_0)' H' S_l^-1 ι_l over l < t, does not depend on the ensemble.
    The analysis error is (I - K_t^N H) B_t(P_0^N) (e_0 + (P_0^N - P_0) ξ_(t+1)).
    """
    start, A, H = Ensemble.of(members), system.A, system.H
    sampled = list(kalman_filter(system, Gaussian(start.mean, start.covariance), observations))
    exact = list(kalman_filter(system, Gaussian(m, P), observations))
    P_N, P_exact = ([forecast.covariance for forecast, _ in run] for run in (sampled, exact))
    iota = [y - H @ forecast.mean for y, (forecast, _) in zip(observations, exact, strict=True)]
    forecast_error, analysis_error = (sampled[t][stage].mean - exact[t][stage].mean for stage in range(2))

    e_0, D, B_N, B = start.mean - m, P_N[0] - P, propagator(system, P_N[0], t), propagators(system, P, t)
    loops = [closed_loop(system, P_l) for P_l in P_N[:t]]
    kicks = [A @ (gain(system, P_N[l]) - gain(system, P_exact[l])) @ iota[l] for l in range(t)]
    forced = total((ordered_product(loops[l + 1 :], system.d) @ kicks[l] for l in range(t)), 0 * m)
    yield Equal(
        forecast_error, B_N @ e_0 + forced, label="(84)", unlike={"B_t(P_0) for B_t(P_0^N)": B[t] @ e_0 + forced}
    )

    steps = [(H @ B[l]).T @ solve(innovation_covariance(system, P_exact[l]), iota[l]) for l in range(t + 1)]
    xi = total(steps[:t], 0 * m)
    yield Equal(forecast_error, B_N @ (e_0 + D @ xi), label="forecast")
    yield Equal(analysis_error, analysis_factor(system, P_N[t]) @ B_N @ (e_0 + D @ (xi + steps[t])), label="analysis")

    *_, last = mean_error_path(system, P, P_N[0], e_0, iota)
    yield Equal((forecast_error, analysis_error, xi + steps[t]), last, label="the recursion in error coordinates")


@claim(
    "thm6.few-members", equations=(20, 22), kind="probability", constant="ours", pinned=[FEWER_MEMBERS_THAN_DIMENSIONS]
)
def with_few_members(d: int, delta: Scalar, t: int, stream: int) -> Iterator[Evidence]:
    """Theorem 6 holds with fewer members than states or observations, in twin experiments with Algorithm 1 on
    A = diag(2, I/2), H = R = I and P_0 = diag(1/k³), in 256 dimensions with the 240 members that (20) asks for.

    The errors over the first five times obey (22), and in each run they are at most C (|e_0| + max |D ξ_t|).
    """
    runs = wide_experiment(d, delta, t, stream)
    errors, initial, forced = runs.mean_errors, runs.initial_term, runs.forced_term
    yield Rarely(errors > runs.mean_bound, delta, label="(22)")
    wrong = {"the term in e_0 dropped": forced, "the term in D dropped": initial}
    yield AtMost(errors, initial + forced, label="given the draws", unlike=wrong)


@once_in_float64
def _flat_mean_errors(d: int, N: int, delta: Scalar, stream: int) -> tuple[Array, float, float]:
    """For P_0 = I: the left side of (22) in each trial, its right side, and the term in μ_N alone."""
    system, rng, trials = one_unstable_mode(d), RandomState(stream), 12
    P0, accuracy = system.identity, Accuracy.of(system, system.identity)
    P_N, e_0 = sample_covariances(P0, N, trials, rng), sample_mean_errors(P0, N, trials, rng)[..., None]
    with in_float64(trials):
        errors = sample_mean_error_peaks(sampled_pairs(system, P0, P_N), matrix(e_0), rng)
    first_term = accuracy.mean_constant_within(covariance_scale(P0, N, delta)) * mean_scale(P0, N, delta)
    return errors, accuracy.mean_bound(N, delta), first_term


@claim(
    "thm6.both-terms",
    equations=(22,),
    kind="probability",
    constant="ours",
    pinned=[{"d": 64, "N": 10**9, "delta": 1 / 32, "stream": 0}],
)
def both_terms(d: int, N: int, delta: Scalar, stream: int) -> Rarely:
    """(22) needs its term in Δ_N(δ). For A = diag(2, I/2) and H = R = P_0 = I in 64 dimensions the bound holds over
    all time, and its term in μ_N(δ) alone is nearly always exceeded."""
    errors, bound, first_term = _flat_mean_errors(d, N, delta, stream)
    return Rarely(errors > bound, delta, unlike={"the term in Δ_N dropped": errors > first_term})
