"""The whole-run smoother beside those of four libraries, in processor time. `make bench` runs it."""

import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np

from riccati_verify import kalman_smoother

sys.path.insert(0, str(Path(__file__).parents[1] / "peers" / "adapters"))
PEERS = {name: import_module(f"for_{name}").run for name in ("filterpy", "pykalman", "simdkalman", "statsmodels")}


def seconds(function, arguments):
    def once():
        start = time.process_time()
        function(*arguments)
        return time.process_time() - start

    return min(once() for _ in range(3))


for T, d, d_y in [(1000, 4, 2), (200, 20, 10), (20, 100, 30)]:
    rng = np.random.default_rng(0)
    model = [0.9 * np.linalg.qr(rng.normal(size=(d, d))).Q, np.eye(d), rng.normal(size=(d_y, d)), np.eye(d_y)]
    stacks = (np.repeat([M], count, axis=0) for M, count in zip(model, (T - 1, T - 1, T, T), strict=True))
    arguments = (np.zeros(d), np.eye(d), *stacks, rng.normal(size=(T, d_y)))
    ours = seconds(kalman_smoother, arguments)
    ratios = ", ".join(f"{name} {seconds(run, arguments) / ours:.2f}" for name, run in PEERS.items())
    print(f"T = {T}, d = {d}, d_y = {d_y}: ours {1000 * ours:.1f} ms; their time over ours: {ratios}")
