"""The files of an audit or a stress campaign."""

from pathlib import Path

from riccati_verify.evidence.records import ClaimRecord, Report
from riccati_verify.report import derivations, latex, sentences
from riccati_verify.report.files import ReportFolder, write_atomically, write_beside_case, write_json
from riccati_verify.report.outline import WEIGHTS, Outline, is_proved, role
from riccati_verify.report.pages import render
from riccati_verify.report.paper import paper
from riccati_verify.report.quoting import seen_from
from riccati_verify.report.text import script_file

AUDIT_FILES = ("report.md", "report.html", "findings.tex")


def write_case_files(record: ClaimRecord, out: Path) -> None:
    """Each is named after its content. A certificate's text leaves the record once it is in its own file."""
    for saved in filter(None, [*record.findings, record.crash]):
        write_json(out / saved.file, saved.case)
    for finding in record.findings:
        if finding.script:
            write_beside_case(out / script_file(finding), finding.script)
    if record.proof and record.proof.certificate and record.proof.text:
        write_atomically(out / record.proof.certificate, record.proof.text.encode())
        record.proof.text = ""


def pages(report: Report, out: Path) -> dict[str, str]:
    """The text of each file that presents the report, by name. The commands in them are to be run in `out`."""
    outline = Outline(report)
    context = {
        "report": report,
        "outline": outline,
        "claims_file": report.claims_file and seen_from(out, report.claims_file),
        "paper": paper(),
        "say": sentences,
        "derivations": derivations,
        "latex": latex,
        "role": role,
        "is_proved": is_proved,
        "weights": WEIGHTS,
    }
    files = {name: render(f"{name}.jinja", **context) for name in ("report.md", "report.html")}
    if outline.items or report.exit_code == 1:
        files["findings.tex"] = latex.findings(outline)
    return files


def write_report(report: Report, folder: ReportFolder) -> None:
    for record in report.claims:
        write_case_files(record, folder.path)
    files = {}
    try:
        files = pages(report, folder.path)
    finally:  # a page that cannot be drawn must not cost the results
        folder.write(report, files)
