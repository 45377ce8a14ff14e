"""Does the audit notice a wrong formula? `make mutation` runs this; docs/measurements.md gives the method."""

import argparse
import importlib.machinery
import multiprocessing
import os
import signal
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from mutants import HELD_OUT, OPERATORS, in_random_order

THEORY = Path(__file__).resolve().parents[2] / "riccati_verify" / "theory"
PROBES = 20
LIMIT_SECONDS = 30  # of processor time for one claim; the slowest honest one takes a tenth of that

# Each task gets a new process with the libraries loaded and our own code not, so that it can be mutated.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["hypothesis", "scipy.special", "scipy.linalg", "riccati_verify.arithmetic", "mutants"]
)


def in_new_process(task, *arguments):
    with PROCESSES.Pool(1) as pool:
        return pool.apply(task, arguments)


def load_claims(mutant=None):
    read = importlib.machinery.SourceFileLoader.get_code

    def get_code(loader, name):
        mutated = mutant and Path(loader.path).resolve() == mutant.path
        return compile(mutant.source, loader.path, "exec") if mutated else read(loader, name)

    importlib.machinery.SourceFileLoader.get_code = get_code
    from riccati_verify.audit.catalogue import paper_claims

    return {id: claim for id, claim in paper_claims().items() if hasattr(claim, "check")}


def audit(claim, profile):
    from riccati_verify.runner import search
    from riccati_verify.runner.profiles import PROFILES

    search._SHRINKING_SECONDS = 0
    return search.audit_claim(claim, PROFILES[profile], seed=0)


def probe(claim):
    """Both sides of all the claim's evidence, on its pinned cases and on a fixed sample."""
    from riccati_verify.evidence import Skipped, Unresolved
    from riccati_verify.runner.trial import BREAKDOWNS, Trial, search_arithmetic

    rng = np.random.default_rng(0)
    drawn = [claim.family.sample(rng) for _ in range(PROBES)] if claim.family else []
    sides = []
    for case in (*claim.pinned, *claim.attained, *drawn):
        try:
            reading = Trial(claim, claim.case(case)).read(search_arithmetic(claim))
            sides.append(np.array([reading.left, reading.right, reading.terms], float))
        except (Skipped, Unresolved, *BREAKDOWNS):
            sides.append(None)
    return sides


def survey(id):
    """The lines of theory/ that a claim runs, its cost, and its unmutated evidence."""
    claim, lines = load_claims()[id], set()

    def trace(frame, *_):
        if frame.f_code.co_filename.startswith(str(THEORY)):
            lines.add((Path(frame.f_code.co_filename), frame.f_lineno))
            return trace
        return None

    sys.settrace(trace)
    sides = probe(claim)
    sys.settrace(None)
    record = audit(claim, "quick")
    assert record.status in ("holds", "corrected"), id
    return lines, record.seconds, sides


def compare(before, after):
    """ "same", "looser" if bounds rose or fewer cases qualified while nothing else moved, or "different"."""
    if before is None or after is None or before.shape != after.shape:
        return "same" if before is after else "looser"
    moved = abs(after - before)[:2] > 1e-9 * abs(before).sum(axis=0)
    slack_grew = (after[1] - after[0] > before[1] - before[0]) & (moved[0] != moved[1])
    return "same" if not moved.any() else "looser" if slack_grew[moved.any(axis=0)].all() else "different"


class Stuck(BaseException):
    pass


def fate(mutant, baselines):
    def give_up(*_):
        raise Stuck

    def first_alarm(ids, profile):
        for id in ids:
            signal.setitimer(signal.ITIMER_PROF, LIMIT_SECONDS)
            if (status := audit(claims[id], profile).status) not in ("holds", "corrected"):
                return f"caught: {status}"
        return None

    signal.signal(signal.SIGPROF, give_up)
    try:
        claims = load_claims(mutant)
        if alarm := first_alarm(baselines, "quick"):
            return alarm
        signal.setitimer(signal.ITIMER_PROF, 0)
        changes = {id: set(map(compare, sides, probe(claims[id]))) - {"same"} for id, sides in baselines.items()}
        if not any(changes.values()):
            return "no result changed"
        if alarm := first_alarm([id for id in changes if changes[id]], "standard"):
            return alarm
    except Stuck:
        return "caught: does not finish"
    except Exception:
        return "caught: error"
    return "survived" if any("different" in change for change in changes.values()) else "only loosens a bound"


def claim_ids():
    return list(load_claims())


def main(count, seed, workers, held_out):
    with ThreadPoolExecutor(workers) as threads:
        ids = in_new_process(claim_ids)
        surveys = dict(zip(ids, threads.map(lambda id: in_new_process(survey, id), ids), strict=True))
        reaching = defaultdict(list)
        for id in sorted(ids, key=lambda id: surveys[id][1]):
            for place in surveys[id][0] | {name for name, _ in surveys[id][0]}:
                reaching[place].append(id)

        def claims_reaching(mutant):
            at_top_level = not mutant.before.startswith((" ", "def ", "class "))
            return reaching[mutant.path if at_top_level else (mutant.path, mutant.line)]

        def run(mutant):
            return in_new_process(fate, mutant, {id: surveys[id][2] for id in claims_reaching(mutant)})

        mutants = in_random_order(sorted(THEORY.rglob("*.py")), seed, HELD_OUT if held_out else OPERATORS)
        sample = list(islice(filter(claims_reaching, mutants), count))
        fates = Counter()
        for mutant, outcome in zip(sample, threads.map(run, sample), strict=True):
            fates[outcome] += 1
            if not outcome.startswith("caught"):
                print(f"{outcome}: {mutant}", flush=True)
    caught = sum(count for outcome, count in fates.items() if outcome.startswith("caught"))
    print(*(f"{count:4} {outcome}" for outcome, count in sorted(fates.items())), sep="\n")
    print(f"kill rate {caught} of {caught + fates['survived']}: {caught / (caught + fates['survived']):.1%}")
    return caught >= 0.95 * (caught + fates["survived"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("count", 300), ("seed", 0), ("workers", os.cpu_count()):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--held-out", action="store_true", help="use other operators")
    sys.exit(0 if main(**vars(parser.parse_args())) else 1)
