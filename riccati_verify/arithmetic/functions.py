"""Determinants, products, norms and functions of matrices that the wider literature uses, beyond the paper's needs."""

import numpy as np

from riccati_verify.arithmetic.comparisons import Array, Scalar
from riccati_verify.arithmetic.interface import Matrix, OutOfDomain
from riccati_verify.arithmetic.linalg import block, entry, eye, inv, stein, trace
from riccati_verify.arithmetic.scalars import log, power, sqrt


def det(M: Matrix) -> Scalar:
    """The determinant, in every arithmetic: `Equal(det(X @ Y), det(X) * det(Y))`."""
    return _square(M, "det").determinant()


def logdet(M: Matrix) -> Scalar:
    """log det M, for a positive determinant. It does not overflow: `logdet(eye(d) + P @ G)`."""
    return _square(M, "logdet").log_determinant()


def hadamard(X: Matrix, Y: Matrix) -> Matrix:
    """The product entry by entry, as in a tapered covariance `hadamard(taper, P)`."""
    if X.shape != Y.shape:
        raise ValueError(f"hadamard takes two matrices of one shape, not {X.shape} and {Y.shape}")
    return X.arithmetic.assemble(X.entries * Y.entries)


def kronecker(X: Matrix, Y: Matrix) -> Matrix:
    """The matrix of the blocks X_ij Y: `kronecker(eye(3), A)` is three copies of A on a diagonal."""
    return block([[entry(X, i, j) * Y for j in range(X.shape[1])] for i in range(X.shape[0])])


def frobenius_norm(M: Matrix) -> Scalar:
    """The root of the sum of the squared entries. Exact arithmetic has its square, `trace(M.T @ M)`."""
    return sqrt(trace(M.T @ M))


def spectral_radius(M: Matrix) -> Scalar:
    """The largest |eigenvalue| of any square matrix: `AtMost(spectral_radius(A), norm(A))`."""
    return _square(M, "spectral_radius").moduli()[..., -1][()]


def eigenvalues(M: Matrix) -> list[Scalar]:
    """Of a symmetric matrix, from the smallest: `AtMost(eigenvalues(P), eigenvalues(P + Q))`."""
    return _as_list(_square(M, "eigenvalues").as_symmetric().eigenvalues())


def singular_values(M: Matrix) -> list[Scalar]:
    """From the largest: `singular_values(M)[0]` is `norm(M)`."""
    return _as_list(M.svd()[1])


def expm(M: Matrix) -> Matrix:
    """The exponential of any square matrix: `expm(s * A)` solves du/ds = A u."""
    return _square(M, "expm").exponential()


def logm(M: Matrix) -> Matrix:
    """The logarithm of a positive definite matrix, which `expm` undoes."""

    def logarithms(values: Array) -> Array:
        if np.any(values <= 0):
            raise OutOfDomain("logm takes a positive definite matrix, and this is not")
        return np.asarray(log(values))

    return M.spectral_function(logarithms)


def powm(M: Matrix, exponent: Scalar) -> Matrix:
    """A power of a positive semidefinite matrix; a negative power needs a definite one: `powm(P, number(1) / 3)`."""
    exponents = np.asarray(exponent)[..., None]
    # The root refuses an indefinite matrix, and forgives an eigenvalue that only rounding has made negative.
    return M.square_root().spectral_function(lambda roots: power(abs(roots), 2 * exponents))


def lyapunov(A: Matrix, C: Matrix) -> Matrix:
    """The X with A X + X A' + C = 0, for an A whose eigenvalues have negative real parts; in every arithmetic.

    `lyapunov(A, Q)` is the steady covariance of du = A u ds + dw, where the noise w has the intensity Q.
    """
    # The Cayley transform turns it into a Stein equation. Its shift is on the scale of the eigenvalues.
    d = _square(A, "lyapunov").shape[0]
    shift = -trace(A) / d
    V = inv(shift * eye(d) - A)
    return stein(V @ (shift * eye(d) + A), 2 * shift * V @ C @ V.T)


def _square(M: Matrix, function: str) -> Matrix:
    if M.shape[0] != M.shape[1]:
        raise ValueError(f"{function} takes a square matrix, not one of shape {M.shape}")
    return M


def _as_list(values: Array) -> list[Scalar]:
    return [values[..., k][()] for k in range(values.shape[-1])]
