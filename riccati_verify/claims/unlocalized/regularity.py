"""Lemma 35 and (80): the analysis and the gain are Lipschitz on bounded sets of covariances."""

from collections.abc import Iterator
from typing import Any

from riccati_strategies import Draw, family, trajectory_pairs
from riccati_strategies import System as Given
from riccati_strategies.dyadic import times
from riccati_verify.arithmetic import Matrix, Scalar, entry, eye, maximum, minimum, norm, number, sqrt
from riccati_verify.evidence import AtMost, Equal, Evidence, claim
from riccati_verify.theory.constants.lipschitz import (
    analysis_lipschitz,
    gain_lipschitz,
    printed_analysis_lipschitz,
    printed_gain_lipschitz,
    resolvent_bound,
)
from riccati_verify.theory.riccati import analysis, gain, innovation_covariance
from riccati_verify.theory.system import System

# A large unobserved variance, correlated with a small observed one: both maps stretch the difference.
STEEP = {
    "system": Given.of([[2, 0], [0, 1 / 2]], [[1, 0]]),
    "P": [[1 / 16, 25], [25, 10**4]],
    "Q": [[1 / 16 + 2**-10, 25], [25, 10**4]],
}
# As p̄ falls to 0, every constant here is attained.
FAINT = {"system": Given.of(2, 1), "P": [[0]], "Q": [[2**-12]]}


@family
def scaled_pairs(draw: Draw) -> dict[str, Any]:
    """Covariances of any rank, 0 included. The constants are tight for small ones."""
    case, scale = trajectory_pairs().builder(draw), draw.pick([1, 2.0**-6, 2.0**-12, 16])
    return {"system": case["system"], "P": times(scale, case["P"]), "Q": times(scale, case["Q"])}


def _sizes(P: Matrix, Q: Matrix) -> tuple[Scalar, Scalar]:
    """The least p̄ that holds both, and their distance."""
    return maximum([norm(P), norm(Q)]), norm(P - Q)


@claim(
    "lem35.analysis-lipschitz",
    equations=(166, 168),
    kind="bound",
    constant="paper",
    cases=scaled_pairs(),
    pinned=[STEEP, FAINT],
    stacked=True,
)
def analysis_is_lipschitz(system: System, P: Matrix, Q: Matrix) -> AtMost:
    """If |P|, |Q| ≤ p̄, then |Ψ(P) - Ψ(Q)| ≤ (1 + p̄ |H|² / λ_min(R))² |P - Q|."""
    p_bar, distance = _sizes(P, Q)
    actual, C = norm(analysis(system, P) - analysis(system, Q)), printed_analysis_lipschitz(system, p_bar)
    return AtMost(actual, C * distance, terms=(P, Q), trivial=distance == 0, unlike={"C_Ψ = 1": distance})


@claim(
    "lem35.gain-lipschitz",
    equations=(167, 168),
    kind="bound",
    constant="paper",
    cases=scaled_pairs(),
    pinned=[STEEP, FAINT],
    stacked=True,
)
def gain_is_lipschitz(system: System, P: Matrix, Q: Matrix) -> AtMost:
    """If |P|, |Q| ≤ p̄, then |K(P) - K(Q)| ≤ (|H| / λ_min(R) + p̄ |H|³ / λ_min(R)²) |P - Q|."""
    (p_bar, distance), K_P, K_Q = _sizes(P, Q), gain(system, P), gain(system, Q)
    return AtMost(
        norm(K_P - K_Q),
        printed_gain_lipschitz(system, p_bar) * distance,
        terms=(K_P, K_Q),
        trivial=distance == 0,
        unlike={"the first term of C_K alone": lambda: printed_gain_lipschitz(system, 0) * distance},
    )


@claim(
    "thm19.regularity",
    equations=(80, 166, 167),
    kind="bound",
    constant="ours",
    cases=scaled_pairs(),
    pinned=[STEEP, FAINT],
    stacked=True,
)
def regularity(system: System, P: Matrix, Q: Matrix) -> Iterator[AtMost]:
    """If |P|, |Q| ≤ M, then Ψ and K have the Lipschitz constants l² and l √(|G| / λ_min(R)), which improve on (168).

    Here G = H' R^-1 H and l = 1 + g(M |G|), with the g of Lemma 28. Neither P nor Q need be definite.
    """
    M, distance = _sizes(P, Q)
    for name, f, ours, printed in (
        ("Ψ", analysis, analysis_lipschitz, printed_analysis_lipschitz),
        ("K", gain, gain_lipschitz, printed_gain_lipschitz),
    ):
        f_P, f_Q, C = f(system, P), f(system, Q), ours(system, M)
        wrong = {"C does not depend on M": ours(system, 0 * M) * distance}
        yield AtMost(
            norm(f_P - f_Q), C * distance, terms=(P, Q, f_P, f_Q), trivial=distance == 0, label=name, unlike=wrong
        )
        yield AtMost(C, printed(system, M), trivial=M == 0, ranked=False, label=f"{name} against (168)")


@family
def scalar_sensors(draw: Draw) -> dict[str, Any]:
    return {name: draw.pick(range(1, 65)) / 16 for name in ("h", "r", "p_bar")}


@claim("lem35.sharp", equations=(126, 168), kind="bound", constant="ours", cases=scalar_sensors(), stacked=True)
def sharp_constants(h: Scalar, r: Scalar, p_bar: Scalar) -> Iterator[Evidence]:
    """For a scalar sensor, (168) is the slope of Ψ or K at 0, times S(p̄)/R for each factor I - K H. Our g(a) is the
    largest value of √a σ / (1 + σ²) over σ² ≤ a."""
    I = eye(1)
    system, a = System(I, h * I, r * I), p_bar * h**2 / r
    growth = entry(innovation_covariance(system, p_bar * I)) / r
    yield Equal(printed_analysis_lipschitz(system, p_bar), growth**2, label="C_Ψ", unlike={"one factor": growth})
    yield Equal(printed_gain_lipschitz(system, p_bar), growth * h / r, label="C_K")
    sigmas = [minimum([sqrt(a), number(k) / 4]) for k in range(1, 9)]
    yield Equal(resolvent_bound(a), 1 + maximum(sqrt(a) * sigma / (1 + sigma**2) for sigma in sigmas), label="g")
