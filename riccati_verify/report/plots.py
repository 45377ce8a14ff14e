"""Plots as inline SVG, coloured by the page's own theme."""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from markupsafe import Markup
from mpmath import mpf

from riccati_verify.evidence.records import ClaimRecord, Curve, Finding
from riccati_verify.report.quoting import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Numbers: TypeAlias = tuple[float, ...]

# Stand-ins, replaced in the SVG by the page's CSS variables.
INK, ACCENT, ALARM, MUTED = "#000000", "#000001", "#000002", "#000003"
GOOD = "#000004"
_THEME = {GOOD: "var(--good)", INK: "var(--ink)", ACCENT: "var(--accent)", ALARM: "var(--bad)", MUTED: "var(--muted)"}


def figure(draw: Callable[["Axes"], object], x_label: str, y_label: str) -> Markup:
    """Draw with the colours above. Labelled lines get a legend."""
    # Matplotlib is slow to import, and most small runs have nothing to plot.
    from matplotlib import rc_context, rcdefaults, rcParams, ticker
    from matplotlib.figure import Figure

    with rc_context():
        rcdefaults()  # the user's own settings may need LaTeX, or colours that the page's theme cannot replace
        rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9, "text.parse_math": False})
        canvas = Figure((4.4, 2.8))
        axes = canvas.add_axes((0.17, 0.17, 0.8, 0.8), xlabel=x_label, ylabel=y_label)
        draw(axes)
        axes.spines[["top", "right"]].set_visible(False)
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            if axis.get_scale() == "log" and high < 30 * low:
                axis.set_major_locator(ticker.MaxNLocator(5))
            axis.set_major_formatter(lambda value, _: re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.4g}"))
            axis.set_minor_locator(ticker.NullLocator())
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False)
        svg = io.StringIO()
        canvas.savefig(
            svg, format="svg", transparent=True, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    drawing = svg.getvalue()
    for colour, variable in _THEME.items():
        drawing = drawing.replace(colour, variable)
    opening = Markup('<svg class="plot" role="img" aria-label="{}"').format(f"A plot of {y_label} against {x_label}")
    return Markup(drawing[drawing.index("<svg") :].replace("<svg", opening, 1))


def of_finding(record: ClaimRecord, finding: Finding) -> Markup:
    """The two sides of a bound that fails: along the case if it has many points, or else across the cases."""
    names = record.figures if record.figures and finding.case.variant else None
    if curve := finding.curve:
        return _along_case(tuple(curve.x), tuple(curve.actual), tuple(curve.bound), names or ("actual", "bound"))
    # A correction's counterexample may compare other quantities than its repaired claim does.
    if finding.relation == "=" or finding.case.variant or not record.tightest_points:
        return Markup()
    return _across_cases((*map(tuple, record.tightest_points), (float(mpf(finding.left)), float(mpf(finding.right)))))


# A report is written again with each violation, so the plots are kept.
@cache
def _along_case(x: Numbers, actual: Numbers, bound: Numbers, names: tuple[str, str]) -> Markup:
    def draw(axes: "Axes") -> None:
        axes.plot(x, bound, "--", color=INK, label=printable(names[1]))
        axes.plot(x, actual, ".-", color=ALARM, label=printable(names[0]))
        axes.set_yscale(_scale(actual + bound))
        axes.locator_params("x", integer=True)

    return figure(draw, "index in the case (usually time)", "the two sides") if _drawable(actual + bound) else Markup()


@cache
def _across_cases(points: tuple[Numbers, ...]) -> Markup:
    """Actual against bound, one point for each case. Violations lie above the diagonal."""
    actual, bound = np.array(points).T

    def draw(axes: "Axes") -> None:
        ends = [np.min(points), np.max(points)]
        axes.plot(ends, ends, "--", color=INK, label="actual = bound")
        groups = {"holds": (actual <= bound, ".", ACCENT), "violation": (actual > bound, "o", ALARM)}
        for label, (chosen, marker, colour) in groups.items():
            if chosen.any():
                axes.plot(bound[chosen], actual[chosen], marker, color=colour, label=label)
        axes.set(xscale=_scale(ends), yscale=_scale(ends))

    return figure(draw, "bound", "actual") if _drawable(np.ravel(points)) else Markup()


def rate(curve: Curve) -> Markup:
    """The measured quantity beside a line of the expected slope through its last point."""
    if not (_drawable(curve.x + curve.actual) and min(curve.x + curve.actual) > 0):
        return Markup()
    return _rate(tuple(curve.x), tuple(curve.actual), curve.slope or 0, printable(curve.along))


@cache
def _rate(x: Numbers, measured: Numbers, slope: float, along: str) -> Markup:
    def draw(axes: "Axes") -> None:
        line = measured[-1] * (np.array(x) / x[-1]) ** slope
        axes.loglog(x, line, "--", color=INK, label=f"expected slope {slope:g}")
        axes.loglog(x, measured, "o", color=ACCENT, label="measured")

    return figure(draw, along, "the quantity that the claim measures")


def _drawable(values: Iterable[float]) -> bool:
    """Matplotlib's ticks overflow long before float64 does."""
    return all(value == 0 or 1e-100 < abs(value) < 1e100 for value in values)


def _scale(values: Sequence[float]) -> str:
    return "log" if 0 < 30 * min(values) < max(values) else "linear"
