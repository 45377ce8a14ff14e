"""Remark 39: role of the local transforms."""

from collections.abc import Iterator

from riccati_verify.arithmetic import Matrix, Scalar, entry, number, rank
from riccati_verify.claims.cases.blocks import TWINS, analysis_steps
from riccati_verify.claims.cases.chains import GROWTHS, INVERSE_COUPLINGS
from riccati_verify.evidence import HIGH_PRECISION, AtMost, Correction, Equal, Slope, claim
from riccati_verify.theory.blocks import bdiag
from riccati_verify.theory.closed_forms.two_blocks import TwoBlocks
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.localized import BlockModel, blockwise, left_transform, localized_analysis


@claim(
    "rem39.cross",
    equations=(51, 55),
    cases=analysis_steps(min_J=2, max_J=3, max_N=4),
    arithmetics=HIGH_PRECISION,
    correction=Correction(
        reading="the transforms create cross-covariance",
        on={"model": TWINS, "members": [[1, -1, 0, 0], [0, 0, 2, -2]], "y": [[0], [0]]},
        note="Remark 39 says that stacking the locally transformed anomalies “creates cross-block empirical "
        "covariances”. “Keeps” would be more exact: the transforms map P_jk to M_j P_jk M_k', and so leave a "
        "zero one at zero. It is sampling and the coupled forecast that create them. No theorem depends on the "
        "word.",
        weight="wording",
        topic="The local transforms keep cross-covariances, and create none",
        figures=(
            "least rank of a cross-covariance that was created",
            "rank of the cross-covariance after the analysis",
        ),
    ),
)
def cross_covariances(model: BlockModel, members: Matrix, y: Matrix) -> Equal:
    """The localized analysis maps the block P_jk to M_j P_jk M_k', with M_j = (I + P_j H_j' R_j^-1 H_j)^(-1/2)."""
    forecast = Ensemble.of(members)
    before, after = forecast.covariance, localized_analysis(model, forecast, y).covariance
    M = blockwise(left_transform, model, before)

    def correlated() -> AtMost:
        return AtMost(1, rank(after - bdiag(after, model.states)))

    return Equal(
        after,
        M @ before @ M.T,
        terms=before,
        unlike={
            "the transforms create cross-covariance": correlated,
            "the transforms leave it unchanged": lambda: before + bdiag(after - before, model.states),
        },
    )


@claim("rem39.not_small", equations=(177,), kind="rate", pinned=GROWTHS)
def cross_covariance(a: Scalar) -> Iterator[Slope]:
    """The ensemble's cross-covariances are not small. On two blocks with coupling e, even an infinite ensemble has
    one of order 1 at t = 20/e, where the Kalman filter's is of order e."""
    couplings, p = [number(1) / n for n in INVERSE_COUPLINGS], a**2 - 1
    ensemble = [entry(TwoBlocks(a, e).localized(p, 0, int(20 / e)), 0, 1) for e in couplings]
    exact = [entry(TwoBlocks(a, e).exact(p, int(20 / e)), 0, 1) for e in couplings]
    yield Slope(couplings, ensemble, 0, along="e", label="ensemble", unlike={"of order ε + N^(-1/2)": 1})
    yield Slope(couplings, exact, 1, label="Kalman filter")
