"""Run the honest subjects on many seeds, and print how near each comes to being called wrong."""

import sys
from argparse import ArgumentParser
from collections import Counter, defaultdict
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parent / "subjects"))
from honest import HONEST
from riccati_verify.conformance.checks import select
from riccati_verify.conformance.subject import Subject

from riccati_verify.conformance import CASES, trial
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.search import Examiner


def remembering(function, key):
    """Subjects with one promise meet the same cases, so they can share the draws and the right answers."""
    known = {}

    def remembered(*arguments):
        if (name := key(*arguments)) not in known:
            known[name] = function(*arguments)
        return known[name]

    return remembered


def main(first, last, names, checks):
    statuses, nearest = defaultdict(Counter), defaultdict(lambda: (0, ""))
    for seed in range(first, last + 1):
        answers = remembering(trial.expectations, lambda problem, promise: (problem.key, promise))
        draws = remembering(Examiner._draw, lambda examiner, check, _: (examiner.promise, check.id))
        with patch.object(trial, "expectations", answers), patch.object(Examiner, "_draw", draws):
            for name in names or HONEST:
                function, kind, declarations = HONEST[name]
                examiner = Examiner(
                    Subject(function, kind, name), f"honest:{name}", Promise(kind, **declarations), seed, CASES
                )
                for check in select(kind, checks):
                    record = examiner.run(check, explain=False)
                    statuses[name][record.status] += 1
                    ratio = max((error / allowed for error, allowed in record.points if allowed < 1), default=0)
                    nearest[name] = max(nearest[name], (ratio, check.id))
                    if record.status in ("wrong", "raised", "undecided"):
                        print(name, "seed", seed, check.id, record.verdicts, flush=True)
    for name, (ratio, id) in nearest.items():
        print(f"{name}: {dict(statuses[name])}; error / allowance up to {ratio:.2g}, in {id}")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="seed")
    parser.add_argument("last", type=int, help="seed")
    parser.add_argument("names", nargs="*", help="of subjects; all by default")
    parser.add_argument("--only", dest="checks", action="append", default=[], metavar="CHECK")
    main(**vars(parser.parse_args()))
