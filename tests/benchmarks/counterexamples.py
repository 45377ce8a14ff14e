"""Processor time to a counterexample: the default audit, beside Hypothesis with target() and differential evolution.

The peers run the same formulas on plain NumPy, over the same sizes and scales, and are not asked to shrink. Their
apparent counterexamples count once mpmath confirms them, as ours do. A miss counts as 20 s.
"""

import inspect
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from hypothesis import HealthCheck, Phase, given, seed, settings, target
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import differential_evolution
from threadpoolctl import threadpool_limits

from riccati_strategies import Case, System
from riccati_verify.arithmetic import Verdict
from riccati_verify.runner.announcements import listening
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.search import audit_claim
from riccati_verify.runner.trial import Trial

sys.path.insert(0, str(Path(__file__).parents[1] / "search"))
from conjectures import CONJECTURES, declare

MISS, MOST_D, MOST_T, MOST_SCALE = 20, 12, 40, 24
NUMPY = SimpleNamespace(
    solve=np.linalg.solve, inv=np.linalg.inv, norm=lambda M: np.linalg.norm(M, 2), trace=np.trace, eye=np.eye,
    smallest_eigenvalue=lambda M: np.linalg.eigvalsh(M)[0], minimum=min, maximum=max, sqrt=np.sqrt, log=np.log,
    number=float,
)  # fmt: skip


class Stop(BaseException):
    pass


class Peer:
    """Turns numbers from -1 to 1 into inputs, and keeps the clock."""

    def __init__(self, conjecture):
        self.conjecture, self.claim = conjecture, declare(conjecture, true=False)
        self.names = list(inspect.signature(conjecture.formula).parameters)[1:]
        self.start, self.found = time.process_time(), None

    def inputs(self, take, d, d_y, t):
        def scaled(M):
            return M * 2.0 ** np.round(MOST_SCALE * take(1, 1).item())

        def covariance(size, definite):
            Z = np.round(take(size, size) * 2**20) / 2**20  # so that Z Z' is exact, and so semidefinite
            return scaled(Z @ Z.T + definite * 2.0**-30 * np.eye(size))

        def system():
            A = 1 + 2 * abs(take(1, 1)) if self.conjecture.inputs == "unstable scalar" else 3 * take(d, d)
            return System.of(A, scaled(take(d_y, d)), covariance(d_y, True))

        if self.conjecture.inputs == "unstable scalar":
            d = d_y = 1
        definite = self.conjecture.inputs in ("definite", "unstable scalar")
        return {n: system() if n == "system" else t if n == "t" else covariance(d, definite) for n in self.names}

    def ratio(self, inputs):
        """actual / bound, or 0. Raises Stop on a confirmed counterexample, and when the time is up."""
        if (now := time.process_time()) - self.start > MISS:
            raise Stop
        ratio = 0
        with suppress(ArithmeticError, np.linalg.LinAlgError), np.errstate(all="ignore"):
            actual, bound, _ = self.conjecture.formula(NUMPY, **inputs)
            ratio = actual / bound if bound > 0 else 0
        if not np.isfinite(ratio) or ("system" in inputs and (abs(inputs["system"].A) == 1).all()):
            return 0
        if ratio <= 1 + 1e-9:
            return float(ratio)
        with suppress(ArithmeticError):
            if Trial(self.claim, Case(inputs)).confirm().verdict == Verdict.VIOLATED:
                self.found = now - self.start
                raise Stop
        return 0

    def race(self, search, number):
        self.start = time.process_time()
        with suppress(Stop):
            search(self, number)
        return self.found


def hypothesis_with_target(peer, number):
    for attempt in range(10**6):

        @seed(1000 * number + attempt)
        @settings(max_examples=2000, deadline=None, database=None, phases=[Phase.generate, Phase.target],
                  suppress_health_check=list(HealthCheck), derandomize=False)  # fmt: skip
        @given(st.data(), st.integers(1, MOST_D), st.integers(1, MOST_D), st.integers(0, MOST_T))
        def test(data, d, d_y, t):
            def take(*shape):
                return data.draw(arrays(float, shape, elements=st.floats(-1, 1)))

            target(peer.ratio(peer.inputs(take, d, d_y, t)))

        test()


def evolution_alone(peer, number):
    """Restarts over the sizes, from small to large."""
    rng = np.random.default_rng(number)
    for d in (1, 2, 3, 5, 8, MOST_D) * 1000:
        d_y, lengths = int(rng.integers(1, d + 1)), []
        peer.inputs(lambda *shape, seen=lengths: seen.append(np.prod(shape)) or np.ones(shape), d, d_y, 0)

        def depth(x, d=d, d_y=d_y):
            numbers = iter(x[1:])
            t = round(MOST_T * (1 + x[0]) / 2)
            return -peer.ratio(peer.inputs(lambda *s: np.fromiter(numbers, float, np.prod(s)).reshape(s), d, d_y, t))

        size = 1 + sum(lengths)
        start = rng.uniform(-1, 1, (48, size))
        differential_evolution(depth, [(-1, 1)] * size, init=start, maxiter=60, tol=1e-6, polish=False, seed=rng)


def ours(conjecture, number):
    """Seconds to the first confirmed counterexample, and to the end of the audit, which shrinks it."""
    start, found = time.process_time(), []
    with listening(lambda _: found.append(time.process_time() - start)):
        audit_claim(declare(conjecture, true=False), PROFILES["standard"], number, needs_variant=False)
    return next(iter(found), None), time.process_time() - start


if __name__ == "__main__":
    threadpool_limits(1)
    number, rows, alarms = int(sys.argv[1]) if sys.argv[1:] else 0, [], []
    print(f"{'conjecture':28}{'audit':>8}{'shrunk':>8}{'target()':>10}{'evolution':>10}  true twin")
    for conjecture in CONJECTURES:
        row = [
            *ours(conjecture, number),
            *(Peer(conjecture).race(s, number) for s in (hypothesis_with_target, evolution_alone)),
        ]
        twin = audit_claim(declare(conjecture, true=True), PROFILES["standard"], number, needs_variant=False)
        rows.append(row)
        alarms += [conjecture.name] * (twin.status != "holds")
        cells = "".join(
            f"{'miss' if x is None else f'{x:.2f}':>{width}}" for x, width in zip(row, (8, 8, 10, 10), strict=True)
        )
        print(f"{conjecture.name:28}{cells}  {twin.status} in {twin.seconds:.1f} s", flush=True)
    totals = [sum(MISS if x is None else x for x in column) for column in zip(*rows, strict=True)]
    misses = [column.count(None) for column in zip(*rows, strict=True)]
    print(f"total seconds: audit {totals[0]:.1f} ({totals[1]:.1f} with shrinking), target() {totals[2]:.1f}, "
          f"evolution {totals[3]:.1f}; misses {misses[0]}, {misses[2]} and {misses[3]} of {len(rows)}")  # fmt: skip
    print(
        f"{min(totals[2:]) / totals[0]:.1f}× the better peer (target 10×); twins that do not hold: {alarms or 'none'}"
    )
