"""Our constants for the localized theory are exact on steady scalar blocks.

A drawn run rarely comes near a bound that is built from many steps, so it would miss a wrong step. Here each
constant is held against the filter's own maps, at the covariance and the coupling that are worst for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Matrix, Scalar, entry, eye, matrix, minimum, ones, sqrt
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import STEP
from riccati_verify.evidence import AtMost, Equal, Evidence, claim
from riccati_verify.theory.blocks import kernel, loc_norm
from riccati_verify.theory.closed_forms.coupled import Deviation, coupling_defect
from riccati_verify.theory.closed_forms.localized_flow import localized_trajectory
from riccati_verify.theory.constants.localized_accuracy import LocalAccuracy, Thresholds
from riccati_verify.theory.constants.majorant import BlockNorm, Majorant, largest_start
from riccati_verify.theory.constants.reference import Centre
from riccati_verify.theory.constants.trajectories import Trajectory
from riccati_verify.theory.constants.tubes import Tube
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis, analysis_factor, closed_loop, innovation_covariance
from riccati_verify.theory.steady import steady_state
from riccati_verify.theory.system import SplitSystem

_SHARES = [1 / 2, 1, 1 / 4, 3 / 4, 1 / 16]


def draw_scalar_block(draw: Draw) -> dict[str, Any]:
    """The growth `a` > 1, the sensor `h` and the noise variance `R`."""
    a = draw.pick([3 / 2, 2, 9 / 8, 5 / 4, 3, 8])
    return {"a": a, "h": draw.pick(range(1, 25)) / 8, "R": draw.pick(range(1, 129)) / 8}


@family
def steady_scalars(draw: Draw) -> dict[str, Any]:
    """A scalar block, and the `fraction` of ε_0 and the `offset` of ϑ_emp at which the ensemble runs."""
    return {
        **draw_scalar_block(draw),
        "alpha": draw.pick([2, 4, 9 / 8]),
        "fraction": draw.pick(_SHARES),
        "offset": draw.pick(_SHARES),
        "t": draw.horizon(2, 5),
    }


TYPICAL = {"a": 3 / 2, "h": 2.0, "R": 3.0, "alpha": 2.0, "fraction": 3 / 4, "offset": 1 / 2, "t": 3}


def scalar_system(a: Scalar, h: Scalar, R: Scalar) -> SplitSystem:
    I = eye(1)
    return SplitSystem(a * I, h * I, R * I, I, I, 1)


@dataclass(frozen=True)
class WorstCase:
    """The filter's maps at a variance that is z too small, which is worse than one that is z too large."""

    system: SplitSystem
    alpha: Scalar

    @cached_property
    def thresholds(self) -> Thresholds:
        return Thresholds(reference_of([self.system]), BlockNorm("loc", self.alpha))

    def accuracy(self, fraction: Scalar, offset: Scalar) -> LocalAccuracy:
        corner = self.thresholds.corner
        return replace(corner, epsilon=fraction * corner.epsilon, z0=offset * corner.z0)

    @cached_property
    def centre(self) -> Centre:
        return Centre.at(self.system, steady_state(self.system))

    def short_by(self, z: Scalar) -> Deviation:
        return Deviation(self.centre, -z * eye(1))

    def gain_error(self, z: Scalar) -> Scalar:
        return -entry(self.short_by(z).gain)

    def analysis_factor(self, z: Scalar) -> Scalar:
        return entry(analysis_factor(self.system, self.short_by(z).P))

    def closed_loop(self, z: Scalar, e: Scalar = 0) -> Scalar:
        """Fully correlated blocks, with a coupling whose rows sum to e, move as one block with a + e for a."""
        return entry(closed_loop(replace(self.system, A=self.system.A + e * eye(1)), self.short_by(z).P))

    def innovation(self, z: Scalar) -> Scalar:
        """Here too large a variance is the worse."""
        return entry(innovation_covariance(self.system, self.short_by(-z).P))


@claim("thm45.sharp", equations=(179, 197, 209), kind="bound", constant="ours", cases=steady_scalars(), stacked=True)
def one_step(a: Scalar, h: Scalar, R: Scalar, alpha: Scalar, fraction: Scalar, offset: Scalar) -> Iterator[Equal]:
    """Each step of our bound on the localization bias is attained. Take two coupled scalar blocks, each a distance z
    below its steady variance. The changes in Ψ, K, I - K H and the closed loop equal our bounds on them, and the
    coupling defect of either filter has the two terms that we bound."""
    worst = WorstCase(scalar_system(a, h, R), alpha)
    r, loc = worst.thresholds.reference, worst.thresholds.loc
    exact, ensemble = Majorant.exact_filter(r, loc, fraction), Majorant.ensemble(r, loc, fraction)
    pair, z = BlockModel.of([worst.system] * 2, matrix([[0, 1], [1, 0]]), alpha, exact.e), offset * r.p * 7 / 8
    near = Deviation(Centre.at(pair, r.p * eye(2)), -z * eye(2))

    def size(M: Matrix) -> Scalar:
        return loc_norm(M, pair.states)

    yield Equal(size(near.analysis), exact.analysis_error(z), label="Ψ", unlike={"z for n(z)": r.f**2 * z})
    yield Equal(size(near.gain), exact.gain_error(z), label="K")
    yield Equal(size(analysis_factor(pair, near.P)), exact.analysis_factor(z), terms=1, label="I - K H")
    yield Equal(size(near.closed_loop(pair)), exact.closed_loop_error(z), label="B")
    yield Equal(worst.innovation(z), exact.innovation(z), label="S")
    decay = BlockNorm("decay", alpha)
    yield Equal(decay(kernel(alpha, 1) * pair.coupling, pair.states), decay.coupling, label="𝓔 in the decay norm")
    correlated = localized_trajectory(pair, (r.p - z) * ones(2, 2), 1)[1]
    Psi = analysis(pair, near.P)
    for name, majorant, defect in [
        ("exact", exact, size(coupling_defect(pair, Psi))),
        ("ensemble", ensemble, entry(correlated - pair.D @ Psi @ pair.D.T)),
    ]:
        attained, wrong = majorant.g0 - majorant.g1 * majorant.n(z), {"the forcing is constant": majorant.g0}
        yield Equal(defect, attained, terms=correlated, label=f"{name} forcing", unlike=wrong)


@claim(
    "lem46.sharp",
    equations=(204, 205, 207, 208, 210),
    kind="bound",
    constant="ours",
    cases=steady_scalars(),
    stacked=True,
)
def tube_constants(a: Scalar, h: Scalar, R: Scalar, alpha: Scalar) -> Iterator[Equal]:
    """Our constants for Lemmas 46 and 47 are attained on a steady scalar block. L_K, L_B, L_0 and L_1 are the slopes of
    K, B, Φ and B² at the lower edge of the tube, and the contraction θ* is that of T* steps from the lower edge of the
    inner tube."""
    worst = WorstCase(scalar_system(a, h, R), alpha)
    r = worst.thresholds.reference
    tube = Tube(r, worst.thresholds.loc)
    edge, B = Centre.at(worst.system, worst.short_by(tube.radius).P), worst.closed_loop(tube.radius)
    yield Equal(-entry(worst.short_by(tube.radius).FN), r.f * tube.n, label="n", unlike={"n = r": r.f * tube.radius})
    slopes = [entry(edge.F @ edge.weight), B * entry(edge.G), B**2, 2 * B**2 * entry(edge.G)]
    yield Equal([tube.L_K, tube.L_B, tube.L_0, tube.L_1], slopes, label="Lipschitz constants")
    inner = Trajectory.of(worst.system, worst.short_by(tube.inner_radius).P)
    yield Equal(tube.theta, worst.closed_loop(0) ** (2 * tube.T) * inner.nu / inner.steady.nu, label="θ*")
    yield Equal(2 * tube.inner_radius, largest_start(r), label="ϑ*")


@claim(
    "thm51.sharp",
    equations=(61, 219),
    kind="bound",
    constant="ours",
    cases=steady_scalars(),
    pinned=[TYPICAL],
    stacked=True,
)
def covariances(
    a: Scalar, h: Scalar, R: Scalar, alpha: Scalar, fraction: Scalar, offset: Scalar, t: int
) -> Iterator[Evidence]:
    """Our constants for (61) and (219) are exact for a steady scalar block under the worst coupling defect. The error
    levels are fixed points of that forced flow, C of (61) is the error there, and the constants of (219) are those of
    its linear recursion."""
    worst = WorstCase(scalar_system(a, h, R), alpha)
    thresholds, bounds = worst.thresholds, worst.accuracy(fraction, offset)
    corner, forgetting, A, b = thresholds.corner, thresholds.forgetting, worst.system.A, worst.closed_loop(0)
    for z in bounds.ensemble.roots:
        pulled = -entry(A @ worst.short_by(z).analysis @ A) + bounds.ensemble.forcing(z)
        yield Equal(pulled + bounds.z0 * (1 - b**2), z, label="level", unlike={"the start is forgotten": pulled})
    error = sum(z - entry(worst.short_by(z).analysis) for z in corner.distances())
    yield Equal(thresholds.covariance_bound(bounds.z0, bounds.epsilon), (offset + fraction) * error, label="(61)")

    majorant, growth = corner.ensemble, forgetting.growth
    rate = worst.closed_loop(0, majorant.e) * worst.closed_loop(majorant.level, majorant.e)
    C, persistent = (1 - b**2 * growth) / (1 - rate * growth), majorant.g0 / (1 - rate)
    bound = thresholds.forgetting.bound(bounds.z0, bounds.epsilon, t)
    yield Equal(list(bound), [C * bounds.z0 / growth**s + fraction * persistent for s in range(t + 1)], label="(219)")
    slack = (1 - rate) / (1 - b**2) / 2
    best = minimum([(1 - slack) / (rate - slack * b**2), 2])
    yield AtMost([growth - 1, best - 1], [STEP * (best - 1), STEP * (growth - 1)], ranked=False, label="1/ρ")


@claim(
    "thm14.sharp",
    equations=(62, 237, 239),
    kind="bound",
    constant="ours",
    cases=steady_scalars(),
    pinned=[TYPICAL],
    stacked=True,
)
def means(a: Scalar, h: Scalar, R: Scalar, alpha: Scalar, fraction: Scalar, offset: Scalar, t: int) -> Iterator[Equal]:
    """Our constants for (62) and (237) are exact for a steady scalar block with every factor at its worst. The bounds
    on the mean error then obey (101) and (102), C of (62) is their fixed point when standard deviations add, and (237)
    is the slope of K times the response of the flow to the worst coupling defect."""
    worst, N = WorstCase(scalar_system(a, h, R), alpha), 100
    thresholds, bounds = worst.thresholds, worst.accuracy(fraction, offset)
    p, (z, z_exact) = entry(worst.centre.P), bounds.distances()
    F, S, B = worst.analysis_factor(z), worst.innovation(z_exact), worst.closed_loop(z, bounds.ensemble.e)
    yield Equal(list(bounds.ensemble.products(t)), [B**n for n in range(t + 1)], label="u_n")

    forecast, analysed = bounds.mean_variances(N, t)
    errors = [worst.gain_error(y) + worst.gain_error(y_exact) for y, y_exact in zip(*bounds.distances(t), strict=True)]
    yield Equal(
        list(analysed), [F**2 * x + S * gamma**2 for x, gamma in zip(forecast, errors, strict=True)], label="Σᵃ"
    )
    uncoupled = {"the coupling does not move the mean": lambda: [p / N, *(a**2 * analysed[:-1])]}
    yield Equal(list(forecast), [p / N, *((a + bounds.ensemble.e) ** 2 * analysed[:-1])], label="Σ", unlike=uncoupled)

    slope = F * entry(Centre.at(worst.system, worst.short_by(z).P).weight)
    response = bounds.ensemble.forcing(z) / (1 - worst.closed_loop(z) ** 2)
    yield Equal(bounds.localization_gain_error, slope * response + worst.gain_error(z_exact), label="(237)")

    e, (z, z_exact) = thresholds.corner.ensemble.e, thresholds.corner.distances()
    drive = sqrt(worst.innovation(z_exact)) * (worst.gain_error(z) + worst.gain_error(z_exact)) * (offset + fraction)
    sigma = (sqrt(p / N) + (a + e) * drive) / (1 - worst.closed_loop(z, e))
    both = sigma + (worst.analysis_factor(z) * sigma + drive)
    yield Equal(thresholds.deviation_bound(bounds.z0, bounds.epsilon, N), both, label="(62)")
