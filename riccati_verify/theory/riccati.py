"""The maps (8)-(10) and (63), their iterates, and the objects of Proposition 18."""

from collections.abc import Iterator
from itertools import islice

from riccati_verify.arithmetic import Matrix, Scalar, because, eye, fold, inv, lemma, norm, solve, trace, zeros
from riccati_verify.theory.system import System


def congruent(X: Matrix, S: Matrix) -> Matrix:
    """X S X', which is semidefinite if S is."""
    return X @ S @ X.T


def innovation_covariance(system: System, P: Matrix) -> Matrix:
    """S = H P H' + R."""
    return system.H @ P @ system.H.T + system.R


def gain(system: System, P: Matrix) -> Matrix:
    """K(P) = P H' S^-1, (8)."""
    return solve(innovation_covariance(system, P), system.H @ P).T


# The next four maps take K(P) from a caller who has it already.


def analysis(system: System, P: Matrix, K: Matrix | None = None) -> Matrix:
    """Ψ(P) = P - K(P) H P, (9)."""
    K = gain(system, P) if K is None else K
    Psi = (P - K @ (system.H @ P)).symmetrized()
    because(Psi, lambda: congruent(analysis_factor(system, P, K), P) + congruent(K, system.R))  # so it is semidefinite
    return because(Psi, lambda: analysis_factor(system, P, K) @ P)  # so it is invertible if P is


def riccati(system: System, P: Matrix, K: Matrix | None = None) -> Matrix:
    """Φ(P) = A Ψ(P) A', (10)."""
    return system.A @ analysis(system, P, K) @ system.A.T


def analysis_factor(system: System, P: Matrix, K: Matrix | None = None) -> Matrix:
    """I - K(P) H, which carries a forecast error through the analysis."""
    K = gain(system, P) if K is None else K
    return system.identity - K @ system.H


def closed_loop(system: System, P: Matrix, K: Matrix | None = None) -> Matrix:
    """B(P) = A (I - K(P) H), (63)."""
    return system.A @ analysis_factor(system, P, K)


def flow(system: System, P: Matrix) -> Iterator[Matrix]:
    """P, Φ(P), Φ²(P), ... without end."""
    while True:
        yield P
        P = riccati(system, P)


def trajectory(system: System, P: Matrix, t: int) -> list[Matrix]:
    """P, Φ(P), ..., Φ^t(P)."""
    return list(islice(flow(system, P), t + 1))


def iterate(system: System, P: Matrix, t: int) -> Matrix:
    """Φ^t(P)."""
    _offer_closed_form(system, P)
    return fold(P, lambda P_l, _: riccati(system, P_l), t)


def _offer_closed_form(system: System, P: Matrix) -> None:
    """(71), as a hint. Like every hint it is proved again by each proof that uses it."""
    lemma(lambda l: (iterate(system, P, l), congruent(system.A**l, batch_posterior(system, P, l))))


def _carried(system: System, P: Matrix, product: Matrix) -> tuple[Matrix, Matrix]:
    """One step of a covariance and of its product of closed loops, which share a gain."""
    K = gain(system, P)
    return riccati(system, P, K), closed_loop(system, P, K) @ product


def propagation(system: System, P: Matrix) -> Iterator[tuple[Matrix, Matrix]]:
    """Φ^t(P) with B_t(P) = B(Φ^(t-1)(P)) ... B(P) of (70), for t = 0, 1, ... without end."""
    product = system.identity
    while True:
        yield P, product
        P, product = _carried(system, P, product)


def propagate(system: System, P: Matrix, t: int) -> tuple[Matrix, Matrix]:
    """Φ^t(P) and B_t(P)."""
    A, I = system.A, system.identity
    _offer_closed_form(system, P)
    lemma(lambda l: (propagator(system, P, l), A**l @ inv(I + P @ gramian(system, l))))  # (72)
    return fold((P, I), lambda state, _: _carried(system, *state), t)


def propagator(system: System, P: Matrix, t: int) -> Matrix:
    """B_t(P)."""
    return propagate(system, P, t)[1]


def propagators(system: System, P: Matrix, t: int) -> list[Matrix]:
    """B_0(P), ..., B_t(P)."""
    return [product for _, product in islice(propagation(system, P), t + 1)]


def gramian(system: System, t: int) -> Matrix:
    """O_t, the sum of A^l' H' R^-1 H A^l over l < t, (68)."""
    lemma(lambda l: (gramian(system, l + 1), gramian(system, l) + congruent((system.A**l).T, system.G)))
    return fold(zeros(system.d, system.d), lambda O, _: system.G + system.A.T @ O @ system.A, t)


def batch_posterior(system: System, P: Matrix, t: int) -> Matrix:
    """C_t(P) of (69), in the rational form (I + P O_t)^-1 P of (106)."""
    return shrunk(P, gramian(system, t))


def innovation_information(system: System, P: Matrix, t: int) -> Matrix:
    """N_t(P) = O_t (I + P O_t)^-1, what the first t innovations say about the initial mean."""
    return shrunk(gramian(system, t), P)


def shrunk(X: Matrix, Y: Matrix) -> Matrix:
    """(X^-1 + Y)^-1 for semidefinite X and Y, in the form (I + X Y)^-1 X that needs no X^-1."""
    M = eye(X.shape[0]) + X @ Y
    Z = solve(M, X)
    return because(Z, lambda: congruent(inv(M), X) + congruent(Z, Y))


def effective_rank(P: Matrix) -> Scalar:
    """Tr P / |P|, (17)."""
    return trace(P) / norm(P)
