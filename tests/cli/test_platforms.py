"""What differs on macOS and Windows, as far as it can be shown on any machine."""

import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import riccati_strategies
from riccati_verify.audit import hosts
from riccati_verify.audit.auditor import Auditor
from riccati_verify.audit.campaign import Store, digests
from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.evidence.records import Campaign, Shard
from riccati_verify.report.quoting import seen_from
from riccati_verify.report.text import replay_command


def test_ids_that_differ_in_letter_case_share_no_file(terminal):
    terminal.write_claims("for id in 'bound', 'Bound': claim(id, pinned=[{'x': 1}])(lambda x: Equal(x, x))")
    catalogue, scratch = Catalogue(terminal.folder / "mine.py"), terminal.folder / "scratch"
    store = Store(scratch, scratch, Campaign(seed=0, duration=1))
    for claim in catalogue.select():
        store.add(Shard(round=0, record=Auditor(catalogue, "quick", 0, scratch).record(claim)))
    names = [str(path).lower() for path in scratch.rglob("*.json") if path.parent.name != "proofs"]
    assert len(set(names)) == 4


def test_a_replay_command_is_quoted_for_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    command = replay_command("a.json", Path("R&D"), r"C:\my work\claims.py")
    assert command == r'riccati-verify replay "R&D/a.json" --claims "C:\my work\claims.py"'


def test_a_path_is_seen_from_a_folder_behind_a_link(tmp_path):
    (tmp_path / "far" / "away").mkdir(parents=True)
    (tmp_path / "out").symlink_to(tmp_path / "far" / "away")
    assert seen_from(tmp_path / "out", tmp_path / "mine.py") == "../../mine.py"


def test_the_remote_shell_expands_a_tilde_and_nothing_else(monkeypatch):
    monkeypatch.setattr(hosts, "_introduce", lambda spec: (hosts.installation(), 1))
    [spec] = hosts.gateways("far", "~/my $venv/python", None)
    word = spec.partition("//python=")[2].partition("//")[0]
    echoed = subprocess.run(f"echo {word}", shell=True, env={"HOME": "/there"}, capture_output=True, text=True)
    assert echoed.stdout == "/there/my $venv/python\n"


def test_line_ends_do_not_change_a_checksum(tmp_path, monkeypatch):
    before = hosts.installation()
    copy = shutil.copytree(Path(riccati_strategies.__file__).parent, tmp_path / "copy") / "__init__.py"
    unix = digests(copy)
    copy.write_bytes(copy.read_bytes().replace(b"\n", b"\r\n"))
    monkeypatch.setattr(riccati_strategies, "__file__", str(copy))
    assert hosts.installation() == before
    assert digests(copy)[0] == unix[0] and sha256(copy.read_bytes()).hexdigest() in unix
