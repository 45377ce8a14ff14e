"""A report as JUnit XML, in the xunit2 family: one test case for each claim."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from riccati_verify.errors import InputError, Unfinished
from riccati_verify.evidence.records import Report
from riccati_verify.report.quoting import printable
from riccati_verify.report.text import explain

_OUTCOMES = {"violated": "failure", "error": "error", "undecided": "error", "not-run": "skipped"}
_JUNIT_OR_EMPTY = re.compile(rb"\s*(\Z|(<\?xml.*?\?>)?\s*<testsuite)")


def prepare_junit(path: Path) -> None:
    """Before the work: refuse a file that cannot be written or holds something else, and replace older results."""
    try:
        if path.is_file() and not _JUNIT_OR_EMPTY.match(path.read_bytes()):
            raise InputError(f"{path} is not a JUnit file, and would be replaced: choose another --junit-xml")
        if path.is_file() or not path.exists():  # a pipe or a device is written only once
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_document([_incomplete()], 0))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def write_junit(path: Path, report: Report, out: Path) -> None:
    cases = []
    for record in report.claims:
        cases.append(case := _case(record.id, record.seconds))
        if outcome := _OUTCOMES.get(record.status):
            message = printable(f"{record.status}: {record.reason or record.statement}")
            SubElement(case, outcome, message=message).text = printable(explain(record, out, report.claims_file))
    try:
        path.write_bytes(_document(cases if report.complete else [*cases, _incomplete()], report.seconds))
    except OSError as error:
        raise Unfinished(f"Cannot write {path}: {error.strerror}.") from error


def _case(name: str, seconds: float) -> Element:
    return Element("testcase", classname="riccati-verify", name=name, time=f"{seconds:.3f}")


def _incomplete() -> Element:
    case = _case("the run", 0)
    SubElement(case, "error", message="The run is incomplete.")
    return case


def _document(cases: list[Element], seconds: float) -> bytes:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="riccati-verify", tests=str(len(cases)), time=f"{seconds:.3f}")
    suite.extend(cases)
    for count, outcome in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(count, str(len(suite.findall(f"testcase/{outcome}"))))
    return bytes(tostring(root, "utf-8", xml_declaration=True))
