"""Lemma 46: regularity in local and decay tubes."""

from collections.abc import Iterator

from riccati_verify.arithmetic import Matrix, Scalar, inv, maximum, norm, solve
from riccati_verify.claims.cases.blocks import coupled_pairs
from riccati_verify.claims.cases.tubes import Near, on_the_boundary, tube_points
from riccati_verify.claims.cases.weak_coupling import Starts
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.closed_forms.coupled import coupling_defect
from riccati_verify.theory.constants.majorant import Majorant
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis, closed_loop, gain, innovation_covariance, riccati


@claim(
    "lem46.bounds",
    equations=(203, 204, 205, 207, 208),
    kind="bound",
    constant="ours",
    cases=tube_points(),
    attained=[on_the_boundary(1, -1), on_the_boundary(1, 1)],
    stacked=True,
)
def regularity(
    model: BlockModel, starts: Starts, norm_name: str, direction: Matrix, other: Matrix, share: Scalar, t: int
) -> Iterator[AtMost]:
    """In a tube of explicit radius around the reference flow, in either norm, P, S^-1, K, B_D and the derivative of Φ_D
    are bounded, and the last three are Lipschitz, with constants that do not depend on J."""
    near, D, x, y = Near(model, starts, norm_name, t), model.uncoupled, model.states, model.sensors
    tube, r, size = near.tube, near.reference, near.tube.norm
    Z, Z_Q = near.offset(direction, share * tube.radius), near.offset(other, tube.radius * 31 / 32)
    P, Q, apart, X = near.centre + Z, near.centre + Z_Q, size(Z - Z_Q, x), near.offset(other, 1)
    K, B, B_Q = gain(D, P), closed_loop(D, P), closed_loop(D, Q)
    noise = maximum(norm(inv(block.R)) for block in model.blocks)
    # The last column is what the bound would be at the centre of the tube.
    for label, actual, bound, at_centre in [
        ("P", size(P, x), r.p + tube.radius, r.p),
        ("S^-1", size(inv(innovation_covariance(D, P)), y), noise + r.k**2 * tube.n, r.k**2 * tube.n),
        ("K", size(K, x, y), r.p * r.k + r.f * r.k * tube.n, r.p * r.k),
        ("B_D", size(B, x), 2 * r.b, r.b),
        ("L_K", size(K - gain(D, Q), x, y), tube.L_K * apart, tube.L_K * apart / 4),
        ("L_B", size(B - B_Q, x), tube.L_B * apart, tube.L_B * apart / 4),
        ("L_0", size(B @ X @ B.T, x), tube.L_0, tube.L_0 / 4),
        ("L_1", size(B @ X @ B.T - B_Q @ X @ B_Q.T, x), tube.L_1 * apart, tube.L_1 * apart / 8),
    ]:
        yield AtMost(
            actual, bound, terms=bound, label=label, unlike={f"{label} with no factor for the tube": at_centre}
        )


@claim("lem46.defect", equations=(209,), cases=coupled_pairs(min_J=2, max_t=0))
def defect(model: BlockModel, P: Matrix) -> Equal:
    """Φ(P) - Φ_D(P) = E Ψ(P) D' + D Ψ(P) E' + E Ψ(P) E'."""
    Psi, D, E = analysis(model, P), model.D, model.E
    return Equal(
        riccati(model, P) - riccati(model.uncoupled, P),
        coupling_defect(model, Psi),
        terms=P,
        unlike={"E Ψ E' dropped": lambda: E @ Psi @ D.T + D @ Psi @ E.T},
    )


@claim(
    "lem46.consistency",
    equations=(28, 209),
    kind="bound",
    constant="ours",
    cases=tube_points(),
    pinned=[on_the_boundary(9, 1)],
    stacked=True,
)
def consistency(
    model: BlockModel, starts: Starts, fraction: Scalar, norm_name: str, direction: Matrix, share: Scalar, t: int
) -> AtMost:
    """In the tube, |Φ(P) - Φ_D(P)| ≤ c_E ε in either norm, for every ε ≤ 1."""
    near, coupled = Near(model, starts, norm_name, t), model.with_epsilon(fraction)
    P = near.centre + near.offset(direction, share * near.tube.radius)
    P_next = riccati(coupled, P)
    return AtMost(
        near.size(P_next - riccati(model.uncoupled, P)),
        near.tube.c_E(fraction) * fraction,
        terms=P_next,
        unlike={"its value at the centre": lambda: Majorant.exact_filter(near.reference, near.tube.norm, fraction).g0},
    )


@claim("lem46.derivative", equations=(206,), cases=coupled_pairs(max_t=0))
def derivative(model: BlockModel, P: Matrix, Q: Matrix) -> Equal:
    """Φ_D(P + Z) - Φ_D(P) is B_D Z B_D' less the quadratic remainder B_D Z G (I + Z G)^-1 Z B_D', where
    G = H' S^-1 H at P. So the derivative of Φ_D is Z ↦ B_D Z B_D', also where P is not block diagonal."""
    D, Z = model.uncoupled, Q - P
    B, G = closed_loop(D, P), D.H.T @ solve(innovation_covariance(D, P), D.H)
    remainder = B @ Z @ G @ solve(D.identity + Z @ G, Z) @ B.T
    return Equal(
        riccati(D, Q) - riccati(D, P) + remainder,
        B @ Z @ B.T,
        terms=(P, Q),
        unlike={
            "transpose dropped": lambda: B @ Z @ B,
            "B for B_D": lambda: closed_loop(model, P) @ Z @ closed_loop(model, P).T,
        },
    )
