"""Does the audit refute the mistakes that people make? `make mutation` runs this on those of `mistakes.py`."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

from harness import VIOLATIONS, gravest_alarm, in_new_process, load_claims, share
from mistakes import GROUPS


def fate(mistake, nearby_only):
    """The claims near the mistake run first, which only saves time: if none is violated, the whole audit runs."""
    claims = load_claims(mistake.sources())
    near = [claim for pattern in mistake.near.split() for id, claim in claims.items() if fnmatch(id, f"{pattern}*")]
    alarm = gravest_alarm(near, "standard")
    if not (nearby_only or (alarm and alarm[0] in VIOLATIONS)):
        alarm = gravest_alarm([claim for claim in claims.values() if claim not in near], "standard") or alarm
    return alarm or ("survived", "")


def main(groups, workers, nearby_only):
    caught = planted = 0
    with ThreadPoolExecutor(workers) as threads:
        for group in groups or GROUPS:
            mistakes, violated = GROUPS[group], 0
            fates = threads.map(lambda mistake: in_new_process(fate, mistake, nearby_only), mistakes)
            for mistake, (outcome, id) in zip(mistakes, fates, strict=True):
                violated += outcome in VIOLATIONS
                print(
                    f"  {mistake.name}: {f'violates {id}' if outcome in VIOLATIONS else f'{outcome} {id}'}", flush=True
                )
            print(f"{group}: caught by a violation {share(violated, len(mistakes))}", flush=True)
            caught, planted = caught + violated, planted + len(mistakes)
    return caught >= 0.95 * planted


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--nearby-only", action="store_true", help="never run the whole audit")
    sys.exit(0 if main(**vars(parser.parse_args())) else 1)
