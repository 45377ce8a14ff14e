"""Running claims against a changed copy of our own source, in a process of its own."""

import importlib.machinery
import multiprocessing
import os
import signal
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

PACKAGE = Path(__file__).resolve().parents[2] / "riccati_verify"
LIMIT_SECONDS = 30  # of processor time for one claim; the slowest honest one takes a quarter of that
VIOLATION_OF_PAPER, VIOLATION_OF_OURS = "a claim on the paper is violated", "only a claim on our constants is violated"
VIOLATIONS = (VIOLATION_OF_PAPER, VIOLATION_OF_OURS)
OTHER_ALARMS = {"error": "a claim raises an error or does not finish", "undecided": "a claim is undecided"}

# Each task gets a new process with the libraries loaded and our formulas not, so that they can be changed.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["hypothesis", "scipy.special", "scipy.linalg", "riccati_verify.arithmetic"])


def in_new_process(task, *arguments):
    with _PROCESSES.Pool(1) as pool:
        return pool.apply(task, arguments)


def load_claims(changed=None):
    """The claims by id, with the source of some files replaced: `changed` maps their paths to the new text."""
    read = importlib.machinery.SourceFileLoader.get_code

    def get_code(loader, name):
        source = (changed or {}).get(Path(loader.path).resolve())
        return compile(source, loader.path, "exec") if source else read(loader, name)

    importlib.machinery.SourceFileLoader.get_code = get_code
    from riccati_verify.audit.catalogue import paper_claims

    return {id: claim for id, claim in paper_claims().items() if hasattr(claim, "check")}


def audit(claim, profile):
    from riccati_verify.runner import search
    from riccati_verify.runner.profiles import PROFILES

    search._SHRINKING_SECONDS = 0
    return search.audit_claim(claim, PROFILES[profile], seed=0)


class _Stuck(BaseException):
    pass


def _give_up(*_):
    raise _Stuck


def _status_in_time(claim, profile):
    signal.signal(signal.SIGPROF, _give_up)
    signal.setitimer(signal.ITIMER_PROF, LIMIT_SECONDS)
    try:
        return audit(claim, profile).status
    except _Stuck:
        return "error"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def gravest_alarm(claims, profile):
    """What the claims make of the loaded source, and the id of one that says so; None if they all hold.

    The claims on the paper go first. The search for a violation goes on past an undecided claim, and past two crashes.
    """
    alarms, crashes = {}, 0
    for claim in sorted(claims, key=_is_ours):
        status = _status_in_time(claim, profile)
        if status == "violated":
            return VIOLATIONS[_is_ours(claim)], claim.id
        alarms.setdefault(status, claim.id)
        if (crashes := crashes + (status == "error")) > 2:
            break
    return next(((outcome, alarms[status]) for status, outcome in OTHER_ALARMS.items() if status in alarms), None)


def _is_ours(claim):
    return ".ours." in claim.check.__module__


def share(count, total):
    """A share with its exact 95% interval."""
    from scipy.stats import binomtest

    low, high = binomtest(count, total).proportion_ci()
    return f"{count} of {total}, {count / total:.0%} (95% interval {low:.0%} to {high:.0%})"
