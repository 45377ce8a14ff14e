"""Section 4.2: the forecast defect in (92)."""

from collections.abc import Iterator

from riccati_verify.arithmetic import Matrix, sqrt
from riccati_verify.claims.cases.blocks import HALF_SEEN, Defect
from riccati_verify.evidence import AtMost, Evidence, Slope, claim
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.localized import BlockModel


@claim(
    "eq92.defect",
    equations=(92,),
    kind="rate",
    constant="paper",
    pinned=[{"model": HALF_SEEN, "members": [[1, -1, 0], [1, 1, -2]] * 2}],
)
def defect_grows(model: BlockModel, members: Matrix) -> Iterator[Evidence]:
    """The defect in (92) is at most C ε with C = (2a + 1) p̄, where p̄ bounds the analysed blocks as in (178). The
    factor p̄ is needed: the defect grows in proportion to an unobserved variance."""
    variances = [16**k for k in range(2, 7)]
    defects = [Defect.of(model, Ensemble.of(sqrt(variance) * members)) for variance in variances]
    yield AtMost([d.zeta for d in defects], [(2 * d.a + 1) * d.p_bar * model.epsilon for d in defects])
    yield Slope(
        variances,
        [d.zeta for d in defects],
        1,
        along="unobserved variance",
        unlike={"a defect that does not depend on p̄": 0},
    )
