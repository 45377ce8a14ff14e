"""Right implementations, each written in another way. None may be called wrong."""

import numpy as np
from numpy.linalg import cholesky, eigh, inv, qr, solve
from scipy.linalg import solve_triangular

import riccati_verify

rng = np.random.default_rng(0)


def centred(E):
    m = E.mean(axis=1)
    return m, E - m[:, None], E.shape[1] - 1


def whitened(H, R, y):
    L = cholesky(R)
    H, y = H.copy(), y.copy()
    for i in range(len(y)):
        H[i], y[i] = (H[i] - L[i, :i] @ H[:i]) / L[i, i], (y[i] - L[i, :i] @ y[:i]) / L[i, i]
    return H, y


def gain(P, H, R):
    return solve(H @ P @ H.T + R, H @ P).T


def symmetric_etkf(E, H, R, y):
    m, X, n = centred(E)
    Y = H @ X
    C = solve(R, Y).T
    values, V = eigh(n * np.eye(n + 1) + C @ Y)
    w = (V / values) @ V.T @ C @ (y - H @ m)
    return m[:, None] + X @ (w[:, None] + (V * np.sqrt(n / values)) @ V.T)


def rotated_etkf(E, H, R, y):
    """Followed by a random rotation that keeps the mean."""
    m, X, n = centred(symmetric_etkf(E, H, R, y))
    B = qr(np.column_stack([np.ones(n + 1), np.eye(n + 1, n)]))[0][:, 1:]
    return m[:, None] + X @ B @ qr(rng.normal(size=(n, n)))[0] @ B.T


def gain_and_transform(E, H, R, y):
    """Algorithm 1 as printed, with explicit inverses."""
    m, X, n = centred(E)
    Y = H @ X
    values, V = eigh(np.eye(n + 1) + Y.T @ inv(R) @ Y / n)
    K = X @ Y.T @ inv(Y @ Y.T + n * R)
    return (m + K @ (y - H @ m))[:, None] + X @ (V / np.sqrt(values)) @ V.T


def serial_ensrf(E, H, R, y):
    m, X, n = centred(E)
    for h, datum in zip(*whitened(H, R, y), strict=True):
        Y = h @ X
        s = Y @ Y / n + 1
        k = X @ Y / n / s
        m, X = m + k * (datum - h @ m), X - np.outer(k, Y) / (1 + s**-0.5)
    return m[:, None] + X


def eakf(E, H, R, y):
    """Adjust each observed quantity, then regress the increments on to the state."""
    for h, datum in zip(*whitened(H, R, y), strict=True):
        m, X, n = centred(E)
        Y = h @ X
        if (variance := Y @ Y / n) > 0:
            shift = variance / (1 + variance) * (datum - h @ m)
            E = E + np.outer(X @ Y / n / variance, shift + np.expm1(-np.log1p(variance) / 2) * Y)
    return E


def etkf_by_rows(E, H, R, y):
    return symmetric_etkf(E.T, H, R, y).T


def etkf_for_diagonal_r(E, H, R, y):
    return symmetric_etkf(E, H, np.diag(R.diagonal()), y)


def single_precision_etkf(E, H, R, y):
    assert E.dtype == np.float32
    m, X, n = centred(E)
    H, y = whitened(H, R, y)
    U, sigma, Vt = np.linalg.svd(H @ X / n**0.5, full_matrices=False)
    w = Vt.T @ (sigma / (1 + sigma**2) * (U.T @ (y - H @ m))) / n**0.5
    return (m + X @ w)[:, None] + X + X @ Vt.T * ((1 + sigma**2) ** -0.5 - 1) @ Vt


def denkf(E, H, R, y):
    m, X, n = centred(E)
    K = gain(X @ X.T / n, H, R)
    return (m + K @ (y - H @ m))[:, None] + X - K @ H @ X / 2


def perturbed_observations(E, H, R, y, centre=False):
    _, X, n = centred(E)
    noise = cholesky(R) @ rng.normal(size=(len(y), n + 1))
    return E + gain(X @ X.T / n, H, R) @ (y[:, None] + (centred(noise)[1] if centre else noise) - H @ E)


def centred_perturbations(E, H, R, y):
    return perturbed_observations(E, H, R, y, centre=True)


def by_blocks(analysis):
    def localized(E, H_blocks, R_blocks, y):
        members = np.split(E, np.cumsum([H.shape[1] for H in H_blocks])[:-1])
        data = np.split(y, np.cumsum([len(H) for H in H_blocks])[:-1])
        return np.vstack(list(map(analysis, members, H_blocks, R_blocks, data)))

    return localized


letkf, local_denkf = by_blocks(symmetric_etkf), by_blocks(denkf)


def joseph(m, P, H, R, y):
    K = gain(P, H, R)
    B = np.eye(len(m)) - K @ H
    return m + K @ (y - H @ m), B @ P @ B.T + K @ R @ K.T


def short_form(m, P, H, R, y):
    K = P @ H.T @ inv(H @ P @ H.T + R)
    return m + K @ (y - H @ m), (np.eye(len(m)) - K @ H) @ P


def pivoted_factor(P):
    Z, rest, floor = np.zeros_like(P), (P + P.T) / 2, 1e-15 * abs(P.diagonal())
    for column in Z.T:
        live = np.where(rest.diagonal() > floor, rest.diagonal(), 0)
        if live[pivot := live.argmax()] > 0:
            column[:] = rest[pivot] / np.sqrt(live[pivot])
            rest = rest - np.outer(column, column)
    return Z


def square_root_kalman(m, P, H, R, y):
    """The array form: one QR factorization of the factors."""
    Z, p = pivoted_factor(P), len(y)
    H, y = whitened(H, R, y)
    post = qr(np.block([[np.eye(p), H @ Z], [np.zeros((len(m), p)), Z]]).T, mode="r").T
    return m + post[p:, :p] @ solve(post[:p, :p], y - H @ m), post[p:, p:] @ post[p:, p:].T


def eigenvector_roots(m, P, H, R, y):
    """Loses the small variables where correlated ones have mixed units."""
    (p, U), (r, V) = eigh(P), eigh(R)
    Z, W = U * np.sqrt(p.clip(0)), (V / np.sqrt(r)).T
    return joseph(m, Z @ Z.T, W @ H, np.eye(len(y)), W @ y)


def information_form(m, P, H, R, y):
    P_a = inv(inv(P) + H.T @ solve(R, H))
    return m + P_a @ H.T @ solve(R, y - H @ m), P_a


def subtractive(m, P, H, R, y):
    K = P @ H.T @ inv(H @ P @ H.T + R)
    return m + K @ (y - H @ m), P - K @ H @ P


def by_cholesky(m, P, H, R, y):
    L = cholesky(H @ P @ H.T + R)
    W = solve_triangular(L, H @ P, lower=True)
    return m + W.T @ solve_triangular(L, y - H @ m, lower=True), (P + P.T) / 2 - W.T @ W


def one_at_a_time(m, P, H, R, y):
    for h, datum in zip(*whitened(H, R, y), strict=True):
        k = P @ h / (s := h @ P @ h + 1)
        m, P = m + k * (datum - h @ m), P - s * np.outer(k, k)
    return m, (P + P.T) / 2


def potter(m, P, H, R, y):
    Z = pivoted_factor(P)
    for h, datum in zip(*whitened(H, R, y), strict=True):
        f = h @ Z
        k = Z @ f / (s := f @ f + 1)
        m, Z = m + k * (datum - h @ m), Z - np.outer(k, f) / (1 + s**-0.5)
    return m, Z @ Z.T


def sigma_points(m, Z, M, alpha, kappa):
    """The mean and covariance of M x, and its covariance with x."""
    d = len(m)
    c = alpha**2 * (d + kappa)
    X = np.vstack([m, m + np.sqrt(c) * Z.T, m - np.sqrt(c) * Z.T])
    weights = np.r_[1 - d / c, np.full(2 * d, 0.5 / c)]
    mean = sum(w * (M @ x) for w, x in zip(weights, X, strict=True))
    Y, weights[0] = X @ M.T - mean, weights[0] + 3 - alpha**2
    return mean, Y.T @ (weights[:, None] * Y), (X - m).T @ (weights[:, None] * Y)


def unscented(m, P, H, R, y, root=cholesky, alpha=1e-3, kappa=0):
    z, S, C = sigma_points(m, root(P), H, alpha, kappa)
    K = C @ inv(S + R)
    P = P - K @ (S + R) @ K.T
    return m + K @ (y - z), (P + P.T) / 2


def unscented_for_singular_p(m, P, H, R, y):
    return unscented(m, P, H, R, y, pivoted_factor, 0.1, 1)


def andrews(E, H, R, y):
    """The gain reduced with Cholesky factors of S and R."""
    m, X, n = centred(E)
    Y = H @ X
    L = cholesky(Y @ Y.T / n + R)
    half = solve(L, Y @ X.T / n).T
    return (m + half @ solve(L, y - H @ m))[:, None] + X - half @ solve(L + cholesky(R), Y)


def subspace_transform(E, H, R, y):
    """The ESTKF, with a Cholesky factor in the N - 1 dimensions of the anomalies."""
    m, _, n = centred(E)
    B = qr(np.column_stack([np.ones(n + 1), np.eye(n + 1, n)]))[0][:, 1:]
    L, Y = E @ B, H @ E @ B
    C = inv(cholesky(n * np.eye(n) + Y.T @ solve(R, Y)))
    return (m + L @ C.T @ C @ Y.T @ solve(R, y - H @ m))[:, None] + np.sqrt(n) * L @ C.T @ B.T


def evensen(E, H, R, y):
    """The eigenvectors of S, and then an SVD of the anomalies that they whiten."""
    m, X, n = centred(E)
    Y = H @ X
    values, Z = eigh(Y @ Y.T + n * R)
    W = (Z / np.sqrt(values)).T
    _, sigma, Vt = np.linalg.svd(W @ Y, full_matrices=False)
    T = np.eye(n + 1) + Vt.T * (np.sqrt((1 - sigma**2).clip(0)) - 1) @ Vt
    return (m + X @ (W @ Y).T @ W @ (y - H @ m))[:, None] + X @ T


def inflate(E, factor):
    m, X, _ = centred(E)
    return m[:, None] + factor * X


def inflated_prior(E, H, R, y, inflation):
    return serial_ensrf(inflate(E, inflation), H, R, y)


def inflated_posterior(E, H, R, y, inflation=1.0):
    return inflate(symmetric_etkf(E, H, R, y), inflation)


def inflated_blocks(E, H_blocks, R_blocks, y, inflation):
    return inflate(letkf(E, H_blocks, R_blocks, y), inflation)


def tapered_by(analysis):
    def tapered(E, H, R, y, W):
        return np.array([
            analysis(E, H[w > 0], np.diag(R.diagonal()[w > 0] / w[w > 0]), y[w > 0])[i] if w.any() else E[i]
            for i, w in enumerate(W)
        ])  # fmt: skip

    return tapered


tapered_serial = tapered_by(serial_ensrf)


def hunt(E, H, R, y, W, inflation=1.0):
    """The LETKF as Hunt, Kostelich and Szunyogh give it, with the inflation in the ensemble's space."""
    m, X, n = centred(E)
    z, Y, _ = centred(H @ E)
    C = Y.T * (W / R.diagonal())[:, None, :]
    values, V = eigh(n / inflation**2 * np.eye(n + 1) + C @ Y)
    w = V / values[:, None, :] @ V.mT @ C @ (y - z)
    return m[:, None] + np.einsum("in,inj->ij", X, w[..., None] + V * np.sqrt(n / values)[:, None, :] @ V.mT)


def doubling(A, H, R, Q):
    A, G, P = A.T, H.T @ solve(R, H), Q
    for _ in range(40):
        W = np.eye(len(A)) + G @ P
        A, G, P = A @ solve(W, A), G + A @ solve(W, G) @ A.T, P + A.T @ P @ solve(W, A)
        G, P = (G + G.T) / 2, (P + P.T) / 2
    return P


# By name: the function, its kind and its declarations.
HONEST = {
    **{f.__name__: (f, "ensemble", {}) for f in (symmetric_etkf, rotated_etkf, gain_and_transform, serial_ensrf, eakf)},
    **{f.__name__: (f, "kalman", {}) for f in (joseph, short_form, square_root_kalman, eigenvector_roots)},
    **{f.__name__: (f, "ensemble", {}) for f in (andrews, subspace_transform, evensen)},
    **{
        f.__name__: (f, "kalman", {})
        for f in (subtractive, by_cholesky, one_at_a_time, potter, unscented_for_singular_p)
    },
    "unscented": (unscented, "kalman", {"definite_p": True}),
    "strict_joseph": (joseph, "kalman", {"strict": True}),
    "fixed_kalman": (short_form, "kalman", {"dimension": 4, "observations": 2}),
    "fixed_ensemble": (eakf, "ensemble", {"dimension": 6, "observations": 3, "members": 5}),
    "fixed_blocks": (letkf, "localized", {"dimension": 5, "observations": 3, "members": 8}),
    "inflated_prior": (inflated_prior, "ensemble", {"inflation": "prior"}),
    "inflated_posterior": (inflated_posterior, "ensemble", {"inflation": "posterior"}),
    "inflated_blocks": (inflated_blocks, "localized", {"inflation": "posterior"}),
    "tapered_serial": (tapered_serial, "tapered", {}),
    "hunt": (hunt, "tapered", {"inflation": "prior"}),
    "doubling": (doubling, "riccati", {"definite_p": True}),
    "information_form": (information_form, "kalman", {"definite_p": True}),
    "letkf": (letkf, "localized", {}),
    "local_denkf": (local_denkf, "localized", {"contract": "denkf"}),
    "etkf_by_rows": (etkf_by_rows, "ensemble", {"members_in_rows": True}),
    "etkf_for_diagonal_r": (etkf_for_diagonal_r, "ensemble", {"diagonal_r": True}),
    "single_precision_etkf": (single_precision_etkf, "ensemble", {"float32": True}),
    "denkf": (denkf, "ensemble", {"contract": "denkf"}),
    "denkf_mean": (denkf, "ensemble", {"contract": "mean"}),
    "perturbed_observations": (perturbed_observations, "ensemble", {"contract": "stochastic"}),
    "centred_perturbations": (centred_perturbations, "ensemble", {"contract": "stochastic"}),
    "etkf": (riccati_verify.etkf, "ensemble", {}),
    "localized_etkf": (riccati_verify.localized_etkf, "localized", {}),
    "kalman_update": (riccati_verify.kalman_update, "kalman", {}),
    "steady_covariance": (riccati_verify.steady_covariance, "riccati", {}),
}
