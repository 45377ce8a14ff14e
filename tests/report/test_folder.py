"""The folder of a report: whose files are replaced, and whose never are."""

import io
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest

from riccati_verify.errors import InputError, Unfinished
from riccati_verify.report.files import ReportFolder, versions, write_beside_case

STORED = Path(__file__).parents[1] / "stored" / "1"
OLD_PAGE = "<!doctype html>\n<title>Covered · riccati-verify check</title>\n</html>\n"
OLD_MARKDOWN = "# Audit of “a paper”\n\nVersions: riccati-verify 0.2.0, numpy 2.\n\n| `a` | holds | 1 of 1 |\n"


class Record(msgspec.Struct):
    schema_version: int = 1
    versions: dict = msgspec.field(default_factory=versions)


def archive(**arrays):
    np.savez(content := io.BytesIO(), **arrays)
    return content.getvalue()


STEADY = archive(forecast_covariance=np.eye(2), gain=np.ones((2, 1)))
FILES = {"report.html": "<p>a</p>\n", "report.md": "a\n", "findings.tex": "a\n", "steady.npz": STEADY}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_older_report_is_gone_before_the_work_whichever_command_wrote_it(tmp_path):
    ReportFolder(tmp_path, FILES).write(Record(), FILES)
    assert np.load(tmp_path / "steady.npz")["gain"].shape == (2, 1)
    shutil.copy(tmp_path / "report.html", tmp_path / "kept.html")
    (tmp_path / "report.md").write_bytes((tmp_path / "report.md").read_bytes().replace(b"\n", b"\r\n"))
    ReportFolder(tmp_path, ["report.html"])
    assert list(contents(tmp_path)) == ["kept.html"]


@pytest.mark.parametrize("name", ["report.json", *FILES])
def test_a_file_of_the_users_is_refused_and_nothing_changes(tmp_path, name):
    ReportFolder(tmp_path, FILES).write(Record(), FILES)
    (tmp_path / name).write_bytes(STEADY if name == "steady.npz" else b'{"mine": 1}')
    before = contents(tmp_path)
    with pytest.raises(InputError, match=name):
        ReportFolder(tmp_path, FILES)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("edit", [b"note\n%s", b"%snote\n"])
def test_an_edited_file_is_the_users_and_is_no_obstacle_to_a_command_that_does_not_write_it(tmp_path, edit):
    ReportFolder(tmp_path, FILES).write(Record(), FILES)
    write_beside_case(tmp_path / "case.py", "first\n")
    write_beside_case(tmp_path / "case.py", "second\n")
    edited = {name: edit % (tmp_path / name).read_bytes() for name in ("report.md", "case.py")}
    for name, content in edited.items():
        (tmp_path / name).write_bytes(content)
    ReportFolder(tmp_path, []).write(Record(), {})
    write_beside_case(tmp_path / "case.py", "third\n")
    assert edited.items() <= contents(tmp_path).items() and b"second" in edited["case.py"]


def test_an_input_is_kept_even_if_we_wrote_it(tmp_path):
    ReportFolder(tmp_path, FILES).write(Record(), FILES)
    inputs = [tmp_path / ".." / tmp_path.name / "steady.npz"]
    with pytest.raises(InputError, match="is an input"):
        ReportFolder(tmp_path, FILES, inputs)
    ReportFolder(tmp_path, [], inputs)
    assert list(contents(tmp_path)) == ["steady.npz"]


def test_a_file_that_appears_during_the_run_is_kept_and_so_is_the_record(tmp_path):
    folder = ReportFolder(tmp_path, FILES)
    (tmp_path / "report.md").symlink_to("nowhere")
    with pytest.raises(InputError):
        folder.write(Record(), FILES)
    assert (tmp_path / "report.md").is_symlink() and (tmp_path / "report.json").exists()


def test_a_folder_from_before_the_seals_is_still_ours(tmp_path):
    shutil.copy(STORED / "check" / "report.json", tmp_path)
    for name, content in {"report.html": OLD_PAGE, "report.md": OLD_MARKDOWN}.items():
        (tmp_path / name).write_text(content, "utf-8")
    (tmp_path / "steady.npz").write_bytes(STEADY)
    ReportFolder(tmp_path, FILES)
    assert not contents(tmp_path)


def test_a_failed_write_names_the_file(tmp_path):
    (tmp_path / "cases").touch()
    with pytest.raises(Unfinished, match=r"Cannot write .*a\.py"):
        write_beside_case(tmp_path / "cases" / "a.py", "")
