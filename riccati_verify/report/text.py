"""The wording that the terminal, Markdown and HTML share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from textwrap import fill, indent

from riccati_verify.evidence.records import (
    ClaimRecord,
    Crash,
    Finding,
    Report,
    Saved,
    SavedBlockModel,
    SavedMatrix,
    SavedNumber,
    SavedSequence,
    SavedSystem,
)
from riccati_verify.report.quoting import shell_command

STATUSES = ("violated", "error", "undecided", "not-run", "corrected", "holds")
_CONSTANTS = {
    "paper": "The constant is the paper's.",
    "ours": "The constant is ours: a violation would refute our derivation, not the paper.",
}
_MOST_ENTRIES = 400


def status_counts(report: Report) -> dict[str, int]:
    counts = Counter[str](record.status for record in report.claims)
    return {status: counts[status] for status in STATUSES if counts[status]}


def headline(report: Report) -> str:
    if report.exit_code == 1:
        return "Violations found" + ("" if report.complete else "; the run is incomplete")
    if report.exit_code == 0:
        return "No violation found"
    return "Not everything was decided" if report.complete else "The run is incomplete"


def verdict(report: Report) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in status_counts(report).items())
    return f"{headline(report)}: {counts}."


def ratio(value: float | None) -> str:
    """A ratio to three digits, or to as many as tell it from 1, which stands for a tie."""
    if value is None:
        return "–"
    return next(text for digits in range(3, 18) if (text := f"{value:.{digits}g}") != "1" or value == 1)


def equations(numbers: Iterable[int]) -> str:
    return " ".join(f"({number})" for number in numbers)


def replay_command(file: str, out: Path | str, claims_file: Path | str | None) -> str:
    claims = ["--claims", str(claims_file)] if claims_file else []
    return shell_command("riccati-verify", "replay", Path(out, file), *claims)


def script_file(finding: Finding) -> str:
    return f"scripts/{PurePosixPath(finding.file).stem}.py"


def whose_constant(record: ClaimRecord) -> str:
    """For a violation, whom it is against."""
    return _CONSTANTS[record.constant] if record.constant and record.status == "violated" else ""


def failure(finding: Finding) -> str:
    fails = f"The reading “{finding.case.variant}” fails" if finding.case.variant else "It fails"
    return f"{fails}{f' ({finding.where})' if finding.where else ''}, in {finding.confirmed_in}"


def sides(record: ClaimRecord, finding: Finding) -> list[tuple[str, str]]:
    """The numbers that a finding compares, each with its name."""
    if record.figures and finding.case.variant:
        return list(zip(record.figures, (finding.left, finding.right), strict=True))
    if finding.witness:
        return [("v' lower v", finding.left), ("v' upper v", finding.right)]
    if finding.relation == "=":
        return [("left side", finding.left), ("right side", finding.right)]
    quotient = [] if finding.ratio is None else [("ratio", ratio(finding.ratio))]
    return [("actual", finding.left), ("bound", finding.right), *quotient]


def exhibits(finding: Finding) -> list[tuple[str, list[list[str]]]]:
    """The matrices that those numbers come from, each with its name."""
    names = ("left side", "right side") if finding.relation == "=" else ("lower", "upper")
    witness = [("v", [[entry] for entry in finding.witness])] if finding.witness else []
    return [*zip(names, finding.matrices or (), strict=False), *witness]


def inputs(values: dict[str, Saved]) -> Iterator[tuple[str, list[list[str]]]]:
    """A case as named tables of exact numbers."""
    for name, value in values.items():
        match value:
            case SavedMatrix(shape=(rows, columns)):
                large = rows * columns > _MOST_ENTRIES
                yield name, [[f"{rows} × {columns}, in the case file"]] if large else value.rows
            case SavedSystem():
                adapted = all(x == "01"[i == j] for i, row in enumerate(value.T.rows) for j, x in enumerate(row))
                parts: dict[str, Saved] = {"A": value.A, "H": value.H, "R": value.R, "r_u": value.r_u}
                suffix = "" if name == "system" else f" of {name}"
                yield from inputs({k + suffix: v for k, v in (parts if adapted else parts | {"T": value.T}).items()})
            case SavedBlockModel():
                yield from inputs({f"block {j}": block for j, block in enumerate(value.blocks, 1)})
                yield from inputs({"𝓔": value.coupling, "α": value.alpha, "ε": value.epsilon})
            case SavedSequence(items=items) if all(isinstance(item, int) for item in items):
                yield name, [[str(item) for item in items]]
            case SavedSequence():
                yield from inputs({f"{name}[{i}]": item for i, item in enumerate(value.items)})
            case _:
                yield name, [[value.value if isinstance(value, SavedNumber) else str(value)]]


def one_line(rows: list[list[str]]) -> str:
    text = "; ".join(" ".join(row) for row in rows)
    return text if sum(map(len, rows)) == 1 else f"[{text}]"


def explain(record: ClaimRecord, out: Path | None, claims_file: Path | str | None) -> str:
    """The claim, what went wrong and, given the report's folder, how to see it again."""
    lines = [fill(record.statement, 100)]
    if record.reason:
        lines.append(record.reason)
    lines += filter(None, [whose_constant(record)])
    for finding in record.findings:
        figures = sides(record, finding)
        width = max(len(name) for name, _ in figures) + 2
        lines += ["", f"{failure(finding)}:", *(f"  {name:<{width}}{value}" for name, value in figures)]
        lines += [f"  {name} = {one_line(rows)}" for name, rows in exhibits(finding)]
        lines += _case(finding, out, claims_file)
        if out is not None and finding.script:
            lines.append(f"Or with mpmath alone: {shell_command('python', out / script_file(finding))}")
    if record.crash:
        lines += _case(record.crash, out, claims_file)
    return (
        f"{record.id} {equations(record.equations)}".strip() + f": {record.status}\n" + indent("\n".join(lines), "  ")
    )


def _case(saved: Finding | Crash, out: Path | None, claims_file: Path | str | None) -> list[str]:
    lines = ["on the case", *(f"  {name} = {one_line(rows)}" for name, rows in inputs(saved.case.values))]
    return lines if out is None else [*lines, f"Replay: {replay_command(saved.file, out, claims_file)}"]


def stress_progress(records: list[ClaimRecord], seconds: float) -> str:
    cases = sum(record.cases for record in records)
    violated = [record.id for record in records if record.status == "violated"]
    # Bounds that are attained would fill the list for good.
    ranked = sorted(
        (r for r in records if r.worst_searched_ratio not in (None, 1)), key=lambda r: -(r.worst_searched_ratio or 0)
    )
    tightest = ", ".join(f"{record.id} {ratio(record.worst_searched_ratio)}" for record in ranked[:3])
    return (
        f"{cases:,} cases, {cases / max(seconds, 1e-9):,.0f} a second; "
        f"violated: {', '.join(violated) or 'none'}; tightest: {tightest or '–'}"
    )
