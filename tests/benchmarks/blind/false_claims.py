"""Thirty false conjectures that the search was not tuned on. docs/measurements.md gives its first score.

A model wrote them without running the search. Each comment gives a counterexample; true_claims.py has the twins.
Throughout, G = H'R⁻¹H and |·| is the spectral norm.
"""

import numpy as np

from riccati_strategies import (
    class_members,
    continuous_models,
    draw_covariance,
    draw_matrix,
    draw_stable,
    ensemble_runs,
    family,
    linear_models,
    localized_runs,
    matrices,
    noisy_trajectories,
    ordered_pairs,
    time_varying_models,
    trajectories,
    trajectory_pairs,
)
from riccati_verify import RATIONAL, AtMost, Equal, Loewner, claim, require
from riccati_verify.arithmetic import (
    det,
    entry,
    expm,
    eye,
    frobenius_norm,
    hadamard,
    inv,
    matrix,
    maximum,
    norm,
    number,
    smallest_eigenvalue,
    solve,
    spectral_function,
    spectral_radius,
    sqrt,
    square_root,
    stein,
    trace,
)
from riccati_verify.theory.blocks import bdiag
from riccati_verify.theory.continuous import continuous_flow, continuous_steady_state
from riccati_verify.theory.ensemble import Ensemble, ensemble_gain
from riccati_verify.theory.localized import localized_analysis
from riccati_verify.theory.noisy import noisy_steady_state
from riccati_verify.theory.riccati import analysis, analysis_factor, closed_loop, gain
from riccati_verify.theory.system import System


@family
def regression_weights(draw):
    """Strictly lower triangular weights B between -1 and 1, of each variable on the earlier ones."""
    d = draw.dimension(2)
    return {"B": np.tril(np.clip(draw.reals(d, d), -1, 1), -1)}


@family
def bounded_designs(draw):
    """As many sensors as variables, with entries between -1 and 1."""
    d = draw.dimension(1)
    return {"H": np.clip(draw.reals(d, d), -1, 1)}


@family
def error_series(draw):
    """t scalar observation errors."""
    t = draw.horizon(1)
    return {"e": draw.reals(t, 1), "t": t}


@family
def static_targets(draw):
    """A prior P, and one sensor h of noise variance r that is read t times."""
    d = draw.dimension(1)
    return {
        "P": draw_covariance(draw, d),
        "h": draw_matrix(draw, 1, d),
        "r": draw_covariance(draw, 1, 1),
        "t": draw.horizon(1),
    }


@family
def stable_pairs(draw):
    """Two stable models of one dimension."""
    d = draw.dimension(1)
    return {"A": draw_stable(draw, d), "B": draw_stable(draw, d)}


@family
def two_sensors(draw):
    """A definite prior P, and two independent sensors in the rows of H, each of noise variance r."""
    d = draw.dimension(2)
    return {"P": draw_covariance(draw, d, d), "H": draw_matrix(draw, 2, d), "r": draw_covariance(draw, 1, 1)}


# Counterexample: A = R = 1, R2 = 2, H = 16, P = 2^-8. Ratio 5.33333.
@claim("noise-sensitivity", kind="bound", cases=linear_models(R2="noise"))
def noise_sensitivity(A, H, R, R2, P):
    """Changing the noise from R to R₂ moves the analysis by at most |P|² |H| |R⁻¹| |R₂⁻¹| |R − R₂|."""
    first, second = analysis(System(A, H, R), P), analysis(System(A, H, R2), P)
    bound = norm(P) ** 2 * norm(H) * norm(inv(R)) * norm(inv(R2)) * norm(R - R2)
    return AtMost(norm(first - second), bound, terms=(P,))


# Counterexample: A = 2, H = 8, R = 1, members = [1/16, −1/16], y = 1. Ratio 10.6667.
@claim("increment-size", kind="bound", cases=ensemble_runs(max_t=0))
def increment_size(system, members, observations):
    """The ensemble's increment K v is at most |P| / 2 times the whitened length of the innovation v."""
    ensemble = Ensemble.of(members)
    v = observations[0] - system.H @ ensemble.mean
    length = sqrt(entry(v.T @ solve(system.R, v)))
    return AtMost(norm(ensemble_gain(system, ensemble) @ v), norm(ensemble.covariance) * length / 2)


# Counterexample: A = 0, H = R = Q = P = 1, s = 1/16. Ratio 14.173.
@claim("bucy-loss", kind="bound", cases=continuous_models())
def bucy_loss(A, H, R, Q, P, s):
    """Without drift, observing for a time s lowers P + sQ by at most s² |G| (|P| + s |Q|)²."""
    system, free = System(0 * A, H, R), P + s * Q
    loss = norm(free - continuous_flow(system, Q, P, s))
    return AtMost(loss, s**2 * norm(system.G) * (norm(P) + s * norm(Q)) ** 2, terms=(free,))


# Counterexample: A = 2, H = R = 1, P = 10. Ratio 1.00833.
@claim("tenfold-noise", kind="bound", cases=trajectories(max_t=0))
def tenfold_noise(system, P):
    """A gain that overstates R tenfold has an error covariance of at most 3 times the optimal one."""
    K = gain(System(system.A, system.H, 10 * system.R), P)
    F = system.identity - K @ system.H
    return Loewner((F @ P @ F.T + K @ system.R @ K.T).symmetrized(), analysis(system, P) * 3, terms=(P,))


# Counterexample: A = H = R = 1, P = 29/32. Ratio 1.0025.
@claim("inflation-in-data-space", kind="bound", cases=linear_models())
def inflation_in_data_space(A, H, R, P):
    """Inflating the anomalies by 10% adds at most 0.0475 R to the analysis covariance of Hu."""
    plain, inflated = (R @ solve(H @ X @ H.T + R, R) for X in (P, P * 121 / 100))
    return Loewner((plain - inflated).symmetrized(), R * 475 / 10000, terms=(R,))


# Counterexample: X = diag(1, 2^-10), Y = [[1, 1/32], [0, 2^-10]]. Ratio 1.00898.
@claim("symmetric-factor", kind="bound", cases=matrices(X="invertible", Y="invertible"))
def symmetric_factor(X, Y):
    """Passing from factors X to symmetric roots √(X'X) stretches Frobenius distances by at most 1.4."""
    first, second = square_root(X.T @ X), square_root(Y.T @ Y)
    return AtMost(frobenius_norm(first - second), frobenius_norm(X - Y) * 14 / 10, terms=(X, Y))


# Counterexample: A = diag(2, 3), H = [1, 1], R = 1, p = 1, p_bar = 17, P = diag(1, 17), Q = [[11.75, 7.5], [7.5,
# 6.25]].
@claim("jordan-product", kind="bound", cases=class_members(max_stable=0, max_t=0))
def jordan_product(p, p_bar, P, Q):
    """If P and Q lie between p and p̄, then PQ + QP ⪰ p p̄ − 0.245 (p̄ − p)²."""
    floor = p * p_bar - (p_bar - p) ** 2 * 245 / 1000
    return Loewner(floor * eye(P.shape[0]), P @ Q + Q @ P, terms=(P @ Q,))


# Counterexample: A = 2, H = R = 1, N = 24, members = [24, 0, ..., 0]. Ratio 1.14683.
@claim("ensemble-skewness", kind="bound", cases=ensemble_runs(max_t=0))
def ensemble_skewness(members):
    """The sample skewness of the first variable is at most 4."""
    ensemble = Ensemble.of(members)
    x, N = ensemble.anomalies[0:1, :], ensemble.N
    second, third = entry(x @ x.T) / N, entry(hadamard(x, x) @ x.T) / N
    require(second > 0, "the members differ")
    return AtMost(third / sqrt(second) ** 3, 4, terms=(1,))


# Counterexample: d = 9, B = 1 everywhere below the diagonal. Ratio 2.10711.
@claim("modified-cholesky", kind="bound", cases=regression_weights())
def modified_cholesky(B):
    """With regression weights of at most 1, the modified Cholesky factor obeys |(I − B)⁻¹| ≤ d²."""
    d = B.shape[0]
    return AtMost(norm(inv(eye(d) - B)), d**2)


# Counterexample: d = 20, P = vv' with v the leading eigenvector of the Hilbert matrix. Ratio 1.03087.
@claim("polynomial-trend", kind="bound", stacked=True, cases=matrices(P="semidefinite"))
def polynomial_trend(P):
    """A polynomial trend whose coefficients have covariance P has a mean variance on [0, 1] of at most 1.85 Tr P."""
    d = P.shape[0]
    moments = matrix([[number(1) / (i + j + 1) for j in range(d)] for i in range(d)])
    return AtMost(trace(moments @ P), trace(P) * 185 / 100)


# Counterexample: the Hadamard matrix of order 8. Ratio 7.20576.
@claim("design-volume", kind="bound", cases=bounded_designs())
def design_volume(H):
    """A square design with entries of at most 1 has det(H'H) ≤ 2.5^(2d)."""
    d = H.shape[0]
    return AtMost(det(H) ** 2, (number(5) / 2) ** (2 * d))


# Counterexample: J = 8 uncoupled blocks with A = 2, H = 1, R = 1024; every row of members is [1, −1]. Ratio 1.33073.
@claim("localized-envelope", kind="bound", cases=localized_runs(max_t=0))
def localized_envelope(model, members, observations):
    """The localized analysis covariance is at most 6 times the block diagonal of the forecast's."""
    before = Ensemble.of(members)
    after = localized_analysis(model, before, observations[0])
    return Loewner(after.covariance, 6 * bdiag(before.covariance, model.states))


# Counterexample: d = 10, all correlations 15/64. Ratio 1.05469.
@claim("thresholding", kind="bound", cases=matrices(C="correlation"))
def thresholding(C):
    """Zeroing the correlations below 1/4 changes a correlation matrix by at most 2 in norm."""
    d = C.shape[0]
    small = [[int(bool(4 * abs(entry(C[i : i + 1, j : j + 1])) < 1)) for j in range(d)] for i in range(d)]
    return AtMost(norm(hadamard(matrix(small), C)), 2)


# Counterexample: t = 60, e the leading right singular vector of the averaging matrix. Ratio 1.10306.
@claim("running-mean", kind="bound", cases=error_series())
def running_mean(e, t):
    """The squared errors of the running mean sum to at most 2.3 times those of the observations."""
    total, energy = number(0), number(0)
    for l in range(t):
        total = total + entry(e[l : l + 1, :])
        energy = energy + (total / (l + 1)) ** 2
    return AtMost(energy, entry(e.T @ e) * 23 / 10)


# Counterexample: P = 1024, h = r = 1, t = 40. Ratio 1.06924.
@claim("total-leverage", kind="bound", cases=static_targets())
def total_leverage(P, h, r, t):
    """When one sensor watches a static state, its leverages hK sum to at most 4."""
    system, total = System(eye(P.shape[0]), h, r), number(0)
    for _ in range(t):
        total, P = total + entry(h @ gain(system, P)), analysis(system, P)
    return AtMost(total, 4)


# Counterexample: A = [[63/64, 1], [0, 63/64]], t = 40. Ratio 1.70774.
@claim("early-peak", kind="bound", cases=linear_models(A="stable"))
def early_peak(A, t):
    """The transient of a stable model peaks within 16 steps."""
    return AtMost(norm(A**t), maximum([norm(A**l) for l in range(17)]))


# Counterexample: t = 19, A = [[0, 1], [0, 0]] at every time, P = I. Ratio 1.04888.
@claim("euler-rotation", kind="bound", cases=time_varying_models())
def euler_rotation(A, P):
    """Over n Euler steps of skew drifts S with h |S| ≤ 1/8, the total variance grows by a factor of at most 1.3."""
    drifts = [A_l - A_l.T for A_l in A]
    fastest, start = maximum([norm(S) for S in drifts]), trace(P)
    require(fastest > 0, "something rotates")
    for S in drifts:
        F = eye(P.shape[0]) + S / (8 * fastest)
        P = F @ P @ F.T
    return AtMost(trace(P), start * 13 / 10)


# Counterexample: A = 63/64, B = 255/256. Ratio 4.0315.
@claim("climate-sensitivity", kind="bound", cases=stable_pairs())
def climate_sensitivity(A, B):
    """Stationary covariances under unit noise obey |X − Y| ≤ 8 max(|X|, |Y|) (|A| + |B|) |A − B|."""
    I = eye(A.shape[0])
    X, Y = stein(A, I), stein(B, I)
    size = 8 * maximum([norm(X), norm(Y)])
    return AtMost(norm(X - Y), size * (norm(A) + norm(B)) * norm(A - B), terms=(X, Y))


# Counterexample: A = diag(2, 255/256), H = [1, 0], R = 1, Q = I. Ratio 1.00003.
@claim("steady-margin", kind="bound", cases=noisy_trajectories(max_t=0))
def steady_margin(system, Q):
    """The steady closed loop has a spectral radius of at most 1 − 0.505 λmin(Q) / |P|."""
    P = noisy_steady_state(system, Q)
    return AtMost(spectral_radius(closed_loop(system, P)), 1 - smallest_eigenvalue(Q) / norm(P) * 505 / 1000)


# Counterexample: A = 127/128. Ratio 1.00616.
@claim("bias-response", kind="bound", stacked=True, cases=matrices(A="stable"))
def bias_response(A):
    """The response to a constant bias, |(I − A)⁻¹|, is at most 1.98 times the stationary covariance under unit
    noise."""
    I = eye(A.shape[0])
    return AtMost(norm(inv(I - A)), norm(stein(A, I)) * 198 / 100)


# Counterexample: A = H = R = 1, Q = 2^-8. Ratio 1.01886.
@claim("bucy-gain-reduction", kind="bound", cases=continuous_models())
def bucy_gain_reduction(A, H, R, Q):
    """The steady Kalman–Bucy filter stays stable with 49% of its gain."""
    system = System(A, H, R)
    B = A - continuous_steady_state(system, Q) @ system.G * 49 / 100
    return AtMost(spectral_radius(expm(B / (1 + norm(B)))), 1)


# Counterexample: two blocks A = [[2, 64], [0, 2]], H = [1, 0], R = 1; α = 2, ε = 1/4, 𝓔_12 = 𝓔_21 = (3/32) e₂e₁'. Ratio
# 1.43322.
@claim("coupled-growth", kind="bound", cases=localized_runs(max_t=0))
def coupled_growth(model):
    """The spectral radius of the coupled model is at most ε above the spectral radius of the uncoupled one."""
    return AtMost(spectral_radius(model.A), spectral_radius(bdiag(model.A, model.states)) + model.epsilon)


# Counterexample: P = [[1, 20, 210], [20, 402, 4240], [210, 4240, 44903]], Q = [[36501, −3820, 190], [−3820, 401, −20],
# [190, −20, 1]]; the trace is −3164.
@claim("sixth-moment", kind="bound", arithmetics=RATIONAL, cases=matrices(P="definite", Q="definite"))
def sixth_moment(P, Q):
    """For covariances, the mixed moment Tr(PQP²Q²) is not negative."""
    return AtMost(0, trace(P @ Q @ P @ P @ Q @ Q))


# Counterexample: X = [[1, 32], [32, 1025]], Y = 2^16 I, R = diag(1, 1024). Ratio 5.33516.
@claim("gain-order", kind="bound", cases=ordered_pairs("definite", R="definite"))
def gain_order(X, Y, R):
    """With every variable observed, a smaller prior has a gain of at most twice the norm."""
    I = eye(X.shape[0])
    system = System(I, I, R)
    return AtMost(norm(gain(system, X)), 2 * norm(gain(system, Y)))


# Counterexample: X = [[1, 1/8], [1/8, 1/64]], Y = diag(257, 257/16384). Ratio 1.03442.
@claim("variance-cap", kind="bound", cases=ordered_pairs("semidefinite"))
def variance_cap(X, Y):
    """Capping eigenvalues at 1 keeps the order of covariances up to a factor of 1.9."""
    first, second = (spectral_function(lambda x: (x + 1 - abs(x - 1)) / 2, M) for M in (X, Y))
    return Loewner(first, second * 19 / 10, terms=(X, Y, eye(X.shape[0])))


# Counterexample: P = diag(1, 2^-20), Q = [[1, 1/32], [1/32, 2^-10 + 2^-20]]. Ratio 4.53597.
@claim("root-of-sum", kind="bound", cases=matrices(P="definite", Q="definite"))
def root_of_sum(P, Q):
    """Adding noise by adding roots is safe up to a factor of 2: √(P + Q) ⪯ 2 (√P + √Q)."""
    joint, added = square_root(P + Q), square_root(P) + square_root(Q)
    return Loewner(joint, 2 * added)


# Counterexample: P = diag(1, 64), H = [[1, 0], [1, 1/64]], r = 2^-12. Ratio 2.12432.
@claim("sensor-synergy", kind="bound", cases=two_sensors())
def sensor_synergy(P, H, r):
    """Two sensors together remove at most 10 times the sum of the variances that each removes alone."""

    def removed(rows):
        system = System(eye(P.shape[0]), rows, entry(r) * eye(rows.shape[0]))
        return trace(gain(system, P) @ rows @ P)

    return AtMost(removed(H), 10 * (removed(H[0:1, :]) + removed(H[1:2, :])))


# Counterexample: A = diag(2, 1/2), H = [1, 0], R = 1, P = [[1, 32], [32, 1024]], Q = P + diag(1/16, 0). Ratio 7.52628.
@claim("analysis-lipschitz", kind="bound", cases=trajectory_pairs(max_t=0))
def analysis_lipschitz(system, P, Q):
    """With a = √(|P| |G|) / 2 and b likewise for Q, |Ψ(P) − Ψ(Q)| ≤ (1 + a + b) |P − Q|."""
    a, b = (sqrt(norm(X) * norm(system.G)) / 2 for X in (P, Q))
    return AtMost(norm(analysis(system, P) - analysis(system, Q)), (1 + a + b) * norm(P - Q), terms=(P, Q))


# Counterexample: A = 2, H = [1; 1], R = diag(1, 2), P = 2, Q = 1.
@claim("gain-difference", cases=trajectory_pairs(max_t=0))
def gain_difference(system, P, Q):
    """K(P) − K(Q) = (I − K(P)H)(P − Q) H' (I − HK(Q)) R⁻¹."""
    H, K = system.H, gain(system, Q)
    rest = eye(system.d_y) - H @ K
    precision = rest @ inv(system.R)
    return Equal(gain(system, P) - K, analysis_factor(system, P) @ (P - Q) @ H.T @ precision)


# Counterexample: A = 2, H = R = P = 1; the gap is about δ² / 8.
@claim("slight-inflation", cases=trajectories(max_t=0))
def slight_inflation(system, P):
    """With δ = 2⁻⁴⁰, F = I − K(P)H and F₊ the same for (1 + δ)P, Ψ((1 + δ)P) = Ψ(P) + δ F₊ P F₊'."""
    delta = number(1) / 2**40
    inflated = (1 + delta) * P
    F_plus = analysis_factor(system, inflated)
    return Equal(analysis(system, inflated), analysis(system, P) + delta * F_plus @ P @ F_plus.T)
