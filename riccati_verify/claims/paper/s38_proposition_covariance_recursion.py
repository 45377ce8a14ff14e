"""Proposition 38: exact local covariance recursion."""

from collections.abc import Callable, Iterator
from itertools import combinations

from riccati_strategies import localized_runs
from riccati_verify.arithmetic import Matrix, block, eye, inv, lemma, minimum, ones, sqrt, total, zeros
from riccati_verify.claims.cases.blocks import LONG_RUN, TWINS, Data, Defect, analysis_steps, printed_analysis
from riccati_verify.evidence import HIGH_PRECISION, AtMost, Equal, claim
from riccati_verify.evidence.relations import points
from riccati_verify.theory.blocks import bdiag, block_norms, diagonal_blocks
from riccati_verify.theory.ensemble import Ensemble, ensemble_at, ensemble_forecast, omega
from riccati_verify.theory.localized import (
    BlockModel,
    blockwise,
    local_ensembles,
    localized_analysis,
    localized_gain,
)
from riccati_verify.theory.riccati import analysis

SHORT_RUNS = localized_runs(max_t=1, max_J=3, max_N=4)


@claim("prop38.centered", equations=(51, 53), cases=SHORT_RUNS, pinned=[LONG_RUN], arithmetics=HIGH_PRECISION)
def centered(model: BlockModel, members: Matrix, observations: Data, t: int) -> Equal:
    """The analysed anomalies of Algorithm 2 sum to zero at every time: X_t 1 = 0."""
    one, zero = ones(members.shape[1]), zeros(model.d, 1)

    def triangular() -> Equal:
        local = local_ensembles(model, Ensemble.of(members))
        X = block([[e.anomalies @ inv(omega(b, e)).cholesky()] for b, e in local])
        return Equal(X @ one, zero, terms=X)

    def anomalies(s: int) -> list[Matrix]:
        return [
            stage.anomalies for stage in ensemble_at(model, Ensemble.of(members), observations, s, printed_analysis)
        ]

    lemma(lambda l: (X := anomalies(l)[0], Ensemble.of(X).anomalies))
    before, after = anomalies(t)
    return Equal(after @ one, zero, terms=before, unlike={"a triangular root, which moves 1": triangular})


@claim("prop38.analysis", equations=(24, 56, 92, 175), cases=SHORT_RUNS, pinned=[LONG_RUN], arithmetics=HIGH_PRECISION)
def local_analysis(model: BlockModel, members: Matrix, observations: Data, t: int) -> Equal:
    """Each diagonal block of the analysed covariance is the exact local analysis Ψ_j of the forecast block."""
    before, after = (E.covariance for E in ensemble_at(model, Ensemble.of(members), observations, t, printed_analysis))
    return Equal(
        bdiag(after, model.states),
        blockwise(analysis, model, before),
        terms=before,
        unlike={"the full matrix is Ψ of the forecast": lambda: Equal(after, analysis(model, before))},
    )


@claim("prop38.forecast", equations=(54, 55, 176), cases=localized_runs(max_t=0))
def forecast_covariance(model: BlockModel, members: Matrix) -> Iterator[Equal]:
    """Forecasting each member by A gives the covariance A P A', whose block j is the sum of A_ji P_ik A_jk'."""
    analysed, A, states = Ensemble.of(members), model.A, model.states
    P, forecast = analysed.covariance, Ensemble.of(A @ members).covariance
    yield Equal([forecast, ensemble_forecast(model, analysed).covariance], [A @ P @ A.T] * 2, label="full")
    yield Equal(
        diagonal_blocks(forecast, states),
        [total(A[j, i] @ P[i, k] @ A[j, k].T for i in states for k in states) for j in states],
        label="local",
        unlike={"only i = k": lambda: [total(A[j, k] @ P[k, k] @ A[j, k].T for k in states) for j in states]},
    )


@claim(
    "prop38.cross",
    equations=(177,),
    kind="bound",
    constant="paper",
    cases=analysis_steps(min_J=2, max_J=4, max_block=3, max_N=10),
    attained=[{"model": TWINS, "members": [[1, 2, -3]] * 2, "y": [[0], [0]]}],
    stacked=True,
)
def cauchy_schwarz(model: BlockModel, members: Matrix, y: Matrix) -> AtMost:
    """The analysed cross-covariances obey |P_jk| ≤ √(|P_j| |P_k|)."""
    forecast = Ensemble.of(members)
    norms = block_norms(localized_analysis(model, forecast, y).covariance, model.states)
    pairs = [(norms[..., j, k], norms[..., j, j], norms[..., k, k]) for j, k in combinations(range(model.J), 2)]
    bounds = [sqrt(P_j * P_k) for _, P_j, P_k in pairs]
    return AtMost(
        [P_jk for P_jk, _, _ in pairs],
        bounds,
        terms=forecast.covariance,
        trivial=points(bounds) == 0,
        unlike={"the smaller of |P_j| and |P_k|": lambda: [minimum(own) for _, *own in pairs]},
    )


@claim("prop38.measurable", cases=analysis_steps(max_J=2, max_N=4), arithmetics=HIGH_PRECISION)
def measurable(model: BlockModel, members: Matrix, m: Matrix, y: Matrix, other_y: Matrix) -> Equal:
    """The next anomalies and gains of Algorithm 2 depend on the present anomalies alone, not on mean or data."""
    N = members.shape[1]

    def both_ways(analyse: Callable[[Matrix, Matrix], Matrix]) -> Iterator[list[Matrix]]:
        for E, data in [(members, y), (members + m @ ones(1, N), other_y)]:
            forecast = Ensemble.of(model.A @ analyse(E, data))
            yield [forecast.anomalies, localized_gain(model, forecast)]

    def perturbed(E: Matrix, data: Matrix) -> Matrix:
        """Each run has its own noise; here it is the data again, on the first member."""
        noisy = data @ (ones(1, N) + eye(N)[:1, :])
        return E + localized_gain(model, Ensemble.of(E)) @ (noisy - model.H @ E)

    return Equal(
        *both_ways(lambda E, data: printed_analysis(model, Ensemble.of(E), data).members),
        terms=(members, m, y, other_y),
        unlike={"perturbed observations": lambda: Equal(*both_ways(perturbed), terms=(members, m, y, other_y))},
    )


@claim(
    "prop38.defect",
    equations=(178, 179, 223),
    kind="bound",
    constant="paper",
    cases=analysis_steps(min_J=2, max_J=6, max_N=8),
    attained=[{"model": TWINS, "members": [[1, 2, -3]] * 2}],
    stacked=True,
)
def forecast_defect(model: BlockModel, members: Matrix) -> Iterator[AtMost]:
    """If the analysed blocks have norm at most p̄, each next forecast block is within p̄ (2 a e + e²) of Φ_j of the
    last one. Here a = max |A_j|, and e ≤ ε is the largest row sum of the block norms of E."""
    zeta, p_bar, a, terms = Defect.of(model, Ensemble.of(members))
    e = block_norms(model.E, model.states).sum(axis=-1).max(axis=-1)
    yield AtMost(
        zeta,
        p_bar * (2 * a * e + e**2),
        terms=terms,
        trivial=e * p_bar == 0,
        unlike={"e² dropped": lambda: p_bar * 2 * a * e, "factor 2 dropped": lambda: p_bar * (a * e + e**2)},
    )
    yield AtMost(e, model.epsilon, trivial=e == 0, ranked=False, label="e ≤ ε")
