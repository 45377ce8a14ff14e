"""The bounds in a basis of eigenvectors, against matrices that are pushed to the edge of their ball."""

import numpy as np
import pytest
from scipy.linalg import block_diag, schur

from riccati_verify.diagnosis import eigenbasis
from riccati_verify.diagnosis.balls import NormBall
from riccati_verify.diagnosis.eigenbasis import Eigenbasis
from riccati_verify.diagnosis.spectrum import Dynamics, Spectrum


@pytest.mark.parametrize("panel", [1, 3, 64])
def test_the_basis_turns_the_matrix_into_rotations(monkeypatch, panel):
    monkeypatch.setattr(eigenbasis, "_PANEL", panel)
    turn = [[0.5, -2], [0.25, 0.5]]
    A = block_diag(np.random.default_rng(0).normal(size=(15, 15)), turn, turn, np.eye(2))
    basis = Eigenbasis(NormBall(A), *schur(A))
    assert abs(A @ basis.S.centre - basis.S.centre @ basis.Lambda).max() < 1e-13 and basis.condition < 1e3


@pytest.mark.parametrize("dt", [None, 0.1])
def test_counts_and_subspaces_hold_throughout_the_ball(dt):
    rng, decided = np.random.default_rng(1), 0
    for _ in range(60):
        A = rng.normal(size=(5, 5)) / 2
        dynamics = Dynamics(A, 10 ** rng.uniform(-4, -1.3) * abs(A), dt)
        stable, unstable, (U, _) = Spectrum(dynamics).sides
        decided += (stable | unstable).all()
        for _ in range(20):
            values, V = np.linalg.eig(A + dynamics.slack * rng.choice([-1, 1], A.shape))
            grows = dynamics.excess(values) > 0
            assert unstable.sum() <= grows.sum() <= 5 - stable.sum()
            for v in V[:, grows].T:
                weights = np.linalg.lstsq(U.centre, v)[0]
                assert np.linalg.norm(U.centre @ weights - v) <= 2 * U.radius * np.linalg.norm(weights) + 1e-12
    assert 20 < decided < 60
