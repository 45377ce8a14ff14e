"""Stress campaigns: what they find, and what survives when they are cut short."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CONJECTURE = ROOT / "examples" / "conjecture.py"
SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")

# While the file `fuse` exists, a worker that meets it writes its pid there and waits to be killed.
FUSED = """
    import time

    @claim("symmetric", cases=trajectories())
    def symmetric(system, P, t):
        if current().name == "modular" and os.environ.get({marker!r}) and os.path.exists({fuse!r}):
            os.rename({fuse!r}, {fuse!r} + f".{{os.getpid()}}")
            time.sleep(600)
        return Equal(iterate(system, P, t), iterate(system, P, t).T)
"""


def shards(terminal):
    return {path: path.read_bytes() for path in terminal.out.glob("campaigns/*/shards/[!.]*.json")}


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.05)


def kill_fused_worker(terminal, process):
    (terminal.folder / "fuse").touch()
    wait_for(lambda: list(terminal.folder.glob("fuse.*")), process)
    return int(next(terminal.folder.glob("fuse.*")).suffix[1:])


def test_the_seed_comes_first_and_earlier_counterexamples_are_kept(terminal):
    files = set()
    for _ in range(2):
        output = terminal.run("stress", "--claims", CONJECTURE, "--duration", 2, "-n", 1, exits=1)
        assert output.startswith(f"Seed {terminal.report['seed']}\n") and terminal.report["complete"]
        files |= set(terminal.claims["contraction"]["case_files"])
    assert len(list(terminal.out.glob("campaigns/*"))) == 2
    assert all((terminal.out / file).exists() for file in files)


def test_identities_run_modulo_a_prime_and_bounds_in_float64(terminal):
    sizes = ("--dimension", 6, "--horizon", 20, "--seed", 1)
    terminal.run("stress", "prop18.closed-loop", "prop18.norm", "eq202", *sizes, "--duration", 3, "-n", 1, exits=0)
    assert "modular" in terminal.claims["prop18.closed-loop"]["arithmetics"]
    assert terminal.claims["prop18.norm"]["arithmetics"] == ["float64", "mpmath"]
    assert "lem37.product" in terminal.claims["eq202.normalized"]["restates"]


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 3), (signal.SIGKILL, -9)])
def test_a_stopped_campaign_is_incomplete_and_resumes_without_repeating_a_shard(terminal, stop, code):
    process = terminal.start("stress", "prop18.closed-loop", "--duration", 600, "-n", 2, start_new_session=True)
    wait_for(lambda: len(shards(terminal)) >= 3, process)
    assert "another campaign is running" in terminal.run("stress", "prop18.norm", exits=2)
    os.killpg(process.pid, stop)
    process.communicate()
    assert process.returncode == code and not terminal.report["complete"]
    before, seed = shards(terminal), terminal.report["seed"]

    assert "keeps its --dimension" in terminal.run("stress", "--resume", "--dimension", 3, exits=2)
    terminal.run("stress", "--resume", "--duration", 3, "-n", 1, exits=0)
    after = shards(terminal)
    assert terminal.report["complete"] and terminal.report["seed"] == seed
    assert len(after) > len(before) and before.items() <= after.items()
    assert terminal.claims["prop18.closed-loop"]["cases"] == sum(
        json.loads(s)["record"]["cases"] for s in after.values()
    )
    terminal.run("stress", "--resume", exits=0)


@pytest.mark.slow
def test_a_crashed_worker_loses_only_its_shard(terminal):
    claims = terminal.write_claims(FUSED.format(marker="PATH", fuse=str(terminal.folder / "fuse")))
    process = terminal.start("stress", *claims, "--duration", 6, "-n", 2)
    os.kill(kill_fused_worker(terminal, process), signal.SIGKILL)
    process.communicate()
    assert process.returncode == 3 and not terminal.report["complete"] and shards(terminal)
    assert "same claims file" in terminal.run("stress", "--resume", exits=2)
    terminal.run("stress", "--resume", *claims, exits=0)


@pytest.mark.slow
def test_pytest_runs_a_campaign_in_the_checkout(terminal):
    options = ["-n", "2", "--stress", "3", "-k", "prop18.norm", f"--out={terminal.out}", "-p", "no:cacheprovider"]
    subprocess.run([sys.executable, "-m", "pytest", "tests/audit", *options], cwd=ROOT, check=True)
    assert terminal.report["mode"] == "stress" and list(terminal.claims) == ["prop18.norm"]


@contextmanager
def ssh_server(folder, *source):
    """A real sshd on loopback with throwaway keys. Yields its process and the options that reach it."""
    for key in "host", "user":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nUsePAM yes\n"
    )
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"Host far\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {folder}/user\n"
        f"IdentitiesOnly yes\nUserKnownHostsFile {folder}/known\n"
    )
    # Another working folder, so that relative paths of the controller mean nothing there.
    (folder / "home").mkdir()
    path = os.pathsep.join(map(str, [*source, ROOT, ROOT / "strategies"]))
    (folder / "python").write_text(f'#!/bin/sh\ncd {folder}/home\nFAR=1 PYTHONPATH={path} exec {sys.executable} "$@"\n')
    (folder / "python").chmod(0o700)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    with subprocess.Popen([SSHD, "-D", "-e", "-f", folder / "sshd_config"], stderr=subprocess.PIPE) as server:
        try:
            assert b"listening" in server.stderr.readline()
            yield server, ("--host", "1*far", "--ssh-config", folder / "config", "--remote-python", folder / "python")
        finally:
            server.kill()


@pytest.mark.slow
@pytest.mark.skipif(SSHD is None, reason="needs OpenSSH's sshd")
@pytest.mark.parametrize("machine_returns", [True, False])
def test_a_remote_worker_runs_a_users_claims_and_may_be_lost(terminal, tmp_path_factory, machine_returns):
    claims = terminal.write_claims(FUSED.format(marker="FAR", fuse=str(terminal.folder / "fuse")))
    with ssh_server(tmp_path_factory.mktemp("ssh")) as (server, host):
        terminal.run("stress", *claims, *host, "--duration", 3, "-n", 1, exits=0)
        process = terminal.start("stress", *claims, *host, "--duration", 10, "-n", 1)
        remote = kill_fused_worker(terminal, process)
        if not machine_returns:
            server.kill()
        os.kill(remote, signal.SIGKILL)
        output = process.communicate()[0]
    assert process.returncode == 3 and "INTERNALERROR" not in output, output
    assert not terminal.report["complete"] and terminal.claims["symmetric"]["status"] == "holds"
    terminal.run("stress", "--resume", *claims, exits=0)


@pytest.mark.slow
@pytest.mark.skipif(SSHD is None, reason="needs OpenSSH's sshd")
def test_a_machine_with_other_code_is_refused(terminal, tmp_path_factory):
    edited = shutil.copytree(ROOT / "riccati_verify", terminal.folder / "edited" / "riccati_verify")
    with (edited / "theory" / "riccati.py").open("a") as file:
        file.write("# another version\n")
    with ssh_server(tmp_path_factory.mktemp("ssh"), edited.parent) as (server, host):
        assert "version mismatch" in terminal.run("stress", "prop18", *host, exits=2)
        server.kill()
        server.wait()
        assert "cannot run" in terminal.run("stress", "prop18", *host, exits=2)
