"""Cases a second of `stress` on one core, beside plain Hypothesis tests of the same claims at the same size."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mpmath
import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from threadpoolctl import threadpool_limits

D, D_Y, T = 6, 2, 20


def matrices(rows, columns):
    return arrays(float, (rows, columns), elements=st.floats(-1, 1), fill=st.nothing())


def closed_loop_in_mpmath(A, H, Z, _):
    with mpmath.workprec(256):
        A, H, Z = map(mpmath.matrix, (A, H, Z))
        I, R, P0 = mpmath.eye(D), mpmath.eye(D_Y), Z * Z.T
        P, product, O = P0, I, mpmath.zeros(D)
        for _ in range(T):
            B = A * (I - P * H.T * mpmath.inverse(H * P * H.T + R) * H)
            P, product, O = B * P * A.T, B * product, H.T * H + A.T * O * A
        return mpmath.mnorm(product - A**T * mpmath.inverse(I + P0 * O), 1) < 1e-20


def norm_bound_in_numpy(A, H, Z, W):
    def run(P):
        product = np.eye(D)
        for _ in range(T):
            B = A @ (np.eye(D) - np.linalg.solve(H @ P @ H.T + np.eye(D_Y), H @ P).T @ H)
            P, product = B @ P @ A.T, B @ product
        return P, np.linalg.norm(product, 2)

    (P_t, b_P), (Q_t, b_Q) = run(Z @ Z.T), run(W @ W.T)
    return np.linalg.norm(P_t - Q_t, 2) <= b_P * np.linalg.norm(Z @ Z.T - W @ W.T, 2) * b_Q


def plain_rate(check, examples, second_covariance):
    """The outcomes are collected, not asserted: a rounding failure would start the shrinker."""
    outcomes = []

    @settings(max_examples=examples, deadline=None, database=None, phases=[Phase.generate], derandomize=True,
              suppress_health_check=list(HealthCheck))  # fmt: skip
    @given(matrices(D, D), matrices(D_Y, D), matrices(D, D), matrices(D, D) if second_covariance else st.none())
    def test(A, H, Z, W):
        outcomes.append(check(A, H, Z, W))

    start = time.process_time()
    test()
    return len(outcomes) / (time.process_time() - start)


def stress_record(claim, workers=1, seconds=20):
    with tempfile.TemporaryDirectory() as out:
        options = f"-n {workers} --dimension {D} --horizon {T} --duration {seconds}".split()
        command = [sys.executable, "-m", "riccati_verify", "stress", claim, *options, "--out", out]
        subprocess.run(command, check=True, capture_output=True)
        return json.loads(Path(out, "report.json").read_text())["claims"][0]


if __name__ == "__main__":
    threadpool_limits(1)
    rows = [
        ("prop18.closed-loop", "mpmath.matrix", plain_rate(closed_loop_in_mpmath, 100, False), 100),
        ("prop18.norm", "NumPy", plain_rate(norm_bound_in_numpy, 1000, True), 20),
    ]
    for claim, library, plain, target in rows:
        record = stress_record(claim)
        ours = record["cases"] / record["seconds"]
        print(f"stress {claim}: {ours:,.0f} decided cases a second, Hypothesis on {library} {plain:,.1f}: "
              f"{ours / plain:.0f}× (target {target}×)")  # fmt: skip
    one, two = (stress_record("prop18.closed-loop", workers)["cases"] for workers in (1, 2))
    print(f"two workers beside one: {two:,} and {one:,} cases, {two / one:.2f}× (target 1.8×)")
