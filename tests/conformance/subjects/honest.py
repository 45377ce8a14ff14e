"""Right implementations, each written in another way. None may be called wrong."""

import numpy as np
from numpy.linalg import cholesky, eigh, inv, qr, solve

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


# By name: the function, its kind and its declarations.
HONEST = {
    **{f.__name__: (f, "ensemble", {}) for f in (symmetric_etkf, rotated_etkf, gain_and_transform, serial_ensrf, eakf)},
    **{f.__name__: (f, "kalman", {}) for f in (joseph, short_form, square_root_kalman, eigenvector_roots)},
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
