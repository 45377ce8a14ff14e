"""The result of `sharpest` in words, for the terminal and the page, with its plots."""

from collections.abc import Iterator
from math import log2
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from riccati_verify.report import plots, text
from riccati_verify.report.quoting import printable
from riccati_verify.sharpest.growth import SIZES, SPREAD
from riccati_verify.sharpest.records import Growth, Row, Sharpest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MEANING = (
    "The ratio is actual / bound. The bound needs at least this factor, since a case attains it; "
    "a search cannot show that the factor is enough."
)


def headline(claim: Sharpest) -> str:
    if claim.ratio is None:
        return f"No ratio: {claim.reason}."
    which = f" of “{claim.label}”" if claim.label else ""
    verdict = " So the claim is violated." if claim.violated else ""
    return f"The largest ratio{which} found is {claim.ratio:.7g}, in {claim.confirmed_in}.{verdict}"


def trend(claim: Sharpest) -> str:
    ways = [f"{g.along} {'grows' if g.unbounded == 'up' else 'shrinks'}" for g in claim.growth if g.unbounded]
    if ways:
        return f"The ratio looks unbounded: it keeps rising as {', and as '.join(ways)}. No constant may be enough."
    return "No size or scale below makes it rise without limit." if claim.growth else ""


def position(growth: Growth, row: Row) -> str:
    return f"≤ {row.at:g}" if growth.along in SIZES else f"2^{log2(row.at):g}" if row.at != 1 else "1"


def lines(claim: Sharpest, out: Path, claims_file: Path | None) -> Iterator[str]:
    yield from (f"{claim.id}: {claim.statement}", f"  {headline(claim)}")
    if not (claim.case and claim.file):
        return
    yield from (
        f"  {sentence}"
        for sentence in (trend(claim), f"It is the best of {claim.cases:,} cases, and is reached on")
        if sentence
    )
    yield from (f"    {name} = {text.one_line(rows)}" for name, rows in text.inputs(claim.case.values))
    yield f"  Replay: {text.replay_command(claim.file, out, claims_file)}"
    for growth in claim.growth:
        yield f"\n  {'spread' if growth.along == SPREAD else growth.along:<7}" + "".join(
            f"{position(growth, row):>10}" for row in growth.rows
        )
        yield f"  {'ratio':<7}" + "".join(f"{row.ratio:>10.4g}" for row in growth.rows)
    yield ""


def plot(growth: Growth) -> Markup:
    at, ratios = [row.at for row in growth.rows], [row.ratio for row in growth.rows]

    def draw(axes: "Axes") -> None:
        axes.plot(at, ratios, "o-", color=plots.ALARM if growth.unbounded else plots.ACCENT)
        axes.set_xscale("log", base=2 if growth.along in SIZES else 10)
        if max(ratios) > 30 * min(ratios):
            axes.set_yscale("log")
        else:
            axes.set_ylim(0, 1.1 * max(ratios))

    drawable = 1e-100 < min(ratios) <= max(ratios) < 1e100
    return plots.figure(draw, printable(growth.along), "largest actual / bound") if drawable else Markup()
