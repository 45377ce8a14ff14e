"""Plots as inline SVG, coloured by the page's own theme."""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup

from riccati_verify.evidence.records import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Stand-ins, replaced in the SVG by the page's CSS variables.
INK, ACCENT, ALARM, MUTED = "#000000", "#000001", "#000002", "#000003"
_THEME = {INK: "var(--ink)", ACCENT: "var(--accent)", ALARM: "var(--bad)", MUTED: "var(--muted)"}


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
    return Markup(drawing[drawing.index("<svg") :].replace("<svg", '<svg class="plot" role="img"', 1))


def along_index(curve: Curve) -> Markup:
    """Both sides of a bound at each point of one case."""
    if not _drawable(curve.actual + curve.bound):
        return Markup()

    def draw(axes: "Axes") -> None:
        axes.plot(curve.x, curve.bound, "--", color=INK, label="bound")
        axes.plot(curve.x, curve.actual, ".-", color=ALARM, label="actual")
        axes.set_yscale(_scale(curve.actual + curve.bound))

    return figure(draw, "index in the case (usually time)", "")


def across_cases(points: Sequence[tuple[float, float]], status: str) -> Markup:
    """Actual against bound, one point for each case. Violations lie above the diagonal."""
    if not _drawable(np.ravel(points)):
        return Markup()
    actual, bound = np.array(points).T
    below, above = ("repaired", "as worded") if status == "corrected" else ("holds", "violation")

    def draw(axes: "Axes") -> None:
        ends = [np.min(points), np.max(points)]
        axes.plot(ends, ends, "--", color=INK, label="actual = bound")
        axes.plot(bound[actual <= bound], actual[actual <= bound], ".", color=ACCENT, label=below)
        axes.plot(bound[actual > bound], actual[actual > bound], "o", color=ALARM, label=above)
        axes.set(xscale=_scale(ends), yscale=_scale(ends))

    return figure(draw, "bound", "actual")


def rate(curve: Curve) -> Markup:
    """The measured quantity beside a line of the expected slope through its last point."""
    x = np.array(curve.x)

    def draw(axes: "Axes") -> None:
        line = curve.actual[-1] * (x / x[-1]) ** (curve.slope or 0)
        axes.loglog(x, line, "--", color=INK, label=f"expected slope {curve.slope:g}")
        axes.loglog(x, curve.actual, "o", color=ACCENT, label="measured")

    return figure(draw, curve.along, "")


def _drawable(values: Iterable[float]) -> bool:
    """Matplotlib's ticks overflow long before float64 does."""
    return all(value == 0 or 1e-100 < abs(value) < 1e100 for value in values)


def _scale(values: Sequence[float]) -> str:
    return "log" if 0 < 30 * min(values) < max(values) else "linear"
