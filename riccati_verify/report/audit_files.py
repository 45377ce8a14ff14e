"""The files of an audit or a stress campaign."""

from pathlib import Path

from riccati_verify.evidence.records import ClaimRecord, Report
from riccati_verify.report.files import ReportFolder, write_atomically, write_json
from riccati_verify.report.pages import render

AUDIT_FILES = ("report.md", "report.html")


def write_case_files(record: ClaimRecord, out: Path) -> None:
    """Each is named after its content. A certificate's text leaves the record once it is in its own file."""
    for saved in filter(None, [*record.findings, record.crash]):
        write_json(out / saved.file, saved.case)
    if record.proof and record.proof.certificate and record.proof.text:
        write_atomically(out / record.proof.certificate, record.proof.text.encode())
        record.proof.text = ""


def write_report(report: Report, folder: ReportFolder) -> None:
    for record in report.claims:
        write_case_files(record, folder.path)
    pages = {}
    try:
        for name in AUDIT_FILES:
            pages[name] = render(f"{name}.jinja", report=report, out=folder.path)
    finally:  # a page that cannot be drawn must not cost the results
        folder.write(report, pages)
