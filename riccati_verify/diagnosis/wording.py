"""The wording that the terminal and the HTML page share."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple, TypeAlias

from markupsafe import Markup, escape

from riccati_verify.diagnosis.records import AssumptionFinding, Diagnosis, Localization, Mode, SimulatedFigure, Sizing

Rows: TypeAlias = Iterator[tuple[str, str]]

TITLES = {
    "hyperbolic": "hyperbolic",
    "detectable": "detectable",
    "has_unstable_part": "has an unstable part",
    "initial_covariance": "initial covariance",
    "local_observations": "local observations",
    "weak_coupling": "weak coupling",
    "uncorrelated_start": "uncorrelated start",
}
_MOST_RANGES = 6
_WITHHELD = "No simulated ensemble size: "


class Section(NamedTuple):
    key: str
    title: str
    findings: dict[str, AssumptionFinding]
    rows: list[tuple[str, str]]


def headline(record: Diagnosis) -> str:
    verdicts = set(record.assumptions.values())
    if "fails" in verdicts or record.process_noise:
        return "The theory does not cover this model"
    if "undecided" in verdicts:
        return "It is undecided whether the theory covers this model"
    found = record.localization
    if found and record.exit_code:
        return "The theory covers this model, but only without localization"
    if found and not found.in_certified_range:
        return "The assumptions hold; the coupling is not certified as weak enough to localize"
    return "The theory covers this model"


def description(record: Diagnosis) -> str:
    model = record.model
    time = "discrete time" if model.dt is None else f"continuous time sampled every {model.dt:g}"
    return f"{model.source}: d = {model.d}, d_y = {model.d_y}, {time}"


def sections(record: Diagnosis) -> Iterator[Section]:
    if rows := list(_ensemble(record)):
        yield Section("ensemble", "Ensemble size", {}, rows)
    yield Section("assumptions", "Assumption 1", record.findings, [])
    yield Section("rates", "Rates and steady state", {}, list(_rates(record)))
    if found := record.localization:
        title = f"Localization in {found.J} blocks: Assumptions 7 and 8"
        yield Section("localization", title, found.findings, list(_localization(record, found)))
    if record.constants:
        rows = [(constant.name, f"{constant.value:.4g}: {constant.meaning}") for constant in record.constants]
        yield Section("constants", "Explicit constants (float64 estimates)", {}, rows)


def notes(record: Diagnosis) -> list[str]:
    """All but the reason for withholding the ensemble size, which stands in its place."""
    unused = [f"Unused variables: {', '.join(record.model.unused)}."] * bool(record.model.unused)
    return [note for note in record.notes if not note.startswith(_WITHHELD)] + unused


def size_in_bold(row: str) -> Markup:
    return Markup(re.sub(r"^N [=≥] [\d,]*\d", r"<b>\g<0></b>", str(escape(row))))


def mode(found: Mode) -> str:
    value = f"{found.real:.8g}" + (f" ± {found.imaginary:.8g}i, of modulus {found.modulus:.8g}" * (found.imaginary > 0))
    runs = [[state for _, state in run] for _, run in groupby(enumerate(found.states), lambda x: x[1] - x[0])]
    ranges = [f"{run[0]}–{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs]
    if len(ranges) > _MOST_RANGES:
        return f"λ = {value}, spread over {len(found.states)} states from {found.states[0]} to {found.states[-1]}"
    return f"λ = {value}, mostly in state{'s' * (len(found.states) > 1)} {', '.join(ranges)}"


def _assumed(record: Diagnosis, *names: str) -> str:
    missing = [f"{name} = I" for name in names if name not in record.model.origins]
    return f" (assuming {' and '.join(missing)})" if missing else ""


def _rates(record: Diagnosis) -> Rows:
    near = record.modes_near_circle
    yield "r_u", f"{record.r_u}" + (f", and {near} more on or near the circle" if near else "")
    yield "r_eff", "undefined, as P0 = 0" if record.r_eff is None else f"{record.r_eff:.6g}{_assumed(record, 'P0')}"
    yield "spectral gap", f"{record.spectral_gap:.6g}"
    if record.forgetting_rate is not None and record.half_life is not None:
        time = f", or {record.half_life * record.model.dt:.4g} in time" if record.model.dt else ""
        unseen = "" if record.assumptions["detectable"] == "holds" else ", if the model were detectable"
        yield "forgetting rate", f"{record.forgetting_rate:.10g} a step{unseen}"
        yield "half-life", f"{record.half_life:.4g} step{'s' * (record.half_life != 1)}{time}"
    if steady := record.steady_covariance:
        noise = ", with Q" if record.process_noise else ""
        yield "steady covariance", f"trace {steady.trace:.10g}, norm {steady.norm:.10g}{noise}{_assumed(record, 'R')}"
    else:
        yield "steady covariance", "none" if "fails" in record.assumptions.values() else "not found"


def _ensemble(record: Diagnosis) -> Rows:
    settings = record.settings
    if noise := record.process_noise:
        yield "process noise", "Q is not zero, and the theory is for a perfect model"
        yield "error floor", f"{noise.error_floor:.4g}, for every N ≤ {record.model.d} (Remark 4)"
        if noise.floor_at_members is not None:
            yield f"with N = {settings.members:,}", f"at least {noise.floor_at_members:.4g}"
    sizing, local, share = record.ensemble, record.localization, _share(settings.tolerance)
    always = f"at all times, with probability {_share(1 - settings.delta)}"
    if sizing:
        goal = f"the whole covariance error (21) stays below {share} of the largest covariance ({sizing.scale:.4g})"
        yield (
            "recommended",
            _members(sizing, f"without localization, so that {goal} {always}{_assumed(record, 'R', 'P0')}"),
        )
    yield from (
        ("recommended", f"none: {note.removeprefix(_WITHHELD)}") for note in record.notes if note.startswith(_WITHHELD)
    )
    if local and local.with_localization:
        goal = f"the error (61) in each diagonal block stays below {share} of the largest block {always}"
        yield "for the blocks alone", _members(local.with_localization, f"with localization, for a weaker goal: {goal}")
        if local.without_localization:
            yield (
                "for comparison",
                _members(local.without_localization, "without localization, for that same weaker goal"),
            )
    if record.members_by_theory:
        yield (
            "for Theorem 3",
            f"N ≥ {record.members_by_theory:,}, so that (20) holds and the theorem applies. It promises no tolerance",
        )
    goals = [("whole covariance", sizing)]
    if local:
        goals += [
            ("blocks, with localization", local.with_localization),
            ("blocks, without", local.without_localization),
        ]
    for goal, found in goals:
        if found and found.error_at_members:
            yield f"with your N = {settings.members:,}", f"{goal}: {_error(found.error_at_members)}"


def _localization(record: Diagnosis, found: Localization) -> Rows:
    yield "ε", f"{found.epsilon:.6g} at α = {found.alpha:g}"
    if found.certified_epsilon is not None:
        side = "inside" if found.in_certified_range else "outside"
        yield "certified range", f"ε ≤ {found.certified_epsilon:.3g}; the model is {side} it"
    changed = (
        "" if sum(found.r_u) == record.r_u else f", but the whole has {record.r_u}: the coupling changes stability"
    )
    yield "r_u of the blocks", f"{sum(found.r_u)} in all{changed}"
    if found.bias is not None:
        yield "measured bias", f"{_share(found.bias)} of the largest block, in the error (61) of an infinite ensemble"


def _share(value: float) -> str:
    return f"{100 * value:.3g}%" if value < 10 else f"{value:.3g} times the size"


def _members(sizing: Sizing, goal: str) -> str:
    """Only the size that keeps the promise is given as N. The estimate of the least such size is in report.json."""
    size = sizing.members
    if size.high is None:
        return f"no size was shown to be enough {goal}"
    margin = size.high / (size.estimate or size.high) - 1
    return (
        f"N = {size.high:,} {goal}. That is {margin:.0%} above the estimate from {sizing.trials:,} trials, to be safe"
    )


def _error(error: SimulatedFigure) -> str:
    if error.low is None:
        return "too few members to span the unstable subspace: the filter diverges"
    middle, low, high = ("unbounded" if x is None else _share(x) for x in (error.estimate, error.low, error.high))
    return f"an error of up to {middle} (95% interval {low} to {high})"
