"""Section 4.1: the Lyapunov form and the monotonicity of the Riccati map."""

from collections.abc import Iterator

from riccati_strategies import trajectories
from riccati_verify.arithmetic import Matrix, Scalar, number
from riccati_verify.claims.cases.classes import HIDDEN, members, untilted_member
from riccati_verify.evidence import RATIONAL, Equal, Loewner, claim
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.spans import converted, in_float64
from riccati_verify.theory.riccati import closed_loop, gain, iterate, riccati
from riccati_verify.theory.system import SplitSystem, System


@claim("riccati.monotone", kind="bound", constant="ours", cases=members(max_t=4), pinned=[HIDDEN], arithmetics=RATIONAL)
def sandwich(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, t: int) -> Iterator[Loewner]:
    """For P in C(p, p̄), Φ^t(P₋) ⪯ Φ^t(P) ⪯ Φ^t(p̄ I), where P₋ = diag(a I, -e I) is indefinite."""
    bounds = CovarianceClass.of(system, p, p_bar)
    with in_float64():
        e = converted(bounds).depth  # irrational; any number near it would do
    for s in (0, t):
        low, middle, high = (iterate(system, start, s) for start in (bounds.bottom(number(e)), P, bounds.top.P))
        wrong = Loewner(iterate(system, untilted_member(system, p), s), middle)
        yield Loewner(low, middle, label="below", unlike={"P₋ = diag(p I, 0)": wrong})
        yield Loewner(middle, high, label="above")


@claim("riccati.lyapunov", equations=(10, 63), cases=trajectories())
def lyapunov_form(system: System, P: Matrix) -> Equal:
    """Φ(P) = B(P) P B(P)' + A K(P) R K(P)' A'."""
    B, AK = closed_loop(system, P), system.A @ gain(system, P)
    return Equal(riccati(system, P), B @ P @ B.T + AK @ system.R @ AK.T, unlike={"noise term dropped": B @ P @ B.T})
