"""Lemma 42: uniform local stability neighborhood."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from riccati_strategies import Draw, draw_admissible, draw_covariance, draw_system, family
from riccati_verify.arithmetic import Matrix, Scalar, maximum, minimum, norm, smallest_eigenvalue
from riccati_verify.claims.cases.named import SHEARED
from riccati_verify.evidence import AtMost, Correction, claim
from riccati_verify.theory.system import SplitSystem


@family
def centres(draw: Draw) -> dict[str, Any]:
    """An admissible P, and a covariance Q that gives the direction in which to leave it."""
    system = draw_system(draw, max_d=4)
    Q = draw_admissible(draw, system) if draw.sometimes(4) else draw_covariance(draw, system.d)
    return {"system": system, "P": draw_admissible(draw, system), "Q": Q}


@claim(
    "lem42.neighborhood",
    equations=(189, 190, 191),
    kind="bound",
    constant="ours",
    cases=centres(),
    stacked=True,
    correction=Correction(
        reading="the radius (189) in the original coordinates",
        on={
            "system": SHEARED,
            "P": [[3, 0], [0, 0]],
            "Q": [[3, Fraction(3, 10)], [Fraction(3, 10), Fraction(3, 100)]],
        },
        note="The radius (189) is the other explicit constant that norm equivalence changes. Lemma 42 is true as "
        "printed in adapted coordinates. In the original ones, a ball of that radius can hold a covariance with "
        "P_uu = 0, unless p_loc in (189) is divided by |W|². Theorem 51 uses the lemma, and only its constants "
        "change.",
        weight="remark",
        topic="Two explicit constants change outside adapted coordinates",
        figures=("p_loc, which the class requires", "least eigenvalue of P_uu inside the ball"),
    ),
)
def neighborhood(system: SplitSystem, P: Matrix, Q: Matrix) -> Iterator[AtMost]:
    """If P is in the class C(2 p, p̄/2), every covariance within min(p/|W|², p̄/2) / 2 of it is in C(p, p̄).
    Here P_uu = W P W'; in adapted coordinates |W| = 1."""

    def least_unstable(P: Matrix) -> Scalar:
        return smallest_eigenvalue(system.unstable_block(P))

    p, p_bar = least_unstable(P) / 2, 2 * norm(P)

    def towards_Q(p: Scalar) -> Matrix:
        radius = minimum([p, p_bar / 2]) / 2
        step: Matrix = radius / maximum([norm(Q - P), radius]) * (Q - P)
        return P + step

    moved = towards_Q(p / norm(system.T_inv[system.u, :]) ** 2)
    yield AtMost(
        p,
        least_unstable(moved),
        label="lower",
        unlike={"the radius (189) in the original coordinates": lambda: least_unstable(towards_Q(p))},
    )
    yield AtMost(norm(moved), p_bar, label="upper")
