"""The likely cause of a wrong answer: a known mistake that gives the same one."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np
from numpy.linalg import LinAlgError, cholesky

from riccati_verify.arithmetic import Array, matrix, square_root
from riccati_verify.conformance.oracle import certified_steady, exact_analysis
from riccati_verify.conformance.problem import Inputs
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.trial import Comparison, Outcome, moments
from riccati_verify.theory.riccati import analysis, closed_loop
from riccati_verify.theory.solvers.doubling import residual
from riccati_verify.theory.system import System

KEPT_STATE = "state is kept between calls: the same input is answered rightly as a first call"
RANDOM = "the answer changes from call to call; the contract for a filter that is meant to be random is stochastic"
TRANSPOSED = "E is expected the other way round; --members-in-rows makes it N × d, and without that it is d × N"


def differ(first: Outcome, second: Outcome) -> bool:
    """Whether two runs of one problem disagree by a good part of their error."""
    one, other = first.comparison, second.comparison
    if not (one and other and first.problem.cycles == second.problem.cycles):
        return False
    return (one.quantity, one.block) != (other.quantity, other.block) or one.distance(
        other.got
    ) > one.error / 100 > 1e-7


def likely_cause(outcomes: Sequence[Outcome], promise: Promise) -> str:
    """A mistake that explains all of these wrong answers. One small case alone fits too many."""
    explanations = []
    for outcome in outcomes:
        found: list[str] = []
        if outcome.comparison:
            with np.errstate(all="ignore"), suppress(LinAlgError, ArithmeticError):
                found.extend(_explanations(outcome, outcome.comparison, promise))
        explanations.append(found)
    return next((cause for cause in explanations[0] if all(cause in others for others in explanations)), "")


def _explanations(outcome: Outcome, seen: Comparison, promise: Promise) -> Iterator[str]:
    def matches(value: Array) -> bool:
        return seen.distance(value) <= max(seen.error / 1000, min(seen.expected.stable, seen.error / 10))

    if seen.quantity == "cross-covariance":
        yield "the members of the blocks are paired differently than by the symmetric square root"
        return
    inputs = list(outcome.step.local())[seen.block].inputs
    if not promise.has_members and abs((P := outcome.outputs[-1][0]) - P.T).max() > abs(P).max() * seen.error / 100:
        yield "the covariance is not kept symmetric"
    if promise.kind == "riccati":
        yield from _solver_explanations(inputs, seen)
    for cause, changed in _mistaken_inputs(inputs):
        with suppress(ArithmeticError):
            mistaken = inputs | changed
            answer = (
                certified_steady(mistaken, outcome.step.units)
                if "Q" in inputs
                else exact_analysis(mistaken, promise.contract)
            )
            if matches(getattr(answer, seen.quantity)):
                yield cause
    if promise.kind != "riccati":
        yield from (cause for cause, value in _mistaken_answers(outcome, seen, inputs, promise) if matches(value))
    if promise.contract == "stochastic" and not np.ptp(outcome.outputs[0], axis=0).any():
        yield "every call gives the same answer, as when a generator is seeded anew each time"
    if seen.error < 1e-5:
        yield "the error is small: look for a jitter, a float32 step, a stopping rule or cancellation"


def _mistaken_inputs(inputs: Inputs) -> Iterator[tuple[str, Inputs]]:
    """Mistakes that amount to the right formula on other inputs."""
    H, R = inputs["H"], inputs["R"]
    for count in range(1, len(H) + 1) if len(H) <= 4 else (1, len(H)):
        for dropped in combinations(range(len(H)), count):
            kept = ~np.isin(range(len(H)), dropped)
            apart = np.where(np.outer(kept, kept), R, np.diag(R.diagonal()))
            yield "an observation is dropped", {"H": H * kept[:, None], "R": apart}
    if "E" in inputs:
        N = inputs["E"].shape[1]
        yield "the divisor is N, not N - 1", {"R": R * N / (N - 1)}
    yield "R is counted twice", {"R": 2 * R}
    yield "the observations are used twice", {"R": R / 2}
    yield "R's off-diagonal is ignored", {"R": np.diag(R.diagonal())}
    for root in (np.diag(np.sqrt(R.diagonal())), square_root(matrix(R)).symmetrized().entries):
        yield "a standard deviation is used as a variance", {"R": root}
    yield "R is used as its own factor, or a variance as a deviation", {"R": R @ R}
    yield "R is used in place of its inverse", {"R": np.linalg.inv(R)}
    yield "a factor of R is transposed", {"R": cholesky(R).T @ cholesky(R)}
    yield "R is taken to be the identity", {"R": np.eye(len(R))}
    if "Q" in inputs:
        yield "A is transposed", {"A": inputs["A"].T}
        yield "Q is ignored", {"Q": 0 * inputs["Q"]}
    if "P" in inputs:
        yield "P is used as its own factor", {"P": inputs["P"] @ inputs["P"]}
        with suppress(LinAlgError):
            yield "a factor of P is transposed", {"P": cholesky(inputs["P"]).T @ cholesky(inputs["P"])}


def _mistaken_answers(
    outcome: Outcome, seen: Comparison, inputs: Inputs, promise: Promise
) -> Iterator[tuple[str, Array]]:
    right = exact_analysis(inputs, "exact")
    rows = outcome.step.slices[seen.block][1]
    if len(outcome.step.blocks) > 1:
        whole = exact_analysis(outcome.step.inputs, promise.contract)
        value = whole.mean[rows] if seen.quantity == "mean" else whole.covariance[rows, rows]
        yield "the analysis is not localized", value
    if seen.quantity == "mean":
        yield "the innovation has the wrong sign", 2 * right.prior_mean - right.mean
        yield "H m is not subtracted from y", right.prior_mean + right.gain @ inputs["y"]
    else:
        unperturbed = right.covariance - right.gain @ inputs["R"] @ right.gain.T
        yield "K R K' is missing, as when each member is moved by the gain with the same y", unperturbed
    if not promise.has_members:
        return
    N = inputs["E"].shape[1]
    if seen.quantity == "covariance":
        yield "the divisor is N, not N - 1", right.covariance * N / (N - 1)
        yield "the divisor is N, not N - 1", right.covariance * (N - 1) / N
        yield "this is the DEnKF, whose contract is denkf", exact_analysis(inputs, "denkf").covariance
        yield "this is the exact covariance, whose contract is exact", right.covariance
    # About the right mean, the members of a transform that is not centred still have the right spread.
    means, covariance = moments(outcome.outputs[0][:1, rows])
    drift = np.outer(means[0] - right.mean, means[0] - right.mean) * N / (N - 1)
    if abs(covariance + drift - right.covariance).max() < abs(drift).max() / 1000:
        yield "the transform does not keep the anomalies centred", seen.got


def _solver_explanations(inputs: Inputs, seen: Comparison) -> Iterator[str]:
    A, H, R, Q = (matrix(inputs[name]) for name in "AHRQ")
    system, P, scale = System(A, H, R), matrix(seen.got), seen.expected.scale
    radius = abs(np.linalg.eigvals(closed_loop(system, P).entries)).max()
    if radius >= 1 and (abs(residual(system, Q, P).entries) / scale).max() < seen.error / 1000:
        yield "this solves the equation but is not the stabilizing solution: its closed loop is unstable"
    if seen.distance(analysis(system, matrix(seen.expected.value)).entries) < seen.error / 1000:
        yield "this is the analysis covariance, not the forecast covariance"
