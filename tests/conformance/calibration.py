"""Run the right subjects on many seeds, and print every false alarm. It exits with 1 if there is one."""

import sys
import time
from argparse import ArgumentParser
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "subjects"))
from honest_runs import HONEST
from threadpoolctl import threadpool_limits

from riccati_verify.conformance import CASES, trial
from riccati_verify.conformance.kinds import kind_of
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.records import failing
from riccati_verify.conformance.rounding import Yardstick
from riccati_verify.conformance.search import Examiner
from riccati_verify.conformance.subjects.function import FunctionName, FunctionSubject

KNOWN = {}


def remembering(function, key):
    """Subjects with one promise meet the same cases, so they can share the draws, the answers and the measurements."""

    def remembered(*arguments):
        if (name := (function, key(*arguments))) not in KNOWN:
            KNOWN[name] = function(*arguments)
        return KNOWN[name]

    return remembered


def main(first, last, names, checks):
    Examiner._draw = remembering(Examiner._draw, lambda examiner, check: (examiner.kind.promise, check.id))
    trial.Yardstick = remembering(
        Yardstick, lambda kind, problem, parts: (kind.promise, problem.key, *(part.quantity for part in parts))
    )
    statuses, seconds, alarms = defaultdict(Counter), Counter(), 0
    for seed in range(first, last + 1):
        KNOWN.clear()
        print("seed", seed, flush=True)
        for name in [name for name, (_, kind, _) in HONEST.items() if not names or {name, kind} & set(names)]:
            (function, kind, declarations), start = HONEST[name], time.process_time()
            kind = kind_of(Promise(kind, **declarations))
            kind.right = remembering(type(kind).right, lambda kind, each: (kind.promise, each.key)).__get__(kind)
            subject = FunctionSubject(function, kind.signature, name)
            examiner = Examiner(subject, FunctionName(f"honest:{name}"), kind, seed, CASES)
            for check in [check for check in kind.checks if check.id in checks or not checks]:
                record = examiner.run(check, explain=False)
                statuses[name].update(record.verdicts)
                if record.status in ("undecided", *failing(kind.promise)):
                    alarms += 1
                    worst = [
                        f"{error:g} > {limit:g}" for error, limit in record.points if error > limit and limit > 3e-11
                    ]
                    print(name, "seed", seed, check.id, record.verdicts, worst[:3], flush=True)
            seconds[name] += time.process_time() - start
    for name, counts in statuses.items():
        print(f"{name}: {dict(counts)}, {seconds[name]:.1f} s")
    sys.exit(alarms > 0)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="seed")
    parser.add_argument("last", type=int, help="seed")
    parser.add_argument("names", nargs="*", help="of subjects or kinds; all by default")
    parser.add_argument("--only", dest="checks", action="append", default=[], metavar="CHECK")
    with threadpool_limits(1):
        main(**vars(parser.parse_args()))
