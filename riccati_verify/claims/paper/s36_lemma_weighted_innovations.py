"""Lemma 36: Gaussian innovations and a weighted all-time bound."""

from collections.abc import Iterator

from riccati_strategies import trajectories
from riccati_verify.arithmetic import Matrix, Scalar, block, block_diagonal, eye, norm, trace, zeros
from riccati_verify.claims.cases.classes import member, members, require_prompt_forgetting
from riccati_verify.claims.cases.innovations import scalar_run, weighted_runs, weighted_sums
from riccati_verify.claims.cases.named import DOUBLING
from riccati_verify.evidence import AtMost, Equal, Rarely, claim
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.mean_errors import InnovationBounds
from riccati_verify.theory.constants.trajectories import FINER, Trajectory
from riccati_verify.theory.kalman import Gaussian, kalman_filter
from riccati_verify.theory.riccati import innovation_covariance, riccati
from riccati_verify.theory.system import SplitSystem, System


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


@claim(
    "lem36.finite",
    equations=(169,),
    kind="bound",
    constant="ours",
    cases=members(),
    pinned=[member(DOUBLING, 1, 2, [[1]])],
    stacked=True,
)
def finite(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix) -> AtMost:
    """For P_0 in C(p, p̄), M_ι and τ_ι are finite, and at most their values for P_0 = p̄ I."""
    require_prompt_forgetting(system)
    top = CovarianceClass.of(system, p, p_bar).top
    later, S = Trajectory(top.steady, riccati(system, P)), innovation_covariance(system, top.P)
    return AtMost(
        list(InnovationBounds.of(later, FINER)),
        list(InnovationBounds.of(top)),
        unlike={"the supremum is taken at t = 0": [norm(S), trace(S)]},
    )


@claim(
    "lem36.weighted-sum",
    equations=(169, 172),
    kind="probability",
    constant="paper",
    cases=weighted_runs(),
    pinned=[scalar_run(0, 1 / 128), scalar_run(99, 1 / 128)],
)
def weighted_sum(system: SplitSystem, P: Matrix, d: int, beta: Scalar, delta: Scalar, seed: int) -> Rarely:
    """The sum of β^t |ι_t| exceeds √τ_ι / (1 - β) + √(2 M_ι log(1/δ) / (1 - β²)) with probability at most δ."""
    require_prompt_forgetting(system)
    sums, bounds, _ = weighted_sums(system, P, d, beta, seed)
    return Rarely(
        sums > float(bounds.weighted_sum(beta, delta)),
        delta,
        unlike={
            "M_ι for τ_ι": sums > float(bounds._replace(tau=bounds.M).weighted_sum(beta, delta)),
            "the tail term dropped": sums > float(bounds.mean_term(beta)),
        },
    )
