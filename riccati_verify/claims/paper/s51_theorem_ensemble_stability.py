"""Theorem 51: uniform empirical covariance stability and accuracy."""

from collections.abc import Iterator
from dataclasses import replace

from riccati_strategies import GivenSystem
from riccati_verify.arithmetic import Matrix, Scalar, entry, eye, matrix, maximum, minimum, norm, sqrt, zeros
from riccati_verify.claims.cases.agreement import nearly_at_most
from riccati_verify.claims.cases.ensembles import (
    BIAS_ALONE,
    SAMPLING_ALONE,
    SATURATED,
    CertifiedEnsemble,
    certified_ensembles,
    chain_of,
    pinned_chain,
)
from riccati_verify.claims.cases.named import GROWING
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import Starts
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.blocks import decay_weights, kernel, largest_diagonal_block
from riccati_verify.theory.closed_forms.comparison import ThreeFlows
from riccati_verify.theory.closed_forms.localized_flow import localized_trajectory
from riccati_verify.theory.constants.localized_accuracy import ProofConstants, Thresholds
from riccati_verify.theory.constants.majorant import BlockNorm, Majorant, certified, largest_start
from riccati_verify.theory.ensemble import Ensemble, thin_analysis
from riccati_verify.theory.localized import BlockModel, blockwise
from riccati_verify.theory.riccati import analysis, gain, propagator, riccati
from riccati_verify.theory.steady import steady_state
from riccati_verify.theory.system import SplitSystem


@claim(
    "thm51.invariance",
    equations=(216, 217, 218),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(),
    pinned=[BIAS_ALONE, SATURATED],
    stacked=True,
)
def invariance(
    model: BlockModel, t: int, starts: Starts, fraction: Scalar, offset: Scalar, tilt: Matrix, correlation: Matrix
) -> AtMost:
    """An ensemble whose blocks start near the reference flow stays within an explicit distance of it at all times,
    however its blocks are correlated. This is checked up to the largest initial error and ε for which our bound
    exists."""
    setup = CertifiedEnsemble(model, t, starts, fraction, offset, tilt, correlation)
    reference, loc = setup.thresholds.reference, setup.thresholds.loc
    z0 = setup.offset * largest_start(reference) * 15 / 16
    epsilon = setup.fraction * certified(lambda x: Majorant.ensemble(reference, loc, x, z0).admissible)
    run = ThreeFlows(model.with_epsilon(epsilon), setup.start_within(z0), reference.P0, t)
    level = Majorant.ensemble(reference, loc, epsilon, z0).level

    def collapsed() -> AtMost:
        return AtMost(replace(run, P_N=0 * run.P_N).local_error[-1], level)

    return AtMost(
        run.local_error[1:], level, terms=reference.p, unlike={"an ensemble with no spread enters too": collapsed}
    )


@claim(
    "thm51.error",
    equations=(93, 216, 219, 223),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(),
    pinned=[BIAS_ALONE, SATURATED],
    attained=[SAMPLING_ALONE],
    stacked=True,
)
def local_error(
    model: BlockModel, t: int, starts: Starts, fraction: Scalar, offset: Scalar, tilt: Matrix, correlation: Matrix
) -> AtMost:
    """At each time, the largest error e_t of a block is at most the majorant: our scalar recursion that starts at e_0
    and is forced by the defect (179)."""
    setup = CertifiedEnsemble(model, t, starts, fraction, offset, tilt, correlation)
    bounds = setup.accuracy

    def majorant(**changes: Scalar) -> Scalar:
        return replace(bounds, **changes).ensemble.sequence(t)[1:]

    return AtMost(
        setup.run.local_error[1:],
        majorant(),
        terms=bounds.reference.p,
        unlike={
            "no ε term": lambda: majorant(epsilon=0),
            "ε² for ε": lambda: majorant(epsilon=bounds.epsilon**2),
            "no term in e_0": lambda: majorant(z0=0),
        },
    )


@claim(
    "thm51.geometric",
    equations=(93, 217, 219),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(),
    pinned=[BIAS_ALONE, SATURATED, pinned_chain(chain_of(1), 20, fraction=0, offset=1)],
    stacked=True,
)
def geometric(
    model: BlockModel, t: int, starts: Starts, fraction: Scalar, offset: Scalar, tilt: Matrix, correlation: Matrix
) -> AtMost:
    """e_t ≤ C ρ^t e_0 + C' ε with ρ < 1, for e_0 ≤ ϑ_emp and ε ≤ ε_0. All five constants come from the uncoupled
    blocks."""
    setup = CertifiedEnsemble(model, t, starts, fraction, offset, tilt, correlation)
    bound, z0, epsilon = setup.thresholds.forgetting.bound, setup.accuracy.z0, setup.model.epsilon
    return AtMost(
        setup.run.local_error[1:],
        bound(z0, epsilon, t)[1:],
        terms=setup.accuracy.reference.p,
        unlike={"no ε term": lambda: bound(z0, 0, t)[1:], "no term in e_0": lambda: bound(0, epsilon, t)[1:]},
    )


@claim(
    "thm51.proof",
    equations=(217, 218, 222, 225),
    kind="bound",
    constant="paper",
    cases=certified_ensembles(max_t=12, max_block=1),
    pinned=[BIAS_ALONE, SAMPLING_ALONE],
    stacked=True,
)
def with_the_constants_of_the_proof(
    model: BlockModel, t: int, fraction: Scalar, offset: Scalar, tilt: Matrix, correlation: Matrix
) -> Iterator[AtMost]:
    """On scalar blocks that start at their steady state, the proof's own constants are explicit. Below the
    thresholds (222), e_t ≤ C_Φ (λ^t e_0 + c_ζ ε / (1 - λ)), and so e_t ≤ ϑ_loc / 4, inside the neighbourhood (190)."""
    setup, proof = CertifiedEnsemble(model, t, (), fraction, offset, tilt, correlation), ProofConstants.of(model.blocks)
    (theta, epsilon), reference = proof.thresholds, setup.thresholds.reference
    epsilon = setup.fraction * epsilon
    P_N = setup.start_within(setup.offset * theta)
    errors = ThreeFlows(model.with_epsilon(epsilon), P_N, reference.P0, t).local_error

    def bound(z0: Scalar, epsilon: Scalar) -> list[Scalar]:
        return [proof.bound(z0, epsilon, s) for s in range(t + 1)]

    yield AtMost(
        errors,
        bound(errors[0], epsilon),
        terms=reference.p,
        label="(225)",
        unlike={"no ε term": lambda: bound(errors[0], 0), "no term in e_0": lambda: bound(0, epsilon)},
    )
    yield AtMost(errors, proof.radius / 4, terms=reference.p, label="(218)")


@claim(
    "thm51.proof_steps",
    equations=(183, 190, 222, 223, 225),
    kind="bound",
    constant="paper",
    cases=certified_ensembles(max_t=40, max_block=1),
    pinned=[pinned_chain(chain_of(J, 4.0, GivenSystem.of(9 / 8, 1)), 40, fraction=1, offset=1) for J in (1, 5)],
    stacked=True,
)
def steps_of_the_proof(model: BlockModel, t: int, fraction: Scalar, correlation: Matrix) -> Iterator[AtMost]:
    """On those blocks the constants do what the proof asks of them. In every block Φ^t has a slope of at most
    C_Φ λ^t at the lower end of the class, where it is steepest. At the upper end, |ζ_j| ≤ c_ζ ε for ε ≤ 1.

    The sum in (225) is at most its closed form, which at the thresholds (222) is at most ϑ_loc / 4.
    """
    proof, variances = ProofConstants.of(model.blocks), [norm(steady_state(block)) for block in model.blocks]
    low, high = minimum(variances) / 2, 2 * maximum(variances)
    slopes = [norm(propagator(block, low * eye(1), t)) ** 2 for block in model.blocks]
    yield AtMost(slopes, proof.C * proof.rate**t, label="(183)", unlike={"C_Φ = 1": proof.rate**t})
    yield AtMost(low, minimum(variances) - proof.radius, ranked=False, label="(190) is inside the class")

    coupled, P = model.with_epsilon(fraction), high * correlation
    zeta = localized_trajectory(coupled, P, 1)[1] - blockwise(riccati, model, P)
    yield AtMost(largest_diagonal_block(zeta, model.states), proof.defect * fraction, terms=high, label="(223)")

    theta, epsilon = proof.thresholds
    summed = proof.C * (proof.rate**t * theta + sum(proof.rate**s for s in range(t)) * proof.defect * epsilon)
    yield nearly_at_most(summed, proof.bound(theta, epsilon, t), "(225)")
    yield nearly_at_most(proof.bound(theta, epsilon, 0), proof.radius / 4, "(222)")


@claim(
    "thm51.gain_analysis",
    equations=(94, 220, 221),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(),
    pinned=[BIAS_ALONE, SATURATED],
    attained=[SAMPLING_ALONE],
    stacked=True,
)
def gain_and_analysis(
    model: BlockModel, t: int, starts: Starts, fraction: Scalar, offset: Scalar, tilt: Matrix, correlation: Matrix
) -> Iterator[AtMost]:
    """The local analysis covariances and gains of the ensemble stay near those of the reference flow.

    If y bounds the error of the forecast blocks, the bounds are f² n and f k n, with n = y / (1 - w y). Here f, k and w
    bound I - K H, H' S^-1 and H' S^-1 H along the reference flow.
    """
    setup = CertifiedEnsemble(model, t, starts, fraction, offset, tilt, correlation)
    run, majorant = setup.run, setup.accuracy.ensemble
    y, unforced = majorant.sequence(t)[1:], replace(setup.accuracy, epsilon=0).ensemble.sequence(t)[1:]
    analysed, K = analysis(model, run.reference), gain(model, run.reference)
    yield AtMost(
        run.largest_block(analysis(model, run.ensemble) - analysed)[1:],
        majorant.analysis_error(y),
        terms=majorant.reference.p,
        label="analysis",
        unlike={"no ε term in the analysis": lambda: majorant.analysis_error(unforced)},
    )
    yield AtMost(
        run.gain_distance(run.gains, K)[1:],
        majorant.gain_error(y),
        terms=majorant.reference.p * majorant.reference.k,
        label="gain",
        unlike={"no ε term in the gain": lambda: majorant.gain_error(unforced)},
    )


@claim(
    "thm51.uniform_J",
    equations=(216, 219),
    kind="bound",
    constant="ours",
    pinned=[
        {"block": GROWING, "J": J, "alpha": alpha, "t": 12}
        for J, alpha in [(1, 2.0), (4, 4.0), (16, 2.0), (64, 4.0), (256, 1.125), (1024, 1.5), (1024, 3.0)]
    ],
)
def uniform_in_blocks(block: SplitSystem, J: int, alpha: Scalar, t: int) -> AtMost:
    """One bound on the block errors serves every J from 1 to 1,024. The chain is of scalar blocks with the strongest
    coupling allowed, and Algorithm 2 runs on two members, so that all blocks are fully correlated."""
    thresholds = Thresholds(reference_of([block]), BlockNorm("loc", alpha))
    p, epsilon, z0 = thresholds.reference.p, thresholds.epsilon / 4, thresholds.theta / 64
    A = entry(block.A) * eye(J) + epsilon * kernel(alpha, 0) * (matrix(1 / decay_weights(alpha, J)) - eye(J))
    X, errors = matrix([[1, -1]] * J) * sqrt((p + z0) / 2), []
    for _ in range(t):
        blocks = Ensemble(zeros(1, 1), matrix(X.entries[:, None, :]))
        X = A @ matrix(thin_analysis(block, blocks, zeros(1, 1)).anomalies.entries[:, 0, :])
        errors.append(abs((X.entries**2).sum(axis=1) - p).max())

    def majorant(epsilon: Scalar) -> Scalar:
        return Majorant.ensemble(thresholds.reference, thresholds.loc, epsilon, z0).sequence(t)[1:]

    one_neighbour = epsilon * kernel(alpha, 1) / thresholds.loc.coupling
    return AtMost(
        errors,
        majorant(epsilon),
        terms=p,
        unlike={"the constant for J = 2 serves all J": lambda: majorant(one_neighbour)},
    )
