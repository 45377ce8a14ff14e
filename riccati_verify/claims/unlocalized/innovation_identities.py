"""Lemma 36 and (84): the law of the innovations, and the mean error as a sum over them."""

from collections.abc import Iterator

from riccati_strategies import ensemble_runs, trajectories
from riccati_verify.arithmetic import Matrix, block, block_diagonal, eye, ordered_product, solve, total, zeros
from riccati_verify.evidence import Equal, claim
from riccati_verify.theory.constants.mean_errors import mean_error_path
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
from riccati_verify.theory.system import System


@claim("lem36.innovations", equations=(170, 171), cases=trajectories(max_d=4, max_t=3))
def innovation_law(system: System, P: Matrix, t: int) -> Iterator[Equal]:
    """The innovations are independent and N(0, S_t), where S_t = H P_t H' + R.

    They are linear in u_0 and the noises, with mean zero and joint covariance diag(S_0, ..., S_t).
    """
    d, d_y, H = system.d, system.d_y, system.H
    # Each random vector is its matrix of coefficients on (m, u_0 - m, η_0, ..., η_t).
    basis = eye(2 * d + (t + 1) * d_y)
    m, deviation, noises = basis[:d, :], basis[d : 2 * d, :], basis[2 * d :, :]
    data = [H @ system.A**s @ (m + deviation) + noises[s * d_y : (s + 1) * d_y, :] for s in range(t + 1)]
    run = list(kalman_filter(system, Gaussian(m, P), data))
    innovations = block([[y - H @ forecast.mean] for y, (forecast, _) in zip(data, run, strict=True)])
    random = innovations[:, d:]

    def independent(stage: int) -> Matrix:
        return block_diagonal(innovation_covariance(system, step[stage].covariance) for step in run)

    yield Equal(innovations[:, :d], zeros((t + 1) * d_y, d), terms=random, label="mean")
    yield Equal(
        random @ block_diagonal([P] + [system.R] * (t + 1)) @ random.T,
        independent(0),
        label="covariance",
        unlike={"the analysis covariance in S_t": lambda: independent(1)},
    )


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
