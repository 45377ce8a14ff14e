"""The steady state and the splitting of a model that has been proved detectable."""

import numpy as np
from scipy.sparse.linalg import eigsh

from riccati_verify.arithmetic import Array, inv, matrix
from riccati_verify.diagnosis.model import Model
from riccati_verify.diagnosis.modes import Modes
from riccati_verify.diagnosis.records import SteadySummary
from riccati_verify.filters.covariances import whitener
from riccati_verify.theory.riccati import riccati
from riccati_verify.theory.solvers.refinement import RiccatiSolution
from riccati_verify.theory.solvers.schur import OrderedSchur, ordered_schur, reordered
from riccati_verify.theory.solvers.stabilizing import TOLERABLE, solution_on_unstable_subspace, whitened_solution
from riccati_verify.theory.system import SplitSystem, System

_WANTED, _WANTED_IF_LARGE, _LARGE = 1e-11, 1e-7, 300  # relative errors; ten digits are printed


def steady_state(model: Model, modes: Modes) -> tuple[RiccatiSolution, SteadySummary]:
    """By the solver of `steady_covariance`. Without Q it starts from the Schur form that the verdicts used."""
    whiten, d = whitener("R", model.R, model.H.shape[:1]), len(model.A)
    H, wanted = whiten(model.H), _WANTED if d <= _LARGE else _WANTED_IF_LARGE
    routes = [_on_the_whole] if model.Q is not None else [_on_the_unstable_subspace, _on_the_whole]
    results: list[tuple[RiccatiSolution, Array]] = []
    for route in routes:
        try:
            results.append(route(model, modes, H, wanted))
        except (ArithmeticError, np.linalg.LinAlgError):
            if route is routes[-1] and not any(found.error <= TOLERABLE for found, _ in results):
                raise
        if results and results[-1][0].error <= wanted:
            break
    (P, K, error), defect = min(results, key=lambda result: result[0].error)
    if not np.isfinite(P).all():
        raise ArithmeticError("it is beyond the range of float64")
    size = _norm(P)
    summary = SteadySummary(float(np.trace(P)), size, _norm(defect) / size if size else 0, error)
    return RiccatiSolution(P, K @ whiten(np.eye(len(H))), error), summary


def _on_the_unstable_subspace(model: Model, modes: Modes, H: Array, wanted: float) -> tuple[RiccatiSolution, Array]:
    """The solution and its residual. A generator is exponentiated on that subspace alone."""
    T, Z, r_u = reordered(*modes.schur, modes.unstable)
    form = OrderedSchur(modes.dynamics.A, np.ldexp(1.0, modes.scale), Z, T, r_u)
    found = solution_on_unstable_subspace(form, H, wanted, modes.dynamics.one_step)
    U, W = form.U, Z[:, :r_u].T / form.scale  # W U = I
    defect = _residual(modes.dynamics.one_step(form.A_u), H @ U, W @ found.P @ W.T, W @ found.K)
    return found, U @ defect @ U.T


def _on_the_whole(model: Model, modes: Modes, H: Array, wanted: float) -> tuple[RiccatiSolution, Array]:
    A, units = model.system.A.entries, np.ldexp(1.0, modes.scale)[:, None]
    Q = np.zeros_like(A) if model.Q is None else model.Q
    P, K, error = whitened_solution(A * units.T / units, H * units.T, Q / units / units.T, wanted)
    found = RiccatiSolution(P * units * units.T, K * units, error)
    return found, _residual(A, H, found.P, found.K) + Q


def _residual(A: Array, H: Array, P: Array, K: Array) -> Array:
    """Φ(P) - P for R = I, with the solver's own gain."""
    system = System(matrix(A), matrix(H), matrix(np.eye(len(H))))
    return np.asarray(riccati(system, matrix(P), matrix(K)).entries - P)


def _norm(M: Array) -> float:
    """Of a symmetric matrix."""
    if len(M) <= _LARGE or not M.any():
        return float(abs(np.linalg.eigvalsh(M) if M.any() else M).max())
    return float(abs(eigsh(M, 1, v0=2 + np.cos(np.arange(len(M))), tol=1e-12, return_eigenvectors=False)[0]))


def split(system: System) -> SplitSystem:
    """With orthonormal bases of the unstable and the stable subspace."""
    A = system.A.entries
    right, left = ordered_schur(A), ordered_schur(A.T)
    S = np.linalg.qr(left.U, mode="complete")[0][:, right.r_u :]
    T = matrix(np.hstack([np.linalg.qr(right.U)[0], S]))
    return SplitSystem(system.A, system.H, system.R, T, inv(T), right.r_u)
