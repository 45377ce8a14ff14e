"""Our filters beside DAPPER's and SciPy's, on the same inputs. `make bench` runs this.

Times are process CPU on one thread: the least of several rounds, in which the rivals take turns.
"""

import time
from functools import partial

import numpy as np
from dapper.da_methods.ensemble import EnKF_analysis, local_analyses
from dapper.tools.matrices import CovMat
from dapper.tools.randvars import GaussRV
from scipy import sparse
from scipy.linalg import solve_discrete_are
from threadpoolctl import threadpool_limits

from riccati_verify import etkf, kalman_update, localized_etkf, steady_covariance

rng = np.random.default_rng(0)


def milliseconds(*functions, rounds=7):
    best = np.full(len(functions), np.inf)
    for _ in range(rounds):
        for i, function in enumerate(functions):
            start, calls = time.process_time(), 0
            while (spent := time.process_time() - start) < 0.04:
                function()
                calls += 1
            best[i] = min(best[i], 1000 * spent / calls)
    return best


def compare(work, ours, *peers):
    """Against the fastest of the peer's variants, after checking that they compute what we do."""
    answer = ours()
    assert all(abs(peer() - answer).max() < 1e-5 * abs(answer).max() for peer in peers), work
    our_time, *peer_times = milliseconds(ours, *peers)
    print(f"| {work} | {our_time:.3g} | {min(peer_times):.3g} | {min(peer_times) / our_time:.1f}× |", flush=True)


def ensemble(d, d_y, N, variance=1.0, rank=None):
    """Evenly spaced variables are observed. DAPPER is spared the transposing, and keeps R's factors between calls."""
    E = rng.normal(size=(d, N)) if rank is None else rng.normal(size=(d, rank)) @ rng.normal(size=(rank, N))
    observed, R, y = np.arange(d_y) * (d // d_y), np.full(d_y, variance), rng.normal(size=d_y)
    H, rows, noise = sparse.eye_array(d, format="csr")[observed], E.T.copy(), GaussRV(C=CovMat(R, "diag"))
    variants = ("Sqrt", "Sqrt svd", "Sqrt sS") if rank is None else ("Sqrt svd", "Sqrt sS")  # "Sqrt" loses digits
    peers = [lambda v=v: EnKF_analysis(rows, rows[:, observed], noise, y, v).T for v in variants]
    note = "" if variance == 1 else f", R = {variance:g}" + (f", rank {rank}" if rank else "")
    compare(f"`etkf`, (d, d_y, N) = ({d}, {d_y}, {N}){note}", lambda: etkf(E, H, R, y), *peers)


def blocks(J):
    return rng.normal(size=(4 * J, 20)), np.tile(np.eye(4)[::2], (J, 1, 1)), np.ones((J, 2)), rng.normal(size=2 * J)


def localized(J):
    E, H, R, y = blocks(J)
    rows, noise, batches = E.T.copy(), CovMat(R.ravel(), "diag"), list(np.arange(4 * J).reshape(J, 4))
    tapers = [(near, np.ones(2)) for near in np.arange(2 * J).reshape(J, 2)]

    def peer():
        return local_analyses(rows.copy(), rows[:, ::2], noise, y, batches, lambda batch: tapers[batch[0] // 4])[0].T

    work = f"`localized_etkf`, {J:,} blocks of 4 states and 2 observations, N = 20"
    compare(work, lambda: localized_etkf(E, H, R, y), peer)
    H_list, R_list = list(H), list(R)
    compare("the same, with the blocks in lists", lambda: localized_etkf(E, H_list, R_list, y), peer)


def steady(d, r_u, q):
    V = rng.normal(size=(d, d)) / np.sqrt(d) + 2 * np.eye(d)
    A = V @ np.diag(np.r_[rng.uniform(1.1, 2, r_u), rng.uniform(-0.9, 0.9, d - r_u)]) @ np.linalg.inv(V)
    H, R, Q = rng.normal(size=(20, d)), np.eye(20), q * np.eye(d)
    work = f"`steady_covariance`, Q = {'I' if q else 0}, d = {d}, r_u = {r_u}"
    compare(work, lambda: steady_covariance(A, H, R, Q), lambda: solve_discrete_are(A.T, H.T, Q, R))


def small(d=4, d_y=2, N=10):
    """Against the textbook's formulas in NumPy, which check nothing and lose digits at a tiny R."""
    E, H, R, y = rng.normal(size=(d, N)), rng.normal(size=(d_y, d)), np.ones(d_y), rng.normal(size=d_y)
    m, P, A = E.mean(axis=1), np.cov(E), np.diag(np.linspace(0.3, 1.5, d)) + rng.normal(size=(d, d)) / 10

    def plain_etkf():
        mean = E.mean(axis=1, keepdims=True)
        X = E - mean
        Y = H @ X
        values, V = np.linalg.eigh((Y.T / R) @ Y + (N - 1) * np.eye(N))
        weights = (V / values) @ (V.T @ (Y.T @ ((y - H @ mean[:, 0]) / R)))
        return mean + X @ (weights[:, None] + (V * np.sqrt((N - 1) / values)) @ V.T)

    def plain_kalman():
        K = np.linalg.solve(H @ P @ H.T + np.diag(R), H @ P).T
        return m + K @ (y - H @ m), P - K @ H @ P

    compare(f"`etkf`, ({d}, {d_y}, {N}), against NumPy", lambda: etkf(E, H, R, y), plain_etkf)
    compare("`kalman_update`, the same", lambda: kalman_update(m, P, H, R, y)[1], lambda: plain_kalman()[1])
    for Q in (np.zeros((d, d)), np.eye(d)):
        ours, peer = partial(steady_covariance, A, H, R, Q), partial(solve_discrete_are, A.T, H.T, Q, np.diag(R))
        compare(f"`steady_covariance`, d = {d}, Q = {'I' if Q.any() else 0}, against SciPy", ours, peer)


with threadpool_limits(1):
    print("| work | ours, ms | peer, ms | ratio |\n|---|---|---|---|")
    ensemble(1000, 500, 50)
    ensemble(10_000, 2000, 100)
    ensemble(1000, 500, 50, variance=1e-8)
    ensemble(1000, 500, 50, variance=1e-4, rank=20)
    ensemble(2000, 300, 80, variance=1e-6, rank=70)
    ensemble(400, 30, 40, variance=1e-4, rank=10)
    localized(1000)
    steady(200, 10, 0)
    steady(200, 10, 1)
    small()
    print("\n| blocks | `localized_etkf`, µs for each block |\n|---|---|")
    for J in (1000, 10_000, 100_000):
        inputs = blocks(J)
        print(f"| {J:,} | {1000 * milliseconds(lambda inputs=inputs: localized_etkf(*inputs), rounds=3)[0] / J:.2f} |")
