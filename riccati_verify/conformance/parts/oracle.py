"""The right answers, from the very floats that the subject got, rounded only at the end."""

from typing import NamedTuple

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, Mpmath, Rational, block, eye, matrix, solve, to_float64, using
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.conformance.promise import Contract
from riccati_verify.theory.ensemble import Ensemble, ensemble_gain, transform
from riccati_verify.theory.kalman import Gaussian, kalman_analysis
from riccati_verify.theory.riccati import closed_loop, gain, innovation_covariance
from riccati_verify.theory.solvers.doubling import residual, steady_by_doubling
from riccati_verify.theory.steady import stein
from riccati_verify.theory.system import System

_NOTHING = 2.0**-500  # far below anything that units of 2^±40 can reach


class Analysis(NamedTuple):
    """The answer, and what its conditioning depends on."""

    mean: Array
    covariance: Array
    prior_mean: Array
    prior_covariance: Array
    gain: Array
    innovation: Array
    misfit: Array  # y - H m after the analysis


class SteadySolution(NamedTuple):
    covariance: Array
    closed_loop: Array
    predictor_gain: Array  # A K
    memory: Array  # the sum of B^k B'^k in the problem's units: a residual changes the solution by this factor


def exact_analysis(inputs: Inputs, contract: Contract) -> Analysis:
    """(11) and (12) in rationals. A P that cycling left asymmetric stands for its symmetric part."""
    with using(Rational()):
        system, y = _sensors(inputs), matrix(inputs["y"][:, None])
        if "E" in inputs:
            ensemble = Ensemble.of(matrix(inputs["E"]))
            prior = Gaussian(ensemble.mean, ensemble.covariance)
        else:
            P = matrix(inputs["P"])
            prior = Gaussian(matrix(inputs["m"][:, None]), (P + P.T) / 2)
        m, P = kalman_analysis(system, prior, y)
        if contract == "denkf":
            P = Ensemble(m, _half_gain_anomalies(system, ensemble)).covariance
        innovation = y - system.H @ prior.mean
        misfit = system.R @ solve(innovation_covariance(system, prior.covariance), innovation)
        m_a, m_f, before, after = (to_float64(v)[:, 0] for v in (m, prior.mean, innovation, misfit))
        P_a, P_f, K = map(to_float64, (P, prior.covariance, gain(system, prior.covariance)))
    return Analysis(m_a, P_a, m_f, P_f, K, before, after)


def localized_covariance(blocks: list[Problem], contract: Contract) -> Array:
    """Of all blocks together, with the literal transform (16) in each."""
    with using(Mpmath(128)):
        rows = []
        for local in blocks:
            system, ensemble = _sensors(local.inputs), Ensemble.of(matrix(local.inputs["E"]))
            X = ensemble.anomalies
            rows.append(
                [_half_gain_anomalies(system, ensemble) if contract == "denkf" else X @ transform(system, ensemble)]
            )
        X = block(rows)
        return to_float64(Ensemble(X[:, :1], X).covariance)


def _sensors(inputs: Inputs) -> System:
    return System(eye(inputs["H"].shape[1]), matrix(inputs["H"]), matrix(inputs["R"]))


def _half_gain_anomalies(system: System, ensemble: Ensemble) -> Matrix:
    """The DEnKF's X - K H X / 2."""
    X = ensemble.anomalies
    return X - ensemble_gain(system, ensemble) @ (system.H @ X) / 2


def certified_steady(inputs: Inputs, units: Array) -> SteadySolution:
    """By doubling at 1,024 bits. Raises ArithmeticError unless the result solves the equation and stabilizes."""
    with using(Mpmath(1024)):
        A, H, R, Q = (matrix(inputs[name]) for name in "AHRQ")
        system = System(A, H, R)
        P = steady_by_doubling(system, Q, system.identity)
        if not np.all(abs(residual(system, Q, P).entries) < _NOTHING):
            raise ArithmeticError("the doubling did not reach a solution")
        # This series converges only if the closed loop has a radius below 1.
        B = closed_loop(system, P)
        memory = to_float64(stein(B, matrix(np.diag(units**2)))) / np.outer(units, units)
        covariance = to_float64(P)
        return SteadySolution(
            covariance * (abs(covariance) > _NOTHING), to_float64(B), to_float64(A @ gain(system, P)), memory
        )
