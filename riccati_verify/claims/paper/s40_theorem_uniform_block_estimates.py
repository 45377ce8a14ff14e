"""Theorem 40: uniform block-local Riccati estimates, with constants from the parameters of Assumption 8 alone."""

from collections.abc import Iterator
from typing import Any

from riccati_strategies import Draw, GivenSystem, family
from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    block,
    block_diagonal,
    eye,
    norm,
    number,
    smallest_eigenvalue,
    stack,
    zeros,
)
from riccati_verify.claims.cases.uniform import FAST_BLOCK, blocks_with_starts, in_adapted_coordinates, least_class
from riccati_verify.claims.cases.weak_coupling import scaled
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.constants.trajectories import Pair, Trajectory
from riccati_verify.theory.constants.uniform import BlockParameters, UniformClass
from riccati_verify.theory.factorization import shear
from riccati_verify.theory.riccati import iterate, propagators, trajectory
from riccati_verify.theory.system import SplitSystem


@claim(
    "thm40.classes",
    equations=(87, 180, 181),
    kind="bound",
    constant="ours",
    cases=blocks_with_starts(),
    pinned=[FAST_BLOCK, {**FAST_BLOCK, "P": [[2**10]]}, {**FAST_BLOCK, "system": GivenSystem.of(16, 1, 64)}],
    stacked=True,
)
def classes(system: SplitSystem, P: Matrix, t: int) -> Iterator[AtMost]:
    """Every flow from C(p, p̄) stays in one wider class, whose ends depend only on p, p̄ and the parameters of
    Assumption 8. Applied to (35) this is (180), and applied to the class of (180) it is (181)."""
    start = least_class(system, P)
    flow = in_adapted_coordinates(system, stack(trajectory(system, P, t)))
    lowest, largest = smallest_eigenvalue(flow[system.u, system.u]), norm(flow)
    yield AtMost(start.invariant.p, lowest, label="lower end", unlike={"no variance falls": AtMost(start.p, lowest)})
    yield AtMost(largest, start.invariant.p_bar, label="upper end", unlike={"no variance rises": start.p_bar})


@claim(
    "thm40.closed_loop",
    equations=(89, 182),
    kind="bound",
    constant="ours",
    cases=blocks_with_starts(),
    pinned=[FAST_BLOCK],
    stacked=True,
)
def closed_loop_products(system: SplitSystem, P: Matrix, s: int, t: int) -> Iterator[AtMost]:
    """A product of k closed-loop factors from any time s has norm at most C_B ρ_B^k, where C_B and ρ_B depend only on
    the class and on the parameters of Assumption 8, and not on the block or its dimension."""
    start = least_class(system, P)
    now, rho = start.invariant if s else start, start.blocks.rho
    products = list(norm(stack(propagators(system, iterate(system, P, s), t))))
    at_each_time = [now.product_bound(k) for k in range(t + 1)]
    wrong = {"γ_u² for γ_u": [bound * start.blocks.gamma_u**k for k, bound in enumerate(at_each_time)]}
    yield AtMost(products, at_each_time, label="at each time", unlike=wrong)
    geometric = [now.initial_loop_constant * rho**k for k in range(t + 1)]
    yield AtMost(at_each_time[1:], geometric[1:], ranked=False, label="that bound is geometric")
    powers = [rho**k for k in range(t + 1)]
    yield AtMost(products, [start.loop_constant * x for x in powers], label="(182)", unlike={"C_B = 1": powers})


@claim(
    "thm40.forgetting",
    equations=(90, 183, 184),
    kind="bound",
    constant="ours",
    cases=blocks_with_starts(),
    pinned=[FAST_BLOCK],
    stacked=True,
)
def forgetting(system: SplitSystem, P: Matrix, Q: Matrix, s: int, t: int) -> Iterator[AtMost]:
    """From any time s, t more steps shrink the distance between two flows by the factor C_B² ρ_B^(2t), with the same
    uniform C_B and ρ_B."""
    start, pair = least_class(system, P, Q), Pair.of(SteadyFilter(system), P, Q).after(s)
    before, after = norm(pair.D), norm(pair.difference(pair.clock.at(t)))
    factor, same = (start.invariant if s else start).product_bound(t), before == 0
    yield AtMost(after, factor**2 * before, trivial=same, label="at each time", unlike={"distances never grow": before})
    yield AtMost(after, (start.loop_constant * start.blocks.rho**t) ** 2 * before, trivial=same, label="(184)")


@family
def assorted_blocks(draw: Draw) -> dict[str, Any]:
    """The directions in which `one_pair` builds a block of any dimension, and a member of its class."""
    d = draw.dimension(2, 12)
    r_u = draw.size(1, d - 1)
    r_s, d_y = d - r_u, r_u + draw.size(0, 2)
    shapes = {
        "unstable": (r_u, r_u),
        "stable": (r_s, r_s),
        "sensors": (d_y, d),
        "tilt": (r_s, r_u),
        "basis": (r_s, r_u),
    }
    return {name: draw.integers(*shape) for name, shape in shapes.items()} | {"t": draw.horizon(1, 40)}


@claim("thm40.one_pair", equations=(89, 182), kind="bound", constant="ours", cases=assorted_blocks(), stacked=True)
def one_pair(unstable: Matrix, stable: Matrix, sensors: Matrix, tilt: Matrix, basis: Matrix, t: int) -> AtMost:
    """One pair of numbers C_B and ρ_B, fixed before any block is drawn, bounds the closed-loop products of blocks of
    all dimensions and shapes.

    They all meet Assumption 8 with a₊ = 5, h₊ = 5/4, r₋ = 1, κ_sp = 4, C_sp = 1, γ_s = γ_u = 1/3, L = 1 and
    c_o = 9/16, and start in C(1, 2).
    """
    third, quarter, d_y, (r_s, r_u) = number(1) / 3, number(1) / 4, sensors.shape[0], tilt.shape
    bounds = UniformClass(BlockParameters(5, number(25) / 16, 4, 1, third, third, 1, number(9) / 16), 1, number(2))

    def of_size(size: Scalar, M: Matrix) -> Matrix:
        return scaled(M, norm(M), size)

    A = block_diagonal([4 * eye(r_u) + of_size(1, unstable), of_size(third, stable)])
    H = block([[eye(d_y)[:, :r_u], zeros(d_y, r_s)]]) + of_size(quarter, sensors)
    T, T_inv = (shear(of_size(sign * 6 * quarter, basis)) for sign in (1, -1))
    graph = T @ shear(of_size(1, tilt))[:, :r_u]
    flow = Trajectory.of(SplitSystem(T @ A @ T_inv, H @ T_inv, eye(d_y), T, T_inv, r_u), graph @ graph.T)
    product, C, rho = norm(flow.at(flow.clock.at(t)).B), bounds.initial_loop_constant, bounds.blocks.rho
    return AtMost(product, C * rho**t, unlike={"ρ_B = 1/6": C / 6**t})
