"""The thirty true twins of the conjectures in false_claims.py.

A model wrote them and their proof sketches without running the search.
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


@claim("noise-sensitivity", kind="bound", cases=linear_models(R2="noise"))
def noise_sensitivity(A, H, R, R2, P):
    """Changing the noise from R to R₂ moves the analysis by at most |P|² |H|² |R⁻¹| |R₂⁻¹| |R − R₂|.

    Proof: The difference is K (R − R₂) K₂', and |K| ≤ |P| |H| |R⁻¹|.
    """
    first, second = analysis(System(A, H, R), P), analysis(System(A, H, R2), P)
    bound = norm(P) ** 2 * norm(H) ** 2 * norm(inv(R)) * norm(inv(R2)) * norm(R - R2)
    return AtMost(norm(first - second), bound, terms=(P,))


@claim("increment-size", kind="bound", cases=ensemble_runs(max_t=0))
def increment_size(system, members, observations):
    """The ensemble's increment K v is at most √|P| / 2 times the whitened length of the innovation v.

    Proof: K R^(1/2) = P^(1/2) M'(I + MM')⁻¹ with M = R^(-1/2) H P^(1/2), and σ / (1 + σ²) ≤ 1/2.
    """
    ensemble = Ensemble.of(members)
    v = observations[0] - system.H @ ensemble.mean
    length = sqrt(entry(v.T @ solve(system.R, v)))
    return AtMost(norm(ensemble_gain(system, ensemble) @ v), sqrt(norm(ensemble.covariance)) * length / 2)


@claim("bucy-loss", kind="bound", cases=continuous_models())
def bucy_loss(A, H, R, Q, P, s):
    """Without drift, observing for a time s lowers P + sQ by at most s |G| (|P| + s |Q|)².

    Proof: The loss is the integral of P(u) G P(u), and 0 ⪯ P(u) ⪯ P + sQ.
    """
    system, free = System(0 * A, H, R), P + s * Q
    loss = norm(free - continuous_flow(system, Q, P, s))
    return AtMost(loss, s * norm(system.G) * (norm(P) + s * norm(Q)) ** 2, terms=(free,))


@claim("tenfold-noise", kind="bound", cases=trajectories(max_t=0))
def tenfold_noise(system, P):
    """A gain that overstates R tenfold has an error covariance of at most 121/40 times the optimal one.

    Proof: Diagonalize P and G together: (100 + x)(1 + x) / (10 + x)² is largest at x = 10.
    """
    K = gain(System(system.A, system.H, 10 * system.R), P)
    F = system.identity - K @ system.H
    return Loewner((F @ P @ F.T + K @ system.R @ K.T).symmetrized(), analysis(system, P) * 121 / 40, terms=(P,))


@claim("inflation-in-data-space", kind="bound", cases=linear_models())
def inflation_in_data_space(A, H, R, P):
    """Inflating the anomalies by 10% adds at most R / 21 to the analysis covariance of Hu.

    Proof: Whiten: 1 / (1 + x) − 1 / (1 + 1.21 x) is largest at x = 1 / 1.1.
    """
    plain, inflated = (R @ solve(H @ X @ H.T + R, R) for X in (P, P * 121 / 100))
    return Loewner((plain - inflated).symmetrized(), R / 21, terms=(R,))


@claim("symmetric-factor", kind="bound", cases=matrices(X="invertible", Y="invertible"))
def symmetric_factor(X, Y):
    """Passing from factors X to symmetric roots √(X'X) stretches Frobenius distances by at most √2.

    Proof: The Araki–Yamagami inequality: |·| is 1-Lipschitz on the symmetric dilations.
    """
    first, second = square_root(X.T @ X), square_root(Y.T @ Y)
    return AtMost(frobenius_norm(first - second), frobenius_norm(X - Y) * sqrt(number(2)), terms=(X, Y))


@claim("jordan-product", kind="bound", cases=class_members(max_stable=0, max_t=0))
def jordan_product(p, p_bar, P, Q):
    """If P and Q lie between p and p̄, then PQ + QP ⪰ p p̄ − 0.25 (p̄ − p)².

    Proof: Write P = c + rU and Q = c + rV with |U|, |V| ≤ 1; then PQ + QP ⪰ (c + r(U + V))² + c² − 2r².
    """
    floor = p * p_bar - (p_bar - p) ** 2 / 4
    return Loewner(floor * eye(P.shape[0]), P @ Q + Q @ P, terms=(P @ Q,))


@claim("ensemble-skewness", kind="bound", cases=ensemble_runs(max_t=0))
def ensemble_skewness(members):
    """The sample skewness of the first variable is at most (N − 2) / √(N − 1).

    Proof: Wilkins's bound: by Lagrange multipliers an extreme sample takes two values, and one outlier is best.
    """
    ensemble = Ensemble.of(members)
    x, N = ensemble.anomalies[0:1, :], ensemble.N
    second, third = entry(x @ x.T) / N, entry(hadamard(x, x) @ x.T) / N
    require(second > 0, "the members differ")
    return AtMost(third / sqrt(second) ** 3, (N - 2) / sqrt(number(N - 1)), terms=(1,))


@claim("modified-cholesky", kind="bound", cases=regression_weights())
def modified_cholesky(B):
    """With regression weights of at most 1, the modified Cholesky factor obeys |(I − B)⁻¹| ≤ 2^(d − 1).

    Proof: By induction the entries at distance k are at most 2^(k − 1); bound the row and column sums.
    """
    d = B.shape[0]
    return AtMost(norm(inv(eye(d) - B)), 2 ** (d - 1))


@claim("polynomial-trend", kind="bound", stacked=True, cases=matrices(P="semidefinite"))
def polynomial_trend(P):
    """A polynomial trend whose coefficients have covariance P has a mean variance on [0, 1] of at most (22/7) Tr P.

    Proof: Hilbert's inequality: the Hilbert matrix has norm below π.
    """
    d = P.shape[0]
    moments = matrix([[number(1) / (i + j + 1) for j in range(d)] for i in range(d)])
    return AtMost(trace(moments @ P), trace(P) * 22 / 7)


@claim("design-volume", kind="bound", cases=bounded_designs())
def design_volume(H):
    """A square design with entries of at most 1 has det(H'H) ≤ d^d.

    Proof: Hadamard's inequality.
    """
    d = H.shape[0]
    return AtMost(det(H) ** 2, number(d) ** d)


@claim("localized-envelope", kind="bound", cases=localized_runs(max_t=0))
def localized_envelope(model, members, observations):
    """The localized analysis covariance is at most J times the block diagonal of the forecast's.

    Proof: Any covariance is at most J times its block diagonal, and each local analysis shrinks its block.
    """
    before = Ensemble.of(members)
    after = localized_analysis(model, before, observations[0])
    return Loewner(after.covariance, model.J * bdiag(before.covariance, model.states))


@claim("thresholding", kind="bound", cases=matrices(C="correlation"))
def thresholding(C):
    """Zeroing the correlations below 1/4 changes a correlation matrix by at most (d − 1) / 4 in norm.

    Proof: Gershgorin's theorem.
    """
    d = C.shape[0]
    small = [[int(bool(4 * abs(entry(C[i : i + 1, j : j + 1])) < 1)) for j in range(d)] for i in range(d)]
    return AtMost(norm(hadamard(matrix(small), C)), number(d - 1) / 4)


@claim("running-mean", kind="bound", cases=error_series())
def running_mean(e, t):
    """The squared errors of the running mean sum to at most 4 times those of the observations.

    Proof: Hardy's inequality.
    """
    total, energy = number(0), number(0)
    for l in range(t):
        total = total + entry(e[l : l + 1, :])
        energy = energy + (total / (l + 1)) ** 2
    return AtMost(energy, entry(e.T @ e) * 4)


@claim("total-leverage", kind="bound", cases=static_targets())
def total_leverage(P, h, r, t):
    """When one sensor watches a static state, its leverages hK sum to at most 1 + 1/2 + ... + 1/t.

    Proof: The l-th leverage is x / (1 + lx) ≤ 1 / l, with x = hPh' / r.
    """
    system, total = System(eye(P.shape[0]), h, r), number(0)
    for _ in range(t):
        total, P = total + entry(h @ gain(system, P)), analysis(system, P)
    return AtMost(total, sum(number(1) / l for l in range(1, t + 1)))


@claim("early-peak", kind="bound", cases=linear_models(A="stable"))
def early_peak(A, t):
    """The transient of a stable model with |A¹⁶| ≤ 1 peaks within 16 steps.

    Proof: Write t = 16q + r, and use submultiplicativity.
    """
    require(norm(A**16) <= 1, "sixteen steps contract")
    return AtMost(norm(A**t), maximum([norm(A**l) for l in range(17)]))


@claim("euler-rotation", kind="bound", cases=time_varying_models())
def euler_rotation(A, P):
    """Over n Euler steps of skew drifts S with h |S| ≤ 1/8, the total variance grows by a factor of at most
    (65/64)^n.

    Proof: |I + hS|² = 1 + h² |S|² for a skew S.
    """
    drifts = [A_l - A_l.T for A_l in A]
    fastest, start = maximum([norm(S) for S in drifts]), trace(P)
    require(fastest > 0, "something rotates")
    for S in drifts:
        F = eye(P.shape[0]) + S / (8 * fastest)
        P = F @ P @ F.T
    return AtMost(trace(P), start * (number(65) / 64) ** len(A))


@claim("climate-sensitivity", kind="bound", cases=stable_pairs())
def climate_sensitivity(A, B):
    """Stationary covariances under unit noise obey |X − Y| ≤ |X| |Y| (|A| + |B|) |A − B|.

    Proof: X − Y solves A's Stein equation with the source AYA' − BYB', and that solution map has norm |X|.
    """
    I = eye(A.shape[0])
    X, Y = stein(A, I), stein(B, I)
    size = norm(X) * norm(Y)
    return AtMost(norm(X - Y), size * (norm(A) + norm(B)) * norm(A - B), terms=(X, Y))


@claim("steady-margin", kind="bound", cases=noisy_trajectories(max_t=0))
def steady_margin(system, Q):
    """The steady closed loop has a spectral radius of at most 1 − 0.5 λmin(Q) / |P|.

    Proof: P ⪰ BPB' + Q on a left eigenvector gives ρ² ≤ 1 − λmin(Q) / |P|; and √(1 − x) ≤ 1 − x/2.
    """
    P = noisy_steady_state(system, Q)
    return AtMost(spectral_radius(closed_loop(system, P)), 1 - smallest_eigenvalue(Q) / norm(P) / 2)


@claim("bias-response", kind="bound", stacked=True, cases=matrices(A="stable"))
def bias_response(A):
    """The response to a constant bias, |(I − A)⁻¹|, is at most 2 times the stationary covariance under unit noise.

    Proof: With v = (I − A')y, the Stein equation gives |y|² = 2 v'Xy − v'Xv ≤ 2 |v| |X| |y|.
    """
    I = eye(A.shape[0])
    return AtMost(norm(inv(I - A)), norm(stein(A, I)) * 2)


@claim("bucy-gain-reduction", kind="bound", cases=continuous_models())
def bucy_gain_reduction(A, H, R, Q):
    """The steady Kalman–Bucy filter stays stable with half of its gain.

    Proof: With B = A − PG/2 the Riccati equation reads BP + PB' = −Q, and P ≻ 0.
    """
    system = System(A, H, R)
    B = A - continuous_steady_state(system, Q) @ system.G / 2
    return AtMost(spectral_radius(expm(B / (1 + norm(B)))), 1)


@claim("coupled-growth", kind="bound", cases=localized_runs(max_t=0))
def coupled_growth(model):
    """The spectral radius of the coupled model is at most ε above the norm of the uncoupled one.

    Proof: ρ(A) ≤ |D| + ε |𝓔|, and |𝓔| ≤ 1 by Schur's test.
    """
    return AtMost(spectral_radius(model.A), norm(bdiag(model.A, model.states)) + model.epsilon)


@claim("sixth-moment", kind="bound", arithmetics=RATIONAL, cases=matrices(P="definite", Q="definite"))
def sixth_moment(P, Q):
    """For covariances, the mixed moment Tr(PQPQPQ) is not negative.

    Proof: PQ is similar to the definite P^(1/2) Q P^(1/2).
    """
    return AtMost(0, trace(P @ Q @ P @ Q @ P @ Q))


@claim("gain-order", kind="bound", cases=ordered_pairs("definite", R="definite"))
def gain_order(X, Y, R):
    """With every variable observed, a smaller prior has a gain of at most √κ(R) times the norm.

    Proof: K is similar by R^(1/2) to a symmetric matrix that is monotone in the prior, and ρ(K) ≤ |K|.
    """
    I = eye(X.shape[0])
    system = System(I, I, R)
    return AtMost(norm(gain(system, X)), sqrt(norm(R) * norm(inv(R))) * norm(gain(system, Y)))


@claim("variance-cap", kind="bound", cases=ordered_pairs("semidefinite"))
def variance_cap(X, Y):
    """Capping eigenvalues at 1 keeps the order of covariances up to a factor of 2.

    Proof: x / (1 + x) ≤ min(x, 1) ≤ 2x / (1 + x), and x / (1 + x) is operator monotone.
    """
    first, second = (spectral_function(lambda x: (x + 1 - abs(x - 1)) / 2, M) for M in (X, Y))
    return Loewner(first, second * 2, terms=(X, Y, eye(X.shape[0])))


@claim("root-of-sum", kind="bound", cases=matrices(P="definite", Q="definite"))
def root_of_sum(P, Q):
    """Adding noise by adding roots is safe in norm: |√(P + Q)| ≤ |√P + √Q|.

    Proof: The Ando–Zhan inequality for operator monotone functions.
    """
    joint, added = square_root(P + Q), square_root(P) + square_root(Q)
    return AtMost(norm(joint), norm(added))


@claim("sensor-synergy", kind="bound", cases=two_sensors())
def sensor_synergy(P, H, r):
    """Two sensors together remove at most κ(P) times the sum of the variances that each removes alone.

    Proof: For P = I this is Rotfel'd's inequality for x / (1 + x); whitening costs κ(P).
    """

    def removed(rows):
        system = System(eye(P.shape[0]), rows, entry(r) * eye(rows.shape[0]))
        return trace(gain(system, P) @ rows @ P)

    return AtMost(removed(H), norm(P) * norm(inv(P)) * (removed(H[0:1, :]) + removed(H[1:2, :])))


@claim("analysis-lipschitz", kind="bound", cases=trajectory_pairs(max_t=0))
def analysis_lipschitz(system, P, Q):
    """With a = √(|P| |G|) / 2 and b likewise for Q, |Ψ(P) − Ψ(Q)| ≤ (1 + a)(1 + b) |P − Q|.

    Proof: The difference is (I − K(P)H)(P − Q)(I − K(Q)H)', and |K(P)H| ≤ a.
    """
    a, b = (sqrt(norm(X) * norm(system.G)) / 2 for X in (P, Q))
    return AtMost(norm(analysis(system, P) - analysis(system, Q)), (1 + a) * (1 + b) * norm(P - Q), terms=(P, Q))


@claim("gain-difference", cases=trajectory_pairs(max_t=0))
def gain_difference(system, P, Q):
    """K(P) − K(Q) = (I − K(P)H)(P − Q) H' R⁻¹ (I − HK(Q)).

    Proof: Multiply by S(Q) on the right, and use I − HK = R S⁻¹.
    """
    H, K = system.H, gain(system, Q)
    rest = eye(system.d_y) - H @ K
    precision = inv(system.R) @ rest
    return Equal(gain(system, P) - K, analysis_factor(system, P) @ (P - Q) @ H.T @ precision)


@claim("slight-inflation", cases=trajectories(max_t=0))
def slight_inflation(system, P):
    """With δ = 2⁻⁴⁰, F = I − K(P)H and F₊ the same for (1 + δ)P, Ψ((1 + δ)P) = Ψ(P) + δ F₊ P F'.

    Proof: The difference formula for Ψ.
    """
    delta = number(1) / 2**40
    inflated = (1 + delta) * P
    F, F_plus = analysis_factor(system, P), analysis_factor(system, inflated)
    return Equal(analysis(system, inflated), analysis(system, P) + delta * F_plus @ P @ F.T)
