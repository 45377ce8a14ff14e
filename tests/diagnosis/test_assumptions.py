"""The verdicts, on models whose truth is known by construction."""

import numpy as np
import pytest
from scipy.linalg import block_diag, expm

from riccati_verify.diagnosis.assumptions import Assumptions
from riccati_verify.diagnosis.reading.reader import Reader

HOLDS, FAILS, UNDECIDED = "holds", "fails", "undecided"


def examine(dt=None, **matrices):
    with np.errstate(all="ignore"):
        assumptions = Assumptions(Reader(matrices, {}).model(dt))
        return assumptions.findings(), assumptions.modes.r_u


def verdicts(dt=None, **matrices):
    return tuple(finding.verdict for finding in examine(dt, **matrices)[0].values())


def rescaled(rng, A, H, P0=None, reach=40):
    s = np.exp2(rng.integers(-reach, reach + 1, len(A)))
    return {"A": A * s[:, None] / s, "H": H / s, "P0": None if P0 is None else P0 * s * s[:, None]}


def rotation(angle, modulus=1.0):
    return modulus * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def constructed(rng):
    """A model in exact dyadic numbers, with its four true verdicts and its r_u."""
    menu = {
        "stable": [[[0.5]], [[-0.875]], [[0]], [[0.25, 1], [0, 0.25]], [[0.5, -0.75], [0.75, 0.5]]],
        "unstable": [[[2]], [[-1.125]], [[1 + 2**-20]], [[1.5, 1], [0, 1.5]], [[1, -0.5], [0.5, 1]]],
        "neutral": [[[1]], [[-1]], [[0, -1], [1, 0]], [[1, 1], [0, 1]], [[0.5, -0.75], [1, 0.5]]],
    }
    kinds = rng.choice(list(menu), rng.integers(1, 5), p=[0.4, 0.45, 0.15])
    blocks = [np.array(menu[kind][rng.integers(5)], float) for kind in kinds]
    seen, stirred = rng.random((2, len(kinds))) < 0.85
    sizes = [len(block) for block in blocks]
    d = sum(sizes)
    H = block_diag(*(np.eye(1, size) * on for size, on in zip(sizes, seen, strict=True)))
    P0 = np.diag(np.repeat(stirred, sizes) * 1.0)
    T, T_inv = np.eye(d), np.eye(d)
    for _ in range(rng.integers(0, 2 * d) * (d > 1)):
        (i, j), c = rng.choice(d, 2, replace=False), rng.choice([-1, 1, 0.5])
        T[i] += c * T[j]
        T_inv[:, j] -= c * T_inv[:, i]
    grows = kinds == "unstable"
    truth = "neutral" not in kinds, seen[kinds != "stable"].all(), grows.any(), stirred[grows].all()
    model = {"A": T @ block_diag(*blocks) @ T_inv, "H": H @ T_inv, "P0": T @ P0 @ T.T}
    return model, tuple(HOLDS if true else FAILS for true in truth), np.dot(sizes, grows)


@pytest.mark.slow
def test_exact_models_get_their_true_verdicts_in_any_units():
    rng, undecided, models = np.random.default_rng(1), 0, 150
    for _ in range(models):
        model, truth, r_u = constructed(rng)
        found = verdicts(**model)
        assert all(ours in (true, UNDECIDED) for ours, true in zip(found, truth, strict=True)), model
        assert verdicts(**rescaled(rng, **model)) == found, model
        assert found[0] != HOLDS or examine(**model)[1] == r_u
        undecided += found.count(UNDECIDED)
    assert undecided <= 0.03 * 4 * models


def test_a_defect_blurred_by_rounding_never_holds():
    rng = np.random.default_rng(2)
    for _ in range(100):
        model, truth, _ = constructed(rng)
        Q = np.linalg.qr(rng.normal(size=model["A"].shape))[0]
        found = verdicts(A=Q @ model["A"] @ Q.T, H=model["H"] @ Q.T, P0=Q @ model["P0"] @ Q.T)
        assert not any(ours == HOLDS and true == FAILS for ours, true in zip(found, truth, strict=True)), model


@pytest.mark.parametrize("gap", [2.0**-52, -(2.0**-53), 1e-15, -1e-14, 1e-13])
def test_a_mode_within_rounding_of_the_circle_is_undecided(gap):
    assert verdicts(A=np.diag([1 + gap, 2]), H=np.eye(2))[0] == UNDECIDED
    assert verdicts(0.1, A=np.diag([gap, 2]), H=np.eye(2))[0] == UNDECIDED
    assert verdicts(A=block_diag(rotation(0.3, 1 + gap), 2), H=np.eye(3))[0] == UNDECIDED


@pytest.mark.parametrize("gap", [1e-4, 1e-8, 1e-10])
def test_a_small_true_gap_holds(gap):
    T = np.array([[1, 1, 0], [0, 1, 1], [1, 0, 2]])
    A = T @ np.diag([1 + gap, 0.5, 2]) @ np.linalg.inv(T)
    assert verdicts(A=A, H=[[1, 1, 1]]) == (HOLDS,) * 4


def test_the_rounding_of_a_stiff_exponential_does_not_hide_a_neutral_mode():
    neighbours = (np.eye(100, k=1) + np.eye(100, k=-1)) * 1.01e4
    assert verdicts(A=expm(10 * (neighbours - np.diag(neighbours.sum(axis=0)))), H=np.eye(1, 100))[0] == UNDECIDED


def test_single_precision_widens_the_uncertainty():
    A = block_diag(rotation(0.3), 2).astype(np.float32)
    assert verdicts(A=A, H=np.eye(3))[0] == UNDECIDED


def test_sampling_can_hide_a_mode():
    A = [[0.1, -np.pi], [np.pi, 0.1]]
    assert verdicts(0.5, A=A, H=[[1, 0]])[1] == HOLDS
    assert verdicts(1.0, A=A, H=[[1, 0]])[1] == UNDECIDED


def test_the_initial_covariance_is_measured_along_the_stable_subspace():
    """The unstable component is x_1 - 10 x_2, which the first start has and the second has not."""
    A, H = [[2, -15], [0, 0.5]], [[1, 0]]
    assert verdicts(A=A, H=H, P0=np.diag([0, 1]))[3] == HOLDS
    assert verdicts(A=A, H=H, P0=[[100, 10], [10, 1]])[3] == FAILS


def test_a_start_can_miss_a_combination_of_modes_and_no_single_one():
    A, Z = np.diag([2, 3, 0.5]), np.array([[1, 0], [1, 0], [0, 1]])
    assert verdicts(A=A, H=np.eye(3), P0=Z @ Z.T)[3] == FAILS


def test_the_offending_mode_and_its_states_are_named():
    findings, _ = examine(A=block_diag(0.5, rotation(0.3, 1.25), 2, 1), H=np.eye(5)[[3, 4]])
    (hidden,), (neutral,) = findings["detectable"].modes, findings["hyperbolic"].modes
    assert (hidden.modulus, hidden.states) == (pytest.approx(1.25), [2, 3])
    assert (neutral.modulus, neutral.states) == (1, [5])


def test_a_mass_matrix_is_divided_out():
    assert examine(0.1, A=np.diag([1.0, 1.0]), E=[[1, 2], [2, 1]], H=[[1, 0]])[1] == 1
    assert verdicts(A=[[3, 0], [0, 1]], E=[[3, 0], [0, 2]], H=[[1, 1]])[0] == FAILS


def pde(name, n=201):
    """A generator, the observed points, the verdicts and r_u. Mode k of the Laplacian is near -(k π)²."""
    I, shift = np.eye(n), np.eye(n, k=1)
    laplacian, slope = (shift + shift.T - 2 * I) * (n + 1) ** 2, (shift - shift.T) * (n + 1) / 2
    insulated = laplacian - np.diag(laplacian.sum(axis=0))
    ring = laplacian + (np.eye(n, k=n - 1) + np.eye(n, k=1 - n)) * (n + 1) ** 2
    return {
        "reaction-diffusion": (laplacian + 50 * I, [37], (HOLDS, HOLDS, HOLDS), 2),
        "ten growing modes, one sensor": (laplacian + 1100 * I, [36], (HOLDS, HOLDS, HOLDS), 10),
        "a sensor at a node": (laplacian + 50 * I, [n // 2], (HOLDS, FAILS, HOLDS), 2),
        "insulated heat": (insulated, [3], (FAILS, HOLDS, FAILS), 0),
        "a double mode, one sensor": (ring + 50 * I, [3], (HOLDS, FAILS, HOLDS), 3),
        "a double mode, two sensors": (ring + 50 * I, [3, 40], (HOLDS, HOLDS, HOLDS), 3),
        "advection-diffusion": (0.02 * laplacian - slope + 14 * I, [50, 150], (HOLDS, HOLDS, HOLDS), 2),
        "upwind transport": ((shift.T - I) * n, [n - 1], (HOLDS, HOLDS, FAILS), 0),
        "damped wave": (np.block([[0 * I, I], [laplacian + 20 * I, -I / 2]]), [37], (HOLDS, HOLDS, HOLDS), 1),
    }[name]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "reaction-diffusion", "ten growing modes, one sensor", "a sensor at a node", "insulated heat",
        "a double mode, one sensor", "a double mode, two sensors", "advection-diffusion", "upwind transport",
        "damped wave",
    ],
)  # fmt: skip
def test_discretized_pdes(name):
    A, points, expected, r_u = pde(name)
    H, rng = np.eye(len(A))[points], np.random.default_rng(3)
    for model in ({"A": A, "H": H}, rescaled(rng, A, H)):
        findings, found_r_u = examine(0.001, **model)
        assert (tuple(finding.verdict for finding in findings.values())[:3], found_r_u) == (expected, r_u)
    # The rounding of the exponential blurs an exact defect, and nothing else.
    sampled = verdicts(**rescaled(rng, expm(0.001 * A), H))
    assert all(
        ours == true or (ours, true) == (UNDECIDED, FAILS) for ours, true in zip(sampled, expected, strict=False)
    )
