"""The textbook filters and smoothers of a whole run, in floats. Only their rounding errors are of interest.

The inputs are stacks of copies. Time is the first axis, and the copies' axis follows it.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.linalg import inv, pinv, slogdet, solve

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Quantities
from riccati_verify.conformance.parts.updates import Update, identity, symmetric, through_sigma_points
from riccati_verify.conformance.problem import Inputs

Law: TypeAlias = tuple[Array, Array]  # a mean, as a column, and a covariance
Root: TypeAlias = Callable[[Array], Array]
Smoother: TypeAlias = Callable[[Inputs, list[Law], list[Law]], Iterator[Law]]


def masked(inputs: Inputs) -> tuple[Array, Array, Array]:
    """H, R and y as columns, with each missing observation made one that says nothing."""
    H, R, y = inputs["H"], inputs["R"], inputs["y"][..., None]
    seen = ~np.isnan(y)
    return H * seen, np.where(seen & seen.mT, R, R * identity(R)), np.where(seen, y, 0)


def run(
    update: Update, smoother: Smoother | None, inputs: Inputs, inflation: Array | float = 1, root: Root | None = None
) -> Quantities:
    """With a `root`, the forecast goes through sigma points."""
    (H, R, y), m, P = masked(inputs), inputs["m"][..., None], inputs["P"]
    forecasts, analyses, gains = list[Law](), list[Law](), []
    for t in range(len(y)):
        if t:
            A = inputs["A"][t - 1]
            m, P = through_sigma_points(m, root(P), A)[:2] if root else (A @ m, A @ P @ A.mT)
            P = P + inputs["Q"][t - 1]
        forecasts.append((m, P := P * inflation**2))
        m, P, K = update(m, P, H[t], R[t], y[t])
        analyses.append((m, P))
        gains.append(K)
    answers = _named("forecast", forecasts) | _named("filtered", analyses) | {"gains": np.array(gains)}
    if smoother:
        answers |= _named("smoothed", list(smoother(inputs, forecasts, analyses))[::-1])
    S, innovations = H @ answers["forecast_covariances"] @ H.mT + R, y - H @ answers["forecast_means"][..., None]
    constants = np.where(np.isnan(inputs["y"]), -np.log(R.diagonal(axis1=-2, axis2=-1)), np.log(2 * np.pi))
    sign, log_determinants = slogdet(S)
    terms = (
        constants.sum(axis=-1) + log_determinants + np.log(sign) + (innovations.mT @ inv(S) @ innovations)[..., 0, 0]
    )
    return answers | {"log_likelihood": -terms.sum(axis=0) / 2}


def _named(stage: str, laws: list[Law]) -> Quantities:
    means, covariances = map(np.array, zip(*laws, strict=True))
    return {f"{stage}_means": means[..., 0], f"{stage}_covariances": covariances}


def rauch_tung_striebel(gain: Callable[[Array, Array], Array]) -> Smoother:
    """From the last time to the first. `gain(C, F)` is C F^-1."""

    def smoother(inputs: Inputs, forecasts: list[Law], analyses: list[Law]) -> Iterator[Law]:
        m_s, P_s = analyses[-1]
        yield m_s, P_s
        for A, (m, P), (m_f, P_f) in zip(inputs["A"][::-1], analyses[-2::-1], forecasts[:0:-1], strict=True):
            J = gain(P @ A.mT, P_f)
            m_s, P_s = m + J @ (m_s - m_f), P + J @ (P_s - P_f) @ J.mT
            yield m_s, P_s

    return smoother


BY_SOLVING = rauch_tung_striebel(lambda C, F: solve(F.mT, C.mT).mT)
BY_INVERSE = rauch_tung_striebel(lambda C, F: C @ inv(F))
BY_PSEUDO_INVERSE = rauch_tung_striebel(lambda C, F: C @ pinv(F))


def two_filters(inputs: Inputs, forecasts: list[Law], analyses: list[Law], inverting: bool = False) -> Iterator[Law]:
    """Each analysis is combined with the information (G, g) of the later data, from the last time to the first."""
    (H, R, y), (m, P) = masked(inputs), analyses[-1]
    G, g, I = 0 * P, 0 * m, identity(P)
    for t in reversed(range(len(y))):
        m, P = analyses[t]
        smoothed = inv(inv(P) + G) if inverting else symmetric(solve(I + P @ G, P))
        yield smoothed @ (inv(P) @ m + g) if inverting else m + smoothed @ (g - G @ m), smoothed
        if t:
            C, A = solve(R[t], H[t]).mT, inputs["A"][t - 1]
            G, g = G + C @ H[t], g + C @ y[t]
            damping = I + G @ inputs["Q"][t - 1]
            G, g = (inv(damping) @ M if inverting else solve(damping, M) for M in (G, g))
            G, g = symmetric(A.mT @ G @ A), A.mT @ g


def bryson_frazier(inputs: Inputs, forecasts: list[Law], analyses: list[Law]) -> Iterator[Law]:
    """The modified form, which corrects the analyses by the adjoint (r, N) and inverts no forecast."""
    (H, R, y), (m, P) = masked(inputs), analyses[-1]
    N, r = 0 * P, 0 * m
    for t in reversed(range(len(y))):
        (m, P), (m_f, P_f) = analyses[t], forecasts[t]
        yield m + P @ r, P - P @ N @ P
        if t:
            C, A = H[t].mT @ inv(H[t] @ P_f @ H[t].mT + R[t]), inputs["A"][t - 1]
            B = identity(P) - P_f @ C @ H[t]
            N, r = A.mT @ (C @ H[t] + B.mT @ N @ B) @ A, A.mT @ (C @ (y[t] - H[t] @ m_f) + B.mT @ r)
