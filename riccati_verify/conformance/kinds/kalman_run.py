"""A whole run of a Kalman filter, with any of its forecasts, analyses, smoothed states, gains and log-likelihood."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.linalg import cholesky

from riccati_strategies import Draw
from riccati_verify.arithmetic import Array, matrix, using
from riccati_verify.conformance.kind import Check, Expected, Method, Mistake, Quantities, axes
from riccati_verify.conformance.parts import recursions, updates
from riccati_verify.conformance.parts.checks import only_definite
from riccati_verify.conformance.parts.drawing import Prior, draw_deviations
from riccati_verify.conformance.parts.joint_gaussian import arithmetic_for, conditioned
from riccati_verify.conformance.parts.mistakes import misread
from riccati_verify.conformance.parts.runs import RunKind, misreadings_of_time, run_checks, shifted
from riccati_verify.conformance.parts.scales import outer
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.conformance.trial import Outcome
from riccati_verify.filters.runs import kalman_filter
from riccati_verify.theory.kalman import Gaussian


class KalmanRunKind(RunKind):
    inputs = axes(m="d", P="dd", A="Sdd", Q="Sdd", H="Tkd", R="Tkk", y="Tk")
    outputs = axes(
        forecast_means="Td",
        forecast_covariances="Tdd",
        filtered_means="Td",
        filtered_covariances="Tdd",
        smoothed_means="Td",
        smoothed_covariances="Tdd",
        gains="Tdk",
        log_likelihood="",
    )
    returns = "dict"
    declarations = ("missing", "time_invariant")
    checks = run_checks(
        Check("singular-a", "A singular A.", {"singular": "A"}),
        Check("singular-q", "A singular Q, or Q = 0.", {"singular": "Q"}, unless=(only_definite,)),
        Check("singular-forecast", "A singular A and Q together, so that a forecast has no inverse.",
              {"singular": "AQ"}, unless=(only_definite,)),
    )  # fmt: skip

    def draw_prior(self, draw: Draw, prior: Prior, d: int) -> Inputs:
        X = draw_deviations(draw, prior, d, d + 1)
        return {"m": draw.integers(d), "P": X @ X.T / draw.pick([1, 4])}

    def validate(self, problem: Problem) -> None:
        kalman_filter(*problem.inputs.values())

    def right(self, problem: Problem) -> Quantities:
        inputs = problem.inputs
        with using(arithmetic_for(inputs)):
            return conditioned(Gaussian(matrix(inputs["m"][:, None]), matrix(inputs["P"])), inputs)

    def expected(self, problem: Problem, quantities: tuple[str, ...] = ()) -> list[Expected]:
        right, H, R = self.right(problem), problem.inputs["H"], problem.inputs["R"]
        parts = self.expected_stages(problem, right, ["forecast", "filtered", "smoothed"])
        # A gain turns a deviation of the innovation into one of the state.
        spread = parts[1].prior_scale.diagonal(axis1=1, axis2=2)
        innovations = (H**2 @ spread[..., None])[..., 0] + R.diagonal(axis1=1, axis2=2)
        gain = np.sqrt(spread[..., None] / innovations[:, None, :]) + abs(right["gains"])
        terms = np.asarray((1 + abs(right["log_determinants"]) + right["misfits"]).sum())
        return [
            *parts,
            Expected("gains", right["gains"], gain, gain),
            Expected("log_likelihood", right["log_likelihood"], terms, terms),
        ]

    def methods(self, problem: Problem, expected: list[Expected]) -> tuple[list[Method], list[Method]]:
        smooths = any(part.quantity.startswith("smoothed") for part in expected)

        def method(
            update: updates.Update, smoother: recursions.Smoother, root: recursions.Root | None = None
        ) -> Method:
            return partial(recursions.run, update, smoother if smooths else None, root=root)

        # Where a forecast is singular, inverting it is a fault and excuses nothing.
        pseudo, singular = recursions.BY_PSEUDO_INVERSE, _may_have_a_singular_forecast(problem)
        solving, inverting = (pseudo, pseudo) if singular else (recursions.BY_SOLVING, recursions.BY_INVERSE)
        careful = [method(updates.joseph, recursions.two_filters), method(updates.array_form, recursions.two_filters)]
        usual = [
            method(updates.symmetric_form, inverting),
            method(updates.short_form, pseudo),
            method(updates.short_form, recursions.bryson_frazier),
            method(updates.serial, inverting),
            method(updates.unscented, solving, updates.root),
            *(method(update, solving) for update in [updates.pushed_through, *updates.FROM_ROOTS]),
        ]
        if self.promise.definite_p:
            usual.append(method(updates.information_form, inverting))
            usual.append(method(updates.information_form, partial(recursions.two_filters, inverting=True)))
            usual.append(method(partial(updates.unscented, root=cholesky), solving, cholesky))
        return careful, usual

    def mistakes(self, problem: Problem) -> Iterator[Mistake]:
        inputs, right = problem.inputs, self.right(problem)
        m, P, A, Q = (inputs[name] for name in "mPAQ")
        misreadings = [("Q is ignored", {"Q": 0 * Q}), ("Q is added twice", {"Q": 2 * Q}),
                       ("Q is added before A is applied", {"Q": A @ Q @ A.mT})]  # fmt: skip
        if len(A):
            early = {"m": A[0] @ m, "P": A[0] @ P @ A[0].T + Q[0]}
            misreadings.append(
                ("the prior is forecast before the first observation, though it is that forecast", early)
            )
        yield from misread(self, problem, misreadings_of_time(inputs), misreadings)

        def renamed(stage: str, source: str) -> Quantities:
            return {f"{stage}_{moment}": right[f"{source}_{moment}"] for moment in ("means", "covariances")}

        def predictor_gains() -> Quantities:
            return {"gains": np.concatenate([A, A[-1:] if len(A) else [np.eye(problem.d)]]) @ right["gains"]}

        yield Mistake("the smoothed states are the filtered ones", partial(renamed, "smoothed", "filtered"))
        yield Mistake("the filtered states are the forecasts", partial(renamed, "filtered", "forecast"))
        yield Mistake("the forecasts are the filtered states", partial(renamed, "forecast", "filtered"))
        yield Mistake("the gains are A K, those of the predictor", predictor_gains)
        for order in (*shifted(len(A), -1), *shifted(len(A), 1)):
            yield Mistake(
                "the smoother's A and Q are off by one step", partial(_smoothed_with, right, A[order], Q[order])
            )
        for cause, value in _wrong_likelihoods(right, inputs["y"]):
            yield Mistake(f"the log-likelihood {cause}", partial(dict, log_likelihood=np.asarray(value)))

    def symptoms(self, outcome: Outcome) -> Iterator[str]:
        seen = outcome.comparison
        if seen and seen.expected.semidefinite:
            asymmetry = (abs(seen.got - seen.got.mT) / seen.expected.scale).max(axis=(1, 2))
            if asymmetry[:3].max() < 1e-12 < seen.error / 100 < asymmetry.max():  # it grew from rounding
                yield "the covariance is not kept symmetric"


def _may_have_a_singular_forecast(problem: Problem) -> bool:
    """Each forecast is definite if its Q is, or if A is invertible and the forecast before it is definite."""
    P, A, Q = (problem.inputs[name] for name in "PAQ")

    def is_definite(C: Array) -> Array:
        s = np.sqrt(C.diagonal(axis1=-2, axis2=-1))
        return np.asarray(np.linalg.matrix_rank(C / outer(np.where(s > 0, s, 1))) == problem.d)

    is_invertible = np.linalg.matrix_rank(A * problem.units / problem.units[:, None]) == problem.d
    return not (is_definite(Q) | (is_invertible & is_definite(P))).all()


def _smoothed_with(right: Quantities, A: Array, Q: Array) -> Quantities:
    """From the right analyses, but with this model in the backward pass."""
    m, P = right["filtered_means"][..., None], right["filtered_covariances"]
    forecasts = [(m[0], P[0]), *zip(A @ m[:-1], A @ P[:-1] @ A.mT + Q, strict=True)]
    means, covariances = zip(
        *recursions.BY_PSEUDO_INVERSE({"A": A}, forecasts, list(zip(m, P, strict=True))), strict=True
    )
    return {"smoothed_means": np.array(means)[::-1, :, 0], "smoothed_covariances": np.array(covariances)[::-1]}


def _wrong_likelihoods(right: Quantities, y: Array) -> Iterator[tuple[str, float]]:
    value, counts, constant = float(right["log_likelihood"]), (~np.isnan(y)).sum(axis=1), np.log(2 * np.pi) / 2
    halves, d = right["log_determinants"] / 2, right["gains"].shape[1]
    yield "has lost its constant", value + constant * counts.sum()
    yield "counts missing observations in its constant", value - constant * np.isnan(y).sum()
    yield (
        "has its constant once for each step, not for each observation",
        value + constant * (counts - (counts > 0)).sum(),
    )
    yield "has the state's dimension in its constant", value + constant * (counts - d * (counts > 0)).sum()
    yield "has lost its determinants", value + halves.sum()
    yield "has the determinant of a factor for that of the innovation covariance", value + halves.sum() / 2
    yield "counts each determinant once for each observation", value - halves @ (counts - 1)
    yield "has the wrong sign", -value
    yield "leaves out the first step", value - right["log_likelihoods"][0]
    yield "is that of the last step alone", right["log_likelihoods"][-1]


KIND = KalmanRunKind
