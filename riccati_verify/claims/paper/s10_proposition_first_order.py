"""Proposition 10: first-order covariance response."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from riccati_strategies import weak_couplings
from riccati_verify.arithmetic import Matrix, Scalar, number, stack
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import MIXED_CHAIN, UNEVEN_PAIR, Certified, chain
from riccati_verify.evidence import AtMost, Equal, Slope, claim
from riccati_verify.theory.blocks import bdiag, decay_norm
from riccati_verify.theory.closed_forms.coupled import (
    first_order_forcing,
    first_order_response,
    steady_deviation,
    uncoupled_steady_state,
)
from riccati_verify.theory.constants.majorant import BlockNorm, Majorant
from riccati_verify.theory.constants.reference import Centre
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import closed_loop, riccati


@claim("prop10.lyapunov", equations=(45, 46), cases=weak_couplings(max_J=3, min_gap=2**-7))
def lyapunov_equation(model: BlockModel) -> Iterator[Equal]:
    """The solution P^(1) of P^(1) - B P^(1) B' = 𝓔 Ψ(P) D' + D Ψ(P) 𝓔', at the uncoupled steady state P, cancels
    the derivative in ε of the Riccati residual. Its diagonal blocks are zero."""
    P = uncoupled_steady_state(model)
    P1, B, D = first_order_response(model, Centre.at(model, P)), closed_loop(model.uncoupled, P), model.D
    # Φ is quadratic in ε, so a central difference is its derivative exactly.
    derivative = (riccati(model.with_epsilon(1), P) - riccati(model.with_epsilon(-1), P)) / 2
    yield Equal(
        P1 - B @ P1 @ B.T,
        derivative,
        terms=P,
        unlike={"P in place of Ψ(P)": lambda: model.coupling @ P @ D.T + D @ P @ model.coupling.T},
    )
    yield Equal(bdiag(P1, model.states), 0 * P, label="diagonal blocks", terms=P1)


@claim(
    "prop10.series",
    equations=(47,),
    kind="bound",
    constant="ours",
    cases=weak_couplings(max_t=6),
    pinned=[chain(3, t=3)],
    stacked=True,
)
def series(model: BlockModel, t: int) -> AtMost:
    """The series (47) converges to P^(1) in the decay norm, uniformly in J. What is left after n terms is at most our
    bound on G^(1) times the sum, over l ≥ n, of the squared bounds on l closed-loop factors."""
    r, norm = reference_of(model.blocks), BlockNorm("decay", model.alpha)
    centre, first_order = Centre.at(model, r.P0), Majorant.exact_filter(r, norm, 1).first_order
    B, G, P1 = model.D @ centre.F, first_order_forcing(model, centre), first_order_response(model, centre)
    partial_sums = stack(accumulate(range(t), lambda S, _: G + B @ S @ B.T, initial=0 * G))
    squares = r.betas(t) ** 2
    bound = first_order * (r.Lambda - np.cumsum(squares, axis=0) + squares)
    return AtMost(
        norm(P1 - partial_sums, model.states),
        bound,
        terms=bound[0],
        unlike={"series from l = 1": lambda: AtMost(norm(P1 - B @ partial_sums @ B.T, model.states), bound)},
    )


@claim(
    "prop10.remainder",
    equations=(41, 44),
    kind="bound",
    constant="ours",
    cases=weak_couplings(),
    pinned=[chain(3)],
    stacked=True,
)
def remainder(model: BlockModel, fraction: Scalar) -> AtMost:
    """In the decay norm, P∞ - P⁰∞ - ε P^(1) is O(ε²), with an explicit bound that does not depend on J. As P^(1) has no
    diagonal blocks, the same bound holds for the diagonal blocks of P∞ - P⁰∞."""
    case = Certified.of(model, (), fraction, "decay")
    steady, z, epsilon = case.steady, case.majorant.level, case.model.epsilon
    P1, bound = first_order_response(model, steady.centre), z - case.reference.Lambda * case.majorant.first_order

    def error(response: Matrix) -> Scalar:
        return case.size(steady.Z - epsilon * response)

    return AtMost(
        error(P1),
        bound,
        terms=z,
        unlike={
            "half of G^(1)": lambda: AtMost(error(P1 / 2), bound),
            "no Lyapunov solve": lambda: AtMost(error(first_order_forcing(model, steady.centre)), bound),
        },
    )


@claim("prop10.remainder_rate", equations=(44,), kind="rate", pinned=[UNEVEN_PAIR, MIXED_CHAIN])
def remainder_order(model: BlockModel) -> Slope:
    """The remainder P∞ - P⁰∞ - ε P^(1) is of order ε² in the decay norm, and no smaller."""
    P0, epsilons = uncoupled_steady_state(model), [number(4) ** -k for k in range(3, 7)]
    P1 = first_order_response(model, Centre.at(model, P0))
    errors = [steady_deviation(model.with_epsilon(epsilon), P0).Z - epsilon * P1 for epsilon in epsilons]
    sizes = [decay_norm(error, model.alpha, model.states) for error in errors]
    return Slope(epsilons, sizes, 2, along="ε", unlike={"order ε": 1, "order ε³": 3})
