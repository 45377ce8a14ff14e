"""The plots of a diagnosis, each with its caption."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup

from riccati_verify.diagnosis.records import Diagnosis, Localization, Sizing
from riccati_verify.report.plots import ACCENT, ALARM, INK, MUTED, figure
from riccati_verify.theory.blocks import kernel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FARTHEST = 3


def for_section(key: str, record: Diagnosis) -> Iterator[tuple[Markup, str]]:
    tolerance, found = record.settings.tolerance, record.localization
    if key == "rates":
        yield (
            spectrum(record),
            f"The eigenvalues of one step. Any beyond modulus {_FARTHEST} are drawn at that distance.",
        )
    if key == "ensemble" and (sizing := record.ensemble):
        yield (
            against_time(sizing, tolerance),
            f"The whole covariance error of a few ensembles of {sizing.history.members:,} members.",
        )
        yield against_size({"simulated": sizing}, tolerance), "Its worst value over time, at the chosen probability."
    if key == "localization" and found:
        if found.epsilon:
            yield block_decay(found), "The largest block at each distance from the diagonal."
        if found.with_localization and found.without_localization:
            curves = {"localized": found.with_localization, "not localized": found.without_localization}
            yield against_size(curves, tolerance), "The worst error (61) in any diagonal block over time."


def spectrum(record: Diagnosis) -> Markup:
    z = np.array(record.spectrum) @ [1, 1j]
    order = np.argsort(-abs(z))
    z = z[order] / np.maximum(abs(z[order]) / _FARTHEST, 1)
    groups = np.split(z, np.cumsum([record.r_u, record.modes_near_circle]))

    def draw(axes: "Axes") -> None:
        circle = np.exp(1j * np.linspace(0, 2 * np.pi, 200))
        axes.plot(circle.real, circle.imag, color=MUTED, linewidth=0.8)
        styles = ("unstable", "o", ALARM), ("neutral", "x", INK), ("stable", ".", ACCENT)
        for group, (label, marker, colour) in zip(groups, styles, strict=True):
            if len(group):
                points = np.unique(group.round(3))
                axes.plot(points.real, points.imag, marker, color=colour, markersize=5, label=label)
        axes.set_aspect("equal", adjustable="datalim")
        axes.update_datalim([(max(z.real.max(), 1) + 1.4 * max(abs(z.imag).max(), 1), 0)])  # room for the legend

    return figure(draw, "real part", "imaginary part")


def against_time(sizing: Sizing, tolerance: float) -> Markup:
    def draw(axes: "Axes") -> None:
        for run in sizing.history.runs:
            axes.plot(np.add(sizing.history.times, 1), run, color=ACCENT, linewidth=0.8)
        axes.axhline(tolerance, linestyle="--", color=INK, label="tolerance")
        top = np.max(sizing.history.runs, initial=tolerance)
        axes.set(xscale="log", yscale="log", ylim=(min(top / 1e4, tolerance / 10), 10 * top))

    return figure(draw, "step + 1", "relative error")


def against_size(curves: dict[str, Sizing], tolerance: float) -> Markup:
    def draw(axes: "Axes") -> None:
        for (label, sizing), colour in zip(curves.items(), (ACCENT, ALARM), strict=False):
            sizes, errors = [point.members for point in sizing.by_size], [point.error for point in sizing.by_size]
            axes.loglog(sizes, errors, "o-", markersize=3, color=colour, label=label)
            if len(curves) == 1 and sizing.members.estimate:
                factors = np.array([1 / min(64, sizing.members.estimate / 2), 8])
                axes.loglog(
                    sizing.members.estimate * factors, tolerance / np.sqrt(factors), ":", color=MUTED, label="1/√N"
                )
        axes.axhline(tolerance, linestyle="--", color=INK, label="tolerance")

    return figure(draw, "members", "relative error")


def block_decay(found: Localization) -> Markup:
    distances = np.arange(found.J)

    def draw(axes: "Axes") -> None:
        bound = [found.epsilon * kernel(found.alpha, int(distance)) for distance in distances[1:]]
        axes.plot(distances[1:], bound, "--", color=INK, label="ε ω of (27)")
        for label, norms, colour in (
            ("A", found.coupling_decay, ALARM),
            ("steady covariance", found.steady_decay, ACCENT),
        ):
            visible = np.flatnonzero(np.array(norms) > 1e-14 * max(norms, default=0))
            if len(visible):
                axes.plot(visible, np.array(norms)[visible], ".-", color=colour, label=label)
        axes.set_yscale("log")

    return figure(draw, "distance between blocks", "norm")
