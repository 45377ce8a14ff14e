"""The least C_0 of (18) and C_init of (20) that particular laws allow. All have P0 = I, and L = log(4/δ)."""

import numpy as np
from mpmath import mp
from scipy.integrate import quad

from riccati_verify.arithmetic import Mpmath, chi_square_distribution, chi_square_tail, eye, using
from riccati_verify.theory.sampling import relative_covariance_scale, sample_covariances, size_threshold

TRIALS = 20_000


def needed_C_0(error, d, N, delta):
    return float(error / relative_covariance_scale(d, N, delta, C_0=1))


def C_0_simulated(d, delta, N=10**6):
    errors = np.linalg.eigvalsh(sample_covariances(eye(d), N, TRIALS, np.random.RandomState(0)) - np.eye(d))
    return needed_C_0(np.quantile(abs(errors).max(axis=-1), 1 - delta / 4), d, N, delta)


def C_0_two_members(d):
    """The error is χ²_d - 1. Each level x sets the δ at which it is the quantile."""
    with using(Mpmath()):
        return max(needed_C_0(x - 1, d, 2, 4 * chi_square_tail(d, x)) for x in d * np.linspace(4, 12, 33))


def C_init_scalar(n):
    """The variance is χ²_n / n, and must lie in [1/4, 2] except with probability 3δ/4."""
    with using(Mpmath()):
        delta = (chi_square_distribution(n, n / 4) + chi_square_tail(n, 2 * n)) * 4 / 3
        return float(n / size_threshold(1, 1, delta, C_init=1)), mp.nstr(delta, 2)


def rate(y, x):
    """The largest eigenvalue of P0^N exceeds x with probability about exp(-N rate), as N → ∞ with d/N = y."""
    low, high = (1 - y**0.5) ** 2, (1 + y**0.5) ** 2
    return quad(lambda s: np.sqrt((s - low) * (s - high)) / (2 * s), high, x)[0]


def C_0_in_the_limit(y):
    levels = 1 + (2 * y**0.5 + y) * np.linspace(1.05, 12, 220)
    return max((x - 1) / (z**0.5 + z) for x in levels for z in [y + rate(y, x)])


def C_init_in_the_limit():
    return max((1 / (y + rate(y, 2)), y) for y in np.linspace(1e-6, (2**0.5 - 1) ** 2, 200, endpoint=False))


if __name__ == "__main__":
    for d in (1, 5, 20):
        print(f"C_0, simulated, d = {d}, N = 10^6, δ = 0.01: {C_0_simulated(d, 0.01):.2f}")
    for d in (30, 100, 300, 10_000):
        print(f"C_0, exact, d = {d}, N = 2, worst δ: {C_0_two_members(d):.3f}")
    for y in (1e-6, 1e-2, 1, 1e2, 1e6):
        print(f"C_0, large deviations, d/N = {y:g}: {C_0_in_the_limit(y):.3f}")
    for n in (30, 450, 10_000):
        print("C_init, exact, d = 1, N = {}: {:.2f} at δ = {}".format(n + 1, *C_init_scalar(n)))
    print("C_init, large deviations: {:.2f} at d/N = {:.3f}".format(*C_init_in_the_limit()))
