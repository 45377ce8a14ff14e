"""Does the audit notice a wrong formula? `make mutation` runs this; docs/measurements.md gives the method."""

import argparse
import os
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
from harness import OTHER_ALARMS, PACKAGE, VIOLATIONS, gravest_alarm, in_new_process, load_claims, share
from mutants import HELD_OUT, OPERATORS, in_random_order

THEORY = PACKAGE / "theory"
PROBES = 6


def probe(claim):
    """Both sides of all the claim's evidence, on its pinned cases and on a fixed sample."""
    from riccati_verify.evidence import Skipped, Unresolved
    from riccati_verify.runner.trial import BREAKDOWNS, Trial

    rng = np.random.default_rng(0)
    drawn = [claim.family.sample(rng, wide=False) for _ in range(PROBES)] if claim.family else []
    sides = []
    for case in (*claim.pinned, *claim.attained, *drawn):
        try:
            reading = Trial(claim, claim.case(case)).read(claim.arithmetics.search)
            sides.append(np.array([reading.left, reading.right, reading.terms], float))
        except (Skipped, Unresolved, *BREAKDOWNS):
            sides.append(None)
    return sides


def survey():
    """For each claim, the cheapest first: the lines of theory/ that it runs, and its unmutated evidence."""
    found = []

    def trace(frame, *_):
        if frame.f_code.co_filename.startswith(str(THEORY)):
            found[-1]["lines"].add((frame.f_code.co_filename, frame.f_lineno))
            return trace
        return None

    for id, claim in load_claims().items():
        found.append({"id": id, "lines": set()})
        start = time.process_time()
        sys.settrace(trace)
        found[-1]["sides"] = probe(claim)
        sys.settrace(None)
        found[-1]["seconds"] = time.process_time() - start
    return sorted(found, key=lambda surveyed: surveyed["seconds"])


def compare(before, after):
    """ "same", "looser" if bounds rose or fewer cases qualified while nothing else moved, or "different"."""
    if before is None or after is None or before.shape != after.shape:
        return "same" if before is after else "looser"
    moved = abs(after - before)[:2] > 1e-9 * abs(before).sum(axis=0)
    slack_grew = (after[1] - after[0] > before[1] - before[0]) & (moved[0] != moved[1])
    return "same" if not moved.any() else "looser" if slack_grew[moved.any(axis=0)].all() else "different"


def fate(mutant, baselines):
    try:
        claims = load_claims({mutant.path: mutant.source})
        if alarm := gravest_alarm([claims[id] for id in baselines], "quick"):
            return alarm[0]
        changes = {id: set(map(compare, sides, probe(claims[id]))) - {"same"} for id, sides in baselines.items()}
    except Exception:
        return OTHER_ALARMS["error"]
    if not any(changes.values()):
        return "not scored: no evidence changed"
    if alarm := gravest_alarm([claims[id] for id in changes if changes[id]], "standard"):
        return alarm[0]
    return (
        "survived" if any("different" in change for change in changes.values()) else "not scored: only loosens a bound"
    )


def main(count, seed, workers, held_out):
    reaching = defaultdict(dict)
    for surveyed in in_new_process(survey):
        for place in surveyed["lines"] | {name for name, _ in surveyed["lines"]}:
            reaching[place][surveyed["id"]] = surveyed["sides"]

    def claims_reaching(mutant):
        at_top_level = not mutant.before.startswith((" ", "def ", "class "))
        return reaching[str(mutant.path) if at_top_level else (str(mutant.path), mutant.line)]

    mutants = in_random_order(sorted(THEORY.rglob("*.py")), seed, HELD_OUT if held_out else OPERATORS)
    sample, fates = list(islice(filter(claims_reaching, mutants), count)), Counter()
    with ThreadPoolExecutor(workers) as threads:
        outcomes = threads.map(lambda mutant: in_new_process(fate, mutant, claims_reaching(mutant)), sample)
        for done, (mutant, outcome) in enumerate(zip(sample, outcomes, strict=True), 1):
            fates[outcome] += 1
            print(f"{done}. {outcome}" + ("" if outcome in VIOLATIONS else f": {mutant}"), flush=True)
    violated, otherwise = (sum(fates[outcome] for outcome in kind) for kind in (VIOLATIONS, OTHER_ALARMS.values()))
    scored = violated + otherwise + fates["survived"]
    print(*(f"{count:4} {outcome}" for outcome, count in sorted(fates.items())), sep="\n")
    print(f"caught by a violation: {share(violated, scored)}")
    print(f"noticed in any way: {share(violated + otherwise, scored)}")
    return violated + otherwise >= 0.95 * scored


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("count", 60), ("seed", 0), ("workers", os.cpu_count()):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--held-out", action="store_true", help="use other operators")
    sys.exit(0 if main(**vars(parser.parse_args())) else 1)
