"""The right answers, against closed forms and against one another."""

import honest
import honest_runs
import numpy as np
import pytest

from riccati_strategies import Tape, TapeDraw
from riccati_verify.arithmetic import Mpmath, Rational, matrix, using
from riccati_verify.conformance.kinds import NAMES, kind_of
from riccati_verify.conformance.parts.joint_gaussian import conditioned
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.storage import restore, save
from riccati_verify.theory.kalman import Gaussian


def right(kind, **inputs):
    inputs = {name: np.array(value, float) for name, value in inputs.items()}
    return kind_of(Promise(kind)).right(Problem(inputs, np.ones(inputs["H"].shape[-1])))


def cases(kind, id, count):
    rng = np.random.default_rng(0)
    return [kind.case(kind.select([id])[0], TapeDraw(Tape(), rng)) for _ in range(count)]


def test_closed_forms():
    assert right("kalman", m=[0], P=[[1]], H=[[1]], R=[[2.0**-80]], y=[1])["covariance"] == 2.0**-80
    assert right("riccati", A=[[2]], H=[[1]], R=[[1e14]], Q=[[0]])["covariance"] == 3e14
    assert right("riccati", A=[[1]], H=[[1]], R=[[1]], Q=[[1]])["covariance"] == (1 + 5**0.5) / 2
    for A, H, Q in ((2, 0, 1), (1, 1, 0)):
        with pytest.raises(ArithmeticError):
            right("riccati", A=[[A]], H=[[H]], R=[[1]], Q=[[Q]])
    tapered = right("tapered", E=[[-1, 1], [-1, 1]], H=[[1, 0]], R=[[1]], y=[1], W=[[0.5], [0]])
    assert tapered["mean"].tolist() == [0.5, 0] and tapered["covariance"].diagonal().tolist() == [1, 2]
    ones = np.ones((3, 1, 1))
    run = right("kalman-run", m=[0], P=[[1]], A=ones[1:], Q=0 * ones[1:], H=ones, R=ones, y=[[2], [np.nan], [4]])
    assert run["filtered_means"].ravel().tolist() == [1, 1, 2] and (run["smoothed_covariances"] == 1 / 3).all()
    assert run["log_likelihood"] == pytest.approx(-np.log(2 * np.pi) - np.log(3) / 2 - 4)


@pytest.mark.parametrize("id", ["missing-entries", "singular-forecast", "zero-spread"])
def test_a_run_in_windows_is_the_run_at_once_and_the_textbook_recursion(id):
    for problem in cases(kind_of(Promise("kalman-run")), id, 8):
        inputs, runs = problem.inputs, []
        for arithmetic, window in ((Rational(), None), (Mpmath(512), 2)):
            with using(arithmetic):
                runs.append(conditioned(Gaussian(matrix(inputs["m"][:, None]), matrix(inputs["P"])), inputs, 1, window))
        recursion = honest_runs.filtered(**inputs) | honest_runs.bryson_frazier(**inputs)
        for name, value in recursion.items():
            np.testing.assert_allclose(runs[1][name], runs[0][name], rtol=1e-15, atol=1e-30)
            np.testing.assert_allclose(value, runs[0][name], atol=1e-8)


@pytest.mark.parametrize("name", NAMES)
def test_cases_keep_the_declarations_and_survive_a_case_file(name):
    offered = kind_of(Promise(name)).declarations
    declarations = {"members": 5, "missing": "rows", "time_invariant": True}
    declared = {key: value for key, value in declarations.items() if key in offered}
    kind = kind_of(Promise(name, dimension=3, observations=2, diagonal_r=True, definite_p=True, **declared))
    for check in [check for check in kind.checks if not check.exemption(kind.promise)]:
        for problem in cases(kind, check.id, 3):
            inputs, sizes = problem.inputs, kind.sizes(problem)
            assert (sizes["d"], sizes["k"], sizes.get("N", 5)) == (3, 2, 5), check.id
            assert not np.triu(inputs["R"], 1).any()
            prior = honest.centred(inputs["E"])[1] if "E" in inputs else inputs.get("P", inputs.get("Q"))
            assert (
                check.id in ("mixed-units", "near-diffuse") or problem.blocks[1:] or np.linalg.matrix_rank(prior) == 3
            ), check.id
            if "T" in sizes:
                assert np.isnan(inputs["y"]).all(axis=1).tolist() == np.isnan(inputs["y"]).any(axis=1).tolist()
                assert all((inputs[M] == inputs[M][:1]).all() for M in "AQHR" if M in inputs)
        again = restore(save(check, kind, problem))[2]
        assert all(np.array_equal(again.inputs[key], value, equal_nan=True) for key, value in inputs.items())
