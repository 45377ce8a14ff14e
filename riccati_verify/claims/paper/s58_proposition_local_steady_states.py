"""Proposition 58: uniform local algebraic Riccati solutions."""

from collections.abc import Iterator
from itertools import islice, product

from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    block_diagonal,
    characteristic_polynomial,
    maximum,
    norm,
    rank,
    smallest_eigenvalue,
)
from riccati_verify.claims.cases.blocks import coupled_pairs
from riccati_verify.claims.cases.classes import HIDDEN, member, members, require_prompt_forgetting
from riccati_verify.claims.cases.named import DOUBLING
from riccati_verify.claims.cases.uniform import FAST_BLOCK, blocks_with_starts, in_adapted_coordinates, least_class
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.closed_forms.coupled import uncoupled_steady_state
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.trajectories import Trajectory
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import closed_loop, iterate, riccati
from riccati_verify.theory.steady import steady_state
from riccati_verify.theory.system import SplitSystem


@claim(
    "prop58.fixed_point",
    equations=(240,),
    kind="bound",
    constant="ours",
    cases=members(max_t=6),
    pinned=[HIDDEN],
    attained=[member(DOUBLING, 1, 1, [[1]], t=3)],
    stacked=True,
)
def convergence(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, t: int) -> Iterator[AtMost]:
    """In each block, the flow from every P in C(p, p̄) converges to the steady covariance: |Φ^t(P) - P_∞| ≤ C_fp
    ρ^(2t), where C_fp depends on the block and the class alone. A sharper bound is |B_∞^t| |P - P_∞| times that of
    Theorem 19 on t closed-loop factors."""
    bounds, limit = CovarianceClass.of(system, p, p_bar), steady_state(system)
    steady, P_t, start = bounds.steady, iterate(system, P, t), norm(P - limit)
    bound = bounds.sandwich.bound_between(bounds.clock.at(t)) * norm(closed_loop(system, limit) ** t) * start
    stable = system.identity[:, system.s]
    yield AtMost(
        norm(P_t - limit),
        bound,
        terms=(P_t, limit),
        trivial=start == 0,
        label="b_t",
        unlike={"the limit has full rank": lambda: AtMost(norm(P_t - limit - p * stable @ stable.T), bound)},
    )
    require_prompt_forgetting(system)
    C_fp = bounds.initial_loop_constant * steady.loop_constant * maximum([p_bar, norm(limit)])
    for k in (t, 8 * t):
        yield AtMost(
            Trajectory(steady, P).at(bounds.clock.at(k)).distance,
            C_fp * steady.rate ** (2 * k),
            terms=limit * (start == 0),
            trivial=start == 0,
            label="C_fp",
            unlike={"the cube of the spectral radius of B_∞": C_fp * steady.exact_rate ** (3 * k)},
        )


@claim("prop58.stable", cases=coupled_pairs(max_J=3, max_block=3, max_t=0))
def closed_loop_spectrum(model: BlockModel) -> Equal:
    """The eigenvalues of the steady closed loop B_∞^0 are the stable eigenvalues of the blocks A_j and the
    reciprocals of the unstable ones. So it is stable, at the rate of the slowest block."""
    B = closed_loop(model.uncoupled, uncoupled_steady_state(model))

    def with_power(n: int) -> list[object]:
        return characteristic_polynomial(block_diagonal(M for b in model.blocks for M in (b.unstable.A**n, b.stable.A)))

    return Equal(
        characteristic_polynomial(B), with_power(-1), terms=1, unlike={"squared reciprocals": lambda: with_power(-2)}
    )


@claim("prop58.unique", kind="necessity", cases=coupled_pairs(max_J=3, max_t=0))
def other_fixed_points(model: BlockModel) -> Iterator[Equal]:
    """The fixed point is unique within the covariance class only. Setting any blocks of P_∞^0 to zero gives 2^J
    fixed points of Φ_D, and P_∞^0 alone among them is positive definite on every unstable subspace."""
    steady = [steady_state(system) for system in model.blocks]
    for kept in islice(product([1, 0], repeat=model.J), 8):  # all of them up to J = 3
        blocks = [keep * P_j for keep, P_j in zip(kept, steady, strict=True)]
        P = block_diagonal(blocks)
        yield Equal(P, riccati(model.uncoupled, P), unlike={"unique among all covariances": block_diagonal(steady)})
    ranks = [rank(system.unstable_block(P_j)) for system, P_j in zip(model.blocks, steady, strict=True)]
    yield Equal(ranks, [system.r_u for system in model.blocks], label="in the class")


@claim(
    "prop58.uniform",
    equations=(180, 240),
    kind="bound",
    constant="ours",
    cases=blocks_with_starts(),
    pinned=[FAST_BLOCK],
    stacked=True,
    gap="The proof of Proposition 58 does not show that the fixed point lies in the common class; one line closes the "
    "gap. It finds the limit in the wider class (181), but the reference flow has the same limit and stays in the "
    "closed class (180). Section 3.1.2 also cites the proposition for uniqueness among all stabilizing fixed "
    "points, which is classical but more than it proves.",
)
def uniform_convergence(system: SplitSystem, P: Matrix, t: int) -> Iterator[AtMost]:
    """The steady covariance lies in the class (180) of the reference flows, and (240) holds with constants that
    depend only on the parameters of Assumption 8: C_fp is C_B² times the upper end of that class, and ρ_fp = ρ_B²."""
    start, flow = least_class(system, P), Trajectory.of(system, P)
    common, limit = start.invariant, in_adapted_coordinates(system, flow.steady.P)
    lowest = smallest_eigenvalue(limit[system.u, system.u])
    yield AtMost(common.p, lowest, label="(180), lower end")
    yield AtMost(
        norm(limit), common.p_bar, label="(180), upper end", unlike={"it lies in the initial class": start.p_bar}
    )
    distance = Trajectory.of(system.adapted, in_adapted_coordinates(system, P)).at(flow.clock.at(t)).distance
    bound = (start.loop_constant * start.blocks.rho**t) ** 2 * common.p_bar
    yield AtMost(distance, bound, trivial=distance == 0, label="(240)")
