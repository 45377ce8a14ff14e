"""Lemma 24: stable and backward-stable powers."""

from collections.abc import Iterator
from itertools import accumulate, repeat
from typing import Any

import numpy as np

from riccati_strategies import Draw, draw_system, family
from riccati_verify.arithmetic import Scalar, inv, norm, to_float64
from riccati_verify.claims.cases.agreement import agree
from riccati_verify.claims.cases.named import TRANSIENT
from riccati_verify.evidence import AtMost, Evidence, claim
from riccati_verify.theory.constants.settling import SteadyFilter, spectral_radius
from riccati_verify.theory.constants.spans import converted
from riccati_verify.theory.system import SplitSystem


@family
def rates(draw: Draw) -> dict[str, Any]:
    """`share` places the rate between the spectral radius and 1."""
    system = draw_system(draw, max_d=5, skewed=False, min_gap=1 / 32)
    return {"system": system, "share": draw.pick([1 / 2, 1 / 4, 3 / 4, 1]), "t": draw.horizon(1, 12)}


@claim(
    "lem24.powers",
    equations=(111,),
    kind="bound",
    constant="ours",
    cases=rates(),
    pinned=[{"system": TRANSIENT, "share": 1 / 2, "t": 8}],
)
def powers(system: SplitSystem, share: Scalar, t: int) -> Iterator[Evidence]:
    """For X = A_s or A_u^-1 and any γ above its spectral radius, |X^t| ≤ C γ^t for all t, and our C is the least."""
    steady = SteadyFilter(system)
    parts = {"A_u^-1": (inv(system.unstable.A), SteadyFilter.backward_power)}
    parts |= {"A_s": (system.stable.A, SteadyFilter.stable_power)} if system.r_s else {}
    for name, (X, power) in parts.items():
        radius = spectral_radius(X)
        gamma = converted(radius + share * (1 - radius))
        C, size = steady.power_constant(power, gamma), norm(X**t)
        first, second = _highest_times(to_float64(X) / float(gamma), int(12 / float(gamma - radius)))
        yield agree(norm(X**first), C * gamma**first, label=f"{name}, the peak of a long run")
        yield AtMost(norm(X**second), C * gamma**second, terms=1, label=f"{name}, its runner-up")
        wrong = {"C = 1": gamma**t, "γ is the spectral radius": C * radius**t}
        yield AtMost(size, C * gamma**t, terms=gamma**t, trivial=t == first, label=f"{name} at t", unlike=wrong)


def _highest_times(X: Any, steps: int) -> list[int]:
    run = np.array(list(accumulate(repeat(X, steps), np.matmul, initial=np.eye(len(X)))))
    return [int(t) for t in np.argsort(-np.linalg.norm(run, 2, axis=(1, 2)))[:2]]
