"""Remark 29: purely unstable dynamics."""

from collections.abc import Iterator
from dataclasses import replace

from riccati_strategies import trajectories
from riccati_verify.arithmetic import Matrix, inv, solve, zeros
from riccati_verify.claims.paper.s23a_appendix_a_coordinates import (
    bottom_row,
    factorization,
    transformed_loop,
    transformed_power,
)
from riccati_verify.claims.paper.s26_lemma_block_inverse import lower_left, lower_right, upper_left, upper_right
from riccati_verify.claims.paper.s27_lemma_cross_information import information_blocks
from riccati_verify.claims.paper.s28_lemma_effective_information import variational_formula
from riccati_verify.claims.paper.s30_lemma_unstable_covariance import unstable_block
from riccati_verify.evidence import Equal, Evidence, claim
from riccati_verify.theory.factorization import Factorization
from riccati_verify.theory.riccati import gramian, propagator
from riccati_verify.theory.system import SplitSystem

IDENTITIES = (
    *(factorization, transformed_power, transformed_loop, bottom_row),
    *(upper_left, upper_right, lower_left, lower_right),
    *(information_blocks, variational_formula, unstable_block),
)


@claim("rem29.no-stable-part", cases=trajectories(admissible=True, skewed=False, max_stable=0, max_d=4, max_t=4))
def no_stable_part(system: SplitSystem, P: Matrix, t: int) -> Iterator[Evidence]:
    """When S = {0}, every identity of Appendix A.2 holds with the stable blocks omitted.

    Then Q_t = O_t, and B_t(P) = A^t (P^-1 + O_t)^-1 P^-1.
    """
    inputs = {"system": system, "P": P, "t": t, "step": zeros(0, system.d)}
    for other in IDENTITIES:
        result = other.check(**{name: inputs[name] for name in other.parameters})
        for piece in [result] if isinstance(result, Evidence) else result:
            # Their false variants go wrong in the stable blocks, and so are true here.
            yield replace(piece, label=f"{other.id} {piece.label}", unlike={})
    O, power = gramian(system, t), system.A**t
    yield Equal(Factorization(system, P).at(t).Q, O, label="Q_t")
    yield Equal(
        propagator(system, P, t),
        power @ solve(inv(P) + O, inv(P)),
        label="B_t(P)",
        unlike={"P^-1 omitted with the stable terms": lambda: power @ inv(inv(P) + O)},
    )
