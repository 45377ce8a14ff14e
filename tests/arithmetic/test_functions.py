"""Each matrix function against SciPy or NumPy, in every arithmetic that has it and on a stack."""

import numpy as np
import pytest
import scipy.linalg

from riccati_verify import HIGH_PRECISION, Equal, claim
from riccati_verify import arithmetic as ar
from riccati_verify.arithmetic import Float64, Irrational, Modular, Mpmath, OutOfDomain, Rational, matrix, using
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.search import audit_claim

GENERAL = np.random.default_rng(0).integers(-3, 4, (4, 3, 3)) / 2
DEFINITE = GENERAL @ GENERAL.mT + np.eye(3)
STABLE = GENERAL - GENERAL.mT - DEFINITE
C = DEFINITE[0]

RATIONAL = {
    "det": (ar.det, np.linalg.det, GENERAL),
    "hadamard": (lambda M: ar.hadamard(M, matrix(C)), lambda M: M * C, GENERAL),
    "kronecker": (lambda M: ar.kronecker(M[:2, :], matrix(C)), lambda M: np.kron(M[:2], C), GENERAL),
    "lyapunov": (lambda M: ar.lyapunov(M, matrix(C)), lambda M: scipy.linalg.solve_continuous_lyapunov(M, -C), STABLE),
}
IRRATIONAL = {
    "logdet": (ar.logdet, lambda M: np.log(np.linalg.det(M)), -STABLE),
    "frobenius_norm": (ar.frobenius_norm, np.linalg.norm, GENERAL),
    "spectral_radius": (ar.spectral_radius, lambda M: abs(np.linalg.eigvals(M)).max(), GENERAL),
    "eigenvalues": (ar.eigenvalues, np.linalg.eigvalsh, DEFINITE),
    "singular_values": (ar.singular_values, scipy.linalg.svdvals, GENERAL),
    "expm": (ar.expm, scipy.linalg.expm, GENERAL),
    "logm": (ar.logm, scipy.linalg.logm, DEFINITE),
    "powm": (lambda M: ar.powm(M, -0.75), lambda M: scipy.linalg.fractional_matrix_power(M, -0.75), DEFINITE),
}


def floats(value):
    if isinstance(value, ar.Matrix):
        return ar.to_float64(value)
    return np.stack(list(map(floats, value)), -1) if isinstance(value, list) else np.asarray(value).astype(float)


@pytest.mark.parametrize("arithmetic", [Float64(), Mpmath()], ids=str)
@pytest.mark.parametrize("name", RATIONAL | IRRATIONAL)
def test_rounded_alone_and_on_a_stack(name, arithmetic):
    ours, theirs, inputs = (RATIONAL | IRRATIONAL)[name]
    with using(arithmetic):
        np.testing.assert_allclose(floats(ours(matrix(inputs[1]))), theirs(inputs[1]), atol=1e-12)
        np.testing.assert_allclose(floats(ours(matrix(inputs))), list(map(theirs, inputs)), atol=1e-12)


@pytest.mark.parametrize("name", RATIONAL)
def test_exact(name):
    ours, theirs, inputs = RATIONAL[name]
    with using(Rational()):
        exact = ours(matrix(inputs[1]))
        np.testing.assert_allclose(floats(exact), theirs(inputs[1]), atol=1e-12)
    with using(Modular()):
        image = ours(matrix(inputs[1]))
        pair = (ar.entry(x, 1, 2) if isinstance(x, ar.Matrix) else x for x in (exact, image))
        assert ar.number(next(pair)) == next(pair)


@pytest.mark.parametrize("name", IRRATIONAL)
def test_exact_arithmetic_names_what_it_lacks(name):
    ours, _, inputs = IRRATIONAL[name]
    with using(Rational()), pytest.raises(Irrational):
        ours(matrix(inputs[0]))


def test_high_precision_keeps_every_digit():
    with using(Mpmath(256)):
        P, A, small = matrix(C), matrix(GENERAL[0]), ar.number(2) ** -240
        assert ar.norm(ar.expm(ar.logm(P)) - P) < small
        assert ar.norm(ar.powm(P, ar.number(1) / 3) ** 3 - P) < small
        assert abs(ar.logdet(ar.expm(A)) - ar.trace(A)) < small
        assert abs(ar.entry(ar.expm(matrix([[-150]]))) / ar.exp(ar.number(-150)) - 1) < small


def test_entries_far_beyond_the_range_of_floats():
    with using(Mpmath()):
        E = matrix([[ar.exp(-(2.0**40)), ar.exp(-(2.0**41))], [0, ar.exp(-(2.0**50))]])
        assert abs(ar.log(ar.spectral_radius(E)) / 2**40 + 1) < 1e-20
        assert abs(ar.logdet(E) / (2**40 + 2**50) + 1) < 1e-20


@pytest.mark.parametrize(("size", "status"), [(1, "holds"), (128, "holds"), (2**20, "undecided")])
def test_a_mode_that_the_precision_would_lose_is_no_counterexample(size, status):
    @claim("jacobi", arithmetics=HIGH_PRECISION, pinned=[{"A": [[size, size], [size, size]]}])
    def jacobi(A):
        return Equal(ar.det(ar.expm(A)), ar.exp(ar.trace(A)))

    assert audit_claim(jacobi, PROFILES["quick"], 0, needs_variant=False).status == status


def test_a_positive_power_of_a_singular_matrix():
    with using(Mpmath()):
        np.testing.assert_allclose(floats(ar.powm(ar.ones(3, 3), 1.5)), np.full((3, 3), 3**0.5))


def test_logdet_does_not_overflow():
    assert ar.logdet(2.0**40 * ar.eye(64)) == pytest.approx(40 * 64 * np.log(2))


@pytest.mark.parametrize("function", [ar.logdet, ar.logm, lambda M: ar.powm(M, 0.5)])
def test_a_matrix_outside_the_domain_is_refused(function):
    with using(Mpmath()), pytest.raises(OutOfDomain):
        function(matrix([[1, 0], [0, -1]]))


@pytest.mark.parametrize("function", [ar.det, ar.expm, ar.spectral_radius, lambda M: ar.hadamard(M, M.T)])
def test_a_wrong_shape_is_named(function):
    with pytest.raises(ValueError, match=r"\(1, 2\)"):
        function(matrix([[1, 2]]))
