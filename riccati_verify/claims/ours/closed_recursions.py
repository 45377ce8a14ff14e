"""The closed recursions on which the localized bounds are checked, tied to the filters themselves."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, family, localized_runs
from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    block_diagonal,
    chi_square_tail,
    entry,
    eye,
    matrix,
    maximum,
    norm,
    number,
    ones,
    square_root,
    stack,
)
from riccati_verify.claims.cases.agreement import agree
from riccati_verify.claims.cases.blocks import LONG_RUN, coupled_pairs
from riccati_verify.claims.cases.chains import PLANAR_CHAIN, SCALAR_CHAIN
from riccati_verify.claims.cases.ensembles import chain_of, rounded, simulated
from riccati_verify.evidence import HIGH_PRECISION, AtMost, Equal, Evidence, Rarely, claim, require
from riccati_verify.theory.blocks import bdiag, partition
from riccati_verify.theory.closed_forms.chains import middle_row_bias, modal_bias, symmetric_steady_bias
from riccati_verify.theory.closed_forms.comparison import ThreeFlows
from riccati_verify.theory.closed_forms.coupled import deviations
from riccati_verify.theory.closed_forms.localized_flow import (
    MeanError,
    local_analysis,
    local_gain,
    localized_trajectory,
    mean_errors,
)
from riccati_verify.theory.ensemble import Ensemble, ensemble_filter, literal_analysis
from riccati_verify.theory.kalman import Gaussian, kalman_filter
from riccati_verify.theory.localized import BlockModel, blockwise, localized_analysis, localized_filter, localized_gain
from riccati_verify.theory.riccati import analysis, closed_loop, gain, iterate, riccati, trajectory
from riccati_verify.theory.system import SplitSystem, System


@claim("thm45.expansion", cases=coupled_pairs(max_J=3, max_t=2))
def expansion(model: BlockModel, P: Matrix, Q: Matrix, t: int) -> Iterator[Equal]:
    """Our expansion of the filter about the reference flow P⁰ is exact, and gives the bias of the full Riccati
    recursion. With Z = P - P⁰, F = I - K(P⁰) H, G = H' S^-1 H and N = (I + Z G)^-1 Z, it is Ψ(P) - Ψ(P⁰) = F N F' and
    K(P) - K(P⁰) = F N H' S^-1."""
    now = next(islice(deviations(model, Q, P - Q), t, None))
    P_t, Q_t, F = iterate(model, P, t), iterate(model.uncoupled, Q, t), now.centre.F
    terms = (P_t, Q_t, model.A)
    yield Equal(P_t - Q_t, now.Z, terms=terms, label="Z")
    yield Equal(
        analysis(model, P_t) - analysis(model, Q_t),
        now.analysis,
        terms=terms,
        label="Ψ",
        unlike={"Z in place of N": lambda: F @ now.Z @ F.T},
    )
    yield Equal(gain(model, P_t) - gain(model, Q_t), now.gain, terms=terms, label="K")
    yield Equal(
        closed_loop(model, P_t) - closed_loop(model.uncoupled, Q_t), now.closed_loop(model), terms=terms, label="B"
    )


TRIALS = 2000


@claim(
    "alg2.closed",
    equations=(51, 52, 55, 176),
    cases=localized_runs(max_t=1, max_N=3, max_J=2),
    arithmetics=HIGH_PRECISION,
)
def closed_covariance(model: BlockModel, members: Matrix, observations: Sequence[Matrix], t: int) -> Iterator[Evidence]:
    """The full covariance of Algorithm 2 obeys a recursion free of N: P becomes A M P M' A', where M is block
    diagonal with M_j = (I + P_j H_j' R_j^-1 H_j)^(-1/2)."""
    start = Ensemble.of(members)
    run = list(ensemble_filter(model, start, observations, partial(localized_analysis, analyse=literal_analysis)))
    (forecast, analysed), P = run[-1], localized_trajectory(model, start.covariance, t)[-1]
    yield Equal(forecast.covariance, P, label="forecast")
    yield Equal(localized_gain(model, forecast), local_gain(model, P), label="gain")
    yield Equal(
        analysed.covariance,
        local_analysis(model, P),
        label="analysis",
        unlike={
            "the Kalman analysis of the full matrix": lambda: analysis(model, P),
            "cross blocks removed": lambda: analysis(model, bdiag(P, model.states)),
        },
    )


@claim(
    "thm11.left_side",
    equations=(61, 216),
    cases=localized_runs(min_t=1, max_t=1, min_J=2, max_J=2, max_N=3, max_d_y=1),
    pinned=[LONG_RUN],
    arithmetics=HIGH_PRECISION,
)
def left_side(
    model: BlockModel, members: Matrix, m: Matrix, P: Matrix, observations: Sequence[Matrix], t: int
) -> Iterator[Equal]:
    """What our claims take for the bracket of (61) is what Algorithm 2, run on its members, and the Kalman filter of
    the coupled model give. For 𝔢_t of (216), each block's own filter stands in for that one."""
    start = Ensemble.of(members)
    *_, ensembles = localized_filter(model, start, observations)
    *_, (forecast, analysed) = kalman_filter(model, Gaussian(m, P), observations)

    def bracket(*exact: Matrix) -> Scalar:
        errors = (ours.covariance - theirs for ours, theirs in zip(ensembles, exact, strict=True))
        return sum(maximum(norm(error[j, j]) for j in model.states) for error in errors)

    def blockwise_from(P_t: Matrix) -> Scalar:
        return bracket(P_t, blockwise(analysis, model, P_t))

    flows, terms = ThreeFlows(model, start.covariance, P, t), (forecast.covariance, members)
    alone = zip(model.blocks, model.states, strict=True)
    local = maximum(norm(ensembles[0].covariance[j, j] - iterate(block, P[j, j], t)) for block, j in alone)
    yield Equal(flows.local_error[-1], local, terms=terms, label="(216)")
    yield Equal(
        flows.covariance_error[-1],
        bracket(forecast.covariance, analysed.covariance),
        terms=terms,
        label="(61)",
        unlike={
            "the uncoupled flow for the Kalman filter": lambda: blockwise_from(iterate(model.uncoupled, P, t)),
            "Ψ_j of a block for that block of Ψ": lambda: blockwise_from(forecast.covariance),
        },
    )


def _sources(model: BlockModel, P: Matrix, N: int, t: int) -> Matrix:
    """The joint covariance of the truth u_0, the initial sample mean, and the noises η_0, ..., η_t."""
    return block_diagonal([P, P / N, *[model.R] * (t + 1)])


def _twin_errors(model: BlockModel, members: Matrix, P: Matrix, t: int, draws: Matrix) -> list[Matrix]:
    """Algorithm 2's forecast and analysis means less the Kalman filter's at time t, for each column of sources."""
    u, mean, *noises = (draws[rows, :] for rows in partition([model.d, model.d, *[model.d_y] * (t + 1)]))
    data = [model.H @ model.A**s @ u + noise for s, noise in enumerate(noises)]
    *_, ensembles = localized_filter(model, Ensemble(mean, Ensemble.of(members).anomalies), data)
    *_, exact = kalman_filter(model, Gaussian(0 * u, P), data)
    return [ours.mean - theirs.mean for ours, theirs in zip(ensembles, exact, strict=True)]


def _predicted(model: BlockModel, members: Matrix, P: Matrix, N: int, t: int) -> MeanError:
    return next(islice(mean_errors(model, Ensemble.of(members).covariance, P, P / N), t, None))


@claim(
    "thm14.gaussian",
    equations=(97, 101, 102),
    cases=localized_runs(max_t=1, max_N=3, max_J=2, max_d_y=1),
    pinned=[{"model": chain_of(2), "members": [[1, 0, -2], [0, 2, 1]], "P": np.eye(2), "t": 3}],
    arithmetics=HIGH_PRECISION,
)
def closed_mean_error(model: BlockModel, members: Matrix, P: Matrix, t: int) -> Equal:
    """Given the anomalies, the mean error is linear in Gaussian sources. Its covariance starts at P_0 / N, becomes
    (I - K^N H) Σ (I - K^N H)' + Γ S_t Γ' in the analysis, with Γ = K^N - K_t, and A Σ A' in the forecast."""
    N = members.shape[1]
    sources, predicted = _sources(model, P, N, t), _predicted(model, members, P, N, t)

    def noise_alone() -> list[Matrix]:
        P_t, P_N = iterate(model, P, t), localized_trajectory(model, Ensemble.of(members).covariance, t)[-1]
        seen = (local_gain(model, P_N) - gain(model, P_t)) @ model.H
        return [predicted.forecast, predicted.analysis - seen @ P_t @ seen.T]

    return Equal(
        [L @ sources @ L.T for L in _twin_errors(model, members, P, t, eye(sources.shape[0]))],
        list(predicted),
        terms=sources,
        unlike={"R for S_t": noise_alone},
    )


@family
def twin_experiments(draw: Draw) -> dict[str, Any]:
    case = localized_runs(max_t=4, max_J=3).builder(draw)
    return {**case, "P": case["P"] + np.eye(case["model"].d), "seed": draw.seed()}


@claim(
    "thm14.monte_carlo",
    equations=(97, 101, 102),
    kind="probability",
    cases=twin_experiments(),
    pinned=[{"model": chain_of(1), "members": [[1, 0]], "P": [[1 / 2]], "t": 1, "seed": 0}],
)
def simulated_mean_error(model: BlockModel, members: Matrix, P: Matrix, t: int, seed: int) -> Iterator[Rarely]:
    """In twin experiments with Algorithm 2, the analysis mean error has the Gaussian law that our closed recursion
    predicts: along its main axis it is neither longer nor shorter than 3/2 standard deviations more often than it
    should be."""
    N, beyond = members.shape[1], chi_square_tail(1, 9 / 4)
    flows = trajectory(model, P, t) + localized_trajectory(model, Ensemble.of(members).covariance, t)
    require(norm(stack(flows)) * norm(model.G) < 2**20, "sensors this precise are beyond a simulation in float64")
    signal, error = norm(model.A**t @ P @ model.A.T**t), norm(_predicted(model, members, P, N, t).analysis)
    require(signal < 2**40 * error, "the error would be lost in the rounding of the signal")
    with simulated(model) as coupled:
        members, P = rounded(members), rounded(P)
        root = square_root(_sources(coupled, P, N, t))
        draws = root @ matrix(RandomState(seed).standard_normal((root.shape[0], TRIALS)))
        errors = _twin_errors(coupled, members, P, t, draws)[1]

    def long(N: int) -> Any:
        with simulated(model) as coupled:
            variances, axes = _predicted(coupled, members, P, N, t).analysis.eigh()
        return (axes.T @ errors).entries[-1] ** 2 > 9 / 4 * variances[-1]

    happened = long(N)
    yield Rarely(happened, beyond, label="long")
    yield Rarely(~happened, 1 - beyond, label="short", unlike={"P_0 / (N - 1) at the start": lambda: ~long(N - 1)})


@family
def short_chains(draw: Draw) -> dict[str, Any]:
    return {
        **draw.choice([SCALAR_CHAIN, PLANAR_CHAIN]),
        "J": draw.choice([3, 5]),
        "alpha": draw.pick([2, 1, 3 / 2, 4]),
        "epsilon": draw.pick(range(1, 257)) / 1024,
        "t": draw.horizon(1, 3),
    }


@claim("thm45.closed_forms", equations=(39, 197), kind="bound", constant="ours", cases=short_chains())
def closed_forms(
    block: SplitSystem, link: Matrix, P0: Matrix, J: int, alpha: Scalar, epsilon: Scalar, t: int
) -> Iterator[AtMost]:
    """Our closed forms for long chains agree, on short ones, with the bias of the dense Riccati recursion and with its
    fixed point."""
    links = epsilon * number(np.arange(2, J + 1)) ** -alpha
    E, I = matrix(np.append(0, links)[abs(np.arange(J)[:, None] - np.arange(J))]), eye(J)
    D, H, R, P = (block_diagonal([M] * J) for M in (block.A, block.H, block.R, P0))
    coupled = System(D + matrix(np.kron(E.entries, link.entries)), H, R)
    bias, P_t = modal_bias(block, link, E, P0, [t]), iterate(coupled, P, t)
    yield agree(matrix(bias.entries[0]), P_t - iterate(System(D, H, R), P, t), terms=P_t, label="by modes")
    Z = symmetric_steady_bias(2, E)
    yield agree(riccati(System(2 * I + E, I, I), 3 * I + Z), 3 * I + Z, label="steady")
    middle = entry(Z @ ones(J), J // 2)
    yield agree(middle_row_bias(2, links), middle, label="middle row", unlike={"the first row": entry(Z @ ones(J))})
