"""The right answers for a whole run, by conditioning the joint Gaussian of its states. No recursion is used.

A short run is done at once, in rationals. A long one would take cubic time, so it is cut into windows and done at 512
bits: by the Markov property, a window needs only the law of its first state and what is learnt about the next one.
"""

from typing import NamedTuple

import numpy as np

from riccati_strategies.dyadic import block_diagonal
from riccati_verify.arithmetic import (
    Arithmetic,
    Array,
    Matrix,
    Mpmath,
    Rational,
    eye,
    matrix,
    solve,
    to_float64,
    trace,
)  # fmt: skip
from riccati_verify.conformance.kind import Quantities
from riccati_verify.conformance.problem import Inputs
from riccati_verify.theory.kalman import Gaussian

_RIDGE = 2.0**-256  # lets a singular covariance be inverted, and changes the answer by its root


def _is_short(inputs: Inputs) -> bool:
    """Whether rationals are quick. Their length grows with the observations, and their number with the states."""
    T, d_y, d = inputs["H"].shape
    return bool(min(d, d_y) <= 12 if T <= 2 else T <= 8 and T * max(d, d_y) <= 32)


def arithmetic_for(inputs: Inputs) -> Arithmetic:
    return Rational() if _is_short(inputs) else Mpmath(512)


class _Window(NamedTuple):
    joint: Gaussian  # of its states and the next one, given the data up to its end
    states: list[Matrix]  # each picks one state from them
    following: Matrix | None


def conditioned(prior: Gaussian, inputs: Inputs, inflation: float = 1, window: int | None = None) -> Quantities:
    """Every output of a run, in the current arithmetic. `inflation` multiplies each forecast's anomalies."""
    T, _, d = inputs["H"].shape
    window = window or (T if _is_short(inputs) else max(1, 8 // d))
    steps, windows, pickers = [], [], dict[int, list[Matrix]]()
    for start in range(0, T, window):
        times = range(start, min(start + window, T))
        count = len(times) + (times.stop < T)
        if count not in pickers:
            pickers[count] = [matrix(np.eye(d, count * d, n * d)) for n in range(count)]
        states = pickers[count]
        joint = _joint(prior, inputs["A"][start : start + count - 1], inputs["Q"][start : start + count - 1], states[0])
        for t, state in zip(times, states, strict=False):
            if inflation != 1:
                joint = Gaussian(joint.mean, joint.covariance * inflation * inflation)
            joint, step = _observe(joint, state, inputs["H"][t], inputs["R"][t], inputs["y"][t])
            steps.append(step)
        windows.append(_Window(joint, states[: len(times)], states[-1] if times.stop < T else None))
        prior = _marginal(joint, states[-1])
    for step, smoothed in zip(steps, _smoothed(windows), strict=True):
        step |= _in_floats("smoothed", smoothed)
    run = {name: np.array([step[name] for step in steps]) for name in steps[0]}
    terms = run["log_determinants"] + run["misfits"] + np.log(2 * np.pi) * (~np.isnan(inputs["y"])).sum(axis=1)
    return run | {"log_likelihoods": -terms / 2, "log_likelihood": np.asarray(-terms.sum() / 2)}


def _joint(first: Gaussian, A: Array, Q: Array, pick_first: Matrix) -> Gaussian:
    """The states x solve L x = (x_0, w_0, w_1, ...), where L has I on its diagonal and -A[t] below."""
    d = A.shape[-1]
    L = np.eye((len(A) + 1) * d)
    for t, A_t in enumerate(A):
        L[(t + 1) * d : (t + 2) * d, t * d : (t + 1) * d] = -A_t
    G = solve(matrix(L), eye(len(L)))
    sources = pick_first.T @ first.covariance @ pick_first + matrix(block_diagonal([np.zeros((d, d)), *Q]))
    return Gaussian(G @ (pick_first.T @ first.mean), (G @ sources @ G.T).symmetrized())


def _observe(joint: Gaussian, state: Matrix, H: Array, R: Array, y: Array) -> tuple[Gaussian, Quantities]:
    """Condition all the states on the observed entries of one time."""
    seen = ~np.isnan(y)
    step = _in_floats("forecast", _marginal(joint, state))
    step |= {"gains": np.zeros(H.T.shape), "log_determinants": np.zeros(()), "misfits": np.zeros(())}
    if seen.any():
        G = matrix(H[seen]) @ state
        cross, innovation = G @ joint.covariance, matrix(y[seen, None]) - G @ joint.mean
        S = cross @ G.T + matrix(R[np.ix_(seen, seen)])
        regression = solve(S, cross).T
        joint = Gaussian(joint.mean + regression @ innovation, (joint.covariance - regression @ cross).symmetrized())
        step["gains"][:, seen] = to_float64(state @ regression)
        step["misfits"] = to_float64(innovation.T @ solve(S, innovation))[0, 0]
        step["log_determinants"] = _log_determinant(S)
    return joint, step | _in_floats("filtered", _marginal(joint, state))


def _log_determinant(S: Matrix) -> Array:
    """Of a definite matrix, by halving it, since the determinant may be lost in floats or beyond their range."""
    if (n := S.shape[0] // 2) == 0:
        return np.asarray(np.log(to_float64(S)[0, 0]))
    first, across = S[:n, :n], S[:n, n:]
    return _log_determinant(first) + _log_determinant(S[n:, n:] - across.T @ solve(first, across))


def _smoothed(windows: list[_Window]) -> list[Gaussian]:
    """Later data act on a window only through the state that follows it."""
    laws: list[Gaussian] = []
    for joint, states, following in reversed(windows):
        if following is not None and trace((before := _marginal(joint, following)).covariance) > 0:
            ridge = eye(before.mean.shape[0]) * trace(before.covariance) * _RIDGE
            J, after = solve(before.covariance + ridge, following @ joint.covariance).T, laws[0]
            change = J @ (after.covariance - before.covariance) @ J.T
            joint = Gaussian(joint.mean + J @ (after.mean - before.mean), (joint.covariance + change).symmetrized())
        laws[:0] = [_marginal(joint, state) for state in states]
    return laws


def _marginal(joint: Gaussian, state: Matrix) -> Gaussian:
    return Gaussian(state @ joint.mean, state @ joint.covariance @ state.T)


def _in_floats(stage: str, law: Gaussian) -> Quantities:
    return {f"{stage}_means": to_float64(law.mean)[:, 0], f"{stage}_covariances": to_float64(law.covariance)}
