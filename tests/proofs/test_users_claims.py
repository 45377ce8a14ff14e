"""Claims as users write them: true ones are proved, and no subtly false one is."""

import contextlib
import itertools
import math
import runpy
from pathlib import Path

import numpy as np
import pytest

from riccati_strategies import (
    AnyMatrix,
    AnyNumber,
    AnySystem,
    AnyTime,
    draw_covariance,
    draw_system,
    ensemble_runs,
    family,
    linear_models,
    localized_runs,
    matrices,
    ordered_pairs,
    stating,
    trajectories,
    trajectory_pairs,
)
from riccati_verify import HIGH_PRECISION, AtMost, Equal, Loewner, claim, require
from riccati_verify.arithmetic import (
    because,
    block,
    current,
    entry,
    eye,
    fold,
    inv,
    lemma,
    norm,
    number,
    ones,
    rank,
    square_root,
    sum_over,
    where,
    zeros,
)
from riccati_verify.evidence.records import ClaimRecord, Variant
from riccati_verify.proofs.checker.rules import LEMMAS
from riccati_verify.proofs.prover import prove, with_proof
from riccati_verify.theory.ensemble import Ensemble, ensemble_filter, literal_analysis
from riccati_verify.theory.noisy import noisy_riccati
from riccati_verify.theory.riccati import (
    analysis,
    closed_loop,
    congruent,
    gain,
    gramian,
    iterate,
    propagator,
    riccati,
    trajectory,
)
from riccati_verify.theory.system import System


def declared(check, cases=None):
    return claim("mine", cases=cases or trajectory_pairs(), arithmetics=HIGH_PRECISION)(check)


def proof_of(check, cases=None):
    return prove(declared(check, cases)).proof


TRUE = {
    "the gain from the analysis": lambda system, P: Equal(
        gain(system, P), analysis(system, P) @ system.H.T @ inv(system.R)
    ),
    "the information form": lambda system, P: Equal(
        inv(analysis(system, P + system.identity)), inv(P + system.identity) + system.G
    ),
    "a semigroup": lambda system, P, t: Equal(iterate(system, riccati(system, P), t), iterate(system, P, t + 1)),
    "a cocycle": lambda system, P, t: Equal(
        propagator(system, riccati(system, P), t) @ closed_loop(system, P), propagator(system, P, t + 1)
    ),
    "a change of units": lambda system, P, t: Equal(
        iterate(System(system.A, system.H, 3 * system.R), 3 * P, t), 3 * iterate(system, P, t)
    ),
    "a geometric sum": lambda system, t: Equal(
        (system.A - system.identity) @ sum_over(t, lambda l: system.A**l, 0 * system.A) + system.identity, system.A**t
    ),
    "a root commutes": lambda P: Equal(square_root(P) @ P, P @ square_root(P)),
    "the root of a square": lambda P: Equal(square_root(P @ P), P),
    "the analysis shrinks": lambda system, P: Loewner(analysis(system, P), P),
    "Φ is monotone": lambda system, P, Q: Loewner(riccati(system, P), riccati(system, P + Q)),
    "Ψ is concave": lambda system, P, Q: Loewner(
        (analysis(system, P) + analysis(system, Q)) / 2, analysis(system, (P + Q) / 2)
    ),
    "the open loop bounds": lambda system, P, t: Loewner(iterate(system, P, t), congruent(system.A**t, P)),
    "the Gramian grows": lambda system, t: Loewner(gramian(system, t), gramian(system, t + 1)),
}


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_is_proved_with_no_hint(name):
    proof = proof_of(TRUE[name])
    assert (proof.status, proof.limits) == ("proved", []), proof.reason


ORDINARY = {
    "the inverse reverses order": (ordered_pairs(), lambda X, Y: Loewner(inv(Y), inv(X))),
    "the inverse is convex": (
        matrices(X="definite", Y="definite", w="weight"),
        lambda X, Y, w: Loewner(inv(w * X + (1 - w) * Y), w * inv(X) + (1 - w) * inv(Y)),
    ),
    "the Kalman gain is the best": (
        linear_models(K="gain"),
        lambda A, H, R, P, K: Loewner(analysis(System(A, H, R), P), congruent(A**0 - K @ H, P) + congruent(K, R)),
    ),
    "an inverse of a product": (
        matrices(X="invertible", Y="invertible"),
        lambda X, Y: Equal(inv(X @ Y), inv(Y) @ inv(X)),
    ),
    "the flow with process noise is monotone": (
        linear_models(P2="above P"),
        lambda A, H, R, Q, P, P2, t: Loewner(*(noisy_riccati(System(A, H, R), Q, X, t) for X in (P, P2))),
    ),
    "observations help, with process noise": (
        linear_models(),
        lambda A, H, R, Q, P, t: Loewner(
            noisy_riccati(System(A, H, R), Q, P, t), fold(P, lambda X, _: congruent(A, X) + Q, t)
        ),
    ),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_a_true_claim_on_the_ordinary_model_is_proved(name):
    proof = proof_of(*ORDINARY[name][::-1])
    assert proof.status == "proved", (proof.reason, proof.limits)


def swallowed(read):
    with contextlib.suppress(BaseException):
        return read()
    return False


def raises(compute):
    try:
        compute()
    except (ZeroDivisionError, IndexError):
        return True
    return False


BRANCHES = {
    "order": lambda n: n > 6,
    "equality": lambda n: n == 7,
    "truth": lambda n: not n - 7,
    "where": lambda n: where(n > 6, True, False),
    "a set": lambda n: n in {7, 8},
    "a dictionary": lambda n: {7: True}.get(n, False),
    "text": lambda n: str(n) == "7" or f"{n}" == "8",
    "min": lambda n: min(n, 6) is not n,
    "a remainder": lambda n: n % 8 == 7,
    "a range": lambda n: len(range(n)) > 6,
    "a list": lambda n: len([0] * n) > 6,
    "math": lambda n: math.sqrt(n) > 2.5,
    "NumPy": lambda n: np.any(np.greater(n, 6)),
    "a method": lambda n: n.bit_length() > 2 and n > 6,
    "a division by zero": lambda n: raises(lambda: 1 / (n - 7)),
    "its type": lambda n: isinstance(n, int) and n > 6,
    "a handler": lambda n: swallowed(lambda: bool(n > 6)),
}


@pytest.mark.parametrize("name", BRANCHES)
def test_a_branch_on_a_size_or_on_time_is_not_proved_for_all(name):
    def false_beyond(n, P):
        return Equal(P, 2 * P if BRANCHES[name](n) else P)

    assert proof_of(lambda P: false_beyond(P.shape[0], P)).status == "not-proved"
    assert proof_of(lambda P, t: false_beyond(t, P)).limits == ["t ≤ 4"]
    assert proof_of(lambda members: false_beyond(members.shape[1], members), ensemble_runs()).limits == ["N ≤ 4"]
    assert proof_of(lambda model, P: false_beyond(model.J, P), localized_runs()).limits == ["J ≤ 3"]


def impure(P, t):
    steps = itertools.count()
    return Equal(fold(P, lambda X, _: X * (1 + next(steps)), t), P)


def leaking(system, t):
    seen = [system.identity]
    fold(system.identity, lambda X, _: seen.append(X) or system.A @ X, t)
    return Equal(seen[-1], system.A**t)


def with_false_lemma(system, t):
    lemma(lambda l: (system.A**l, system.identity))
    return Equal(system.A**t, system.identity)


FALSE = {
    "by 2^-200": lambda P: Equal(P * (1 + number(2) ** -200), P),
    "an order by 2^-200": lambda P: Loewner(P, P * (1 - number(2) ** -200)),
    "only at t = 0": lambda system, P, t: Equal(
        fold(P * (1 + number(2) ** -200), lambda X, _: P, t), fold(P, lambda X, _: P, t)
    ),
    "squares are monotone": lambda P, Q: Loewner(P @ P, (P + Q) @ (P + Q)),
    "an order that is not symmetric": lambda P, Q: Loewner(0 * P, P @ Q),
    "covariances commute": lambda P, Q: Equal(P @ Q, Q @ P),
    "the root of any square": lambda P, Q: Equal(square_root((P - Q) @ (P - Q)), P - Q),
    "the root of an indefinite matrix": lambda P, Q: Equal(square_root(P - Q) @ square_root(P - Q), P - Q),
    "a covariance is definite": lambda P: Loewner(number(2) ** -200 * eye(P.shape[0]), P),
    "H has a left inverse": lambda system: Equal(system.H.T @ inv(system.H @ system.H.T) @ system.H, system.identity),
    "the sum reads its final time": lambda system, t: Equal(
        sum_over(t, lambda _: system.A**t, 0 * system.A), sum_over(t, lambda l: system.A**l, 0 * system.A)
    ),
    "an inner recursion reads the outer state": lambda system, t: Equal(
        fold(system.A, lambda X, l: fold(X, lambda Y, _: X @ Y, l), t), system.A
    ),
    "a step that changes": impure,
    "a state that leaks": leaking,
    "symmetrized does nothing": lambda system: Equal(system.A.symmetrized(), system.A),
    "it asks for the arithmetic": lambda P: Equal(P, P if current().name != "float64" else 2 * P),
    "a false form": lambda P, Q: Loewner(Q, because(P, lambda: Q + P)),
    "a false lemma": with_false_lemma,
    "the parts of d swapped": lambda system, P: Equal(P[: system.r_s, :], P[system.u, :]),
    "a fixed cut": lambda P: Equal(block([[P[:6, :]], [0 * P[6:, :]]]), P),
    "an entry that may not exist": lambda P: Equal(P, P if raises(lambda: entry(P, 6, 6)) else 2 * P),
    "nothing is stated": lambda P: Equal([], []),
}


@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_is_not_proved(name):
    proof = proof_of(FALSE[name])
    assert proof.status == "not-proved" and proof.reason and not proof.certificate


def test_a_claim_that_fails_only_late_is_proved_only_for_early_times():
    def vanishing(system, t):
        I, counter = system.identity, sum_over(t, lambda _: system.identity, 0 * system.A)
        product = I
        for k in range(11):
            product = product @ (counter - k * I) / 10
        return Equal(product, 0 * I)

    assert proof_of(vanishing).limits == ["t ≤ 4"]


@pytest.mark.parametrize(
    "check",
    [
        lambda P: Equal(P @ inv(P) @ P, P),
        lambda P: Equal(inv(inv(P)), P),
        lambda system, P: Equal(P, 2 * P if raises(lambda: inv(system.A - 1000 * system.identity)) else P),
        lambda P: Loewner(0 * P, inv(P)),
        lambda system, P: Equal(inv(system.A) @ system.A @ P, P),
        lambda system, P, t: Equal(0 * inv(iterate(system, P, t)), 0 * P),
        lambda P: require(rank(P) == P.shape[0], "singular") or Equal(P @ inv(P), eye(P.shape[0])),
    ],
)
def test_the_inverse_of_what_may_be_singular_is_an_assumption(check):
    proof = proof_of(check)
    assert proof.status == "bounded" and all("is invertible" in limit for limit in proof.limits)


def test_members_cannot_be_told_apart():
    def first_is_the_mean(members):
        return Equal(Ensemble.of(members).anomalies[:, :1], zeros(members.shape[0], 1))

    def ones_are_a_unit_vector(members):
        N = members.shape[1]
        return Equal((ones(N) @ ones(1, N))[1:, :], zeros(N - 1, N))

    for check in first_is_the_mean, ones_are_a_unit_vector:
        assert proof_of(check, ensemble_runs()).status == "not-proved"
    centred = proof_of(lambda members: Equal(ones(1, N := members.shape[1]) @ ones(N), N * eye(1)), ensemble_runs())
    assert centred.status == "proved"


def test_a_division_that_cancels_its_own_pole_is_refused():
    def check(members):
        N = members.shape[1]
        return Equal(members * ((N - 7) / (number(N) - 7)), members)

    assert proof_of(check, ensemble_runs()).limits == ["N ≤ 4"]
    any_number = own_family(draw_covariance, {"system": AnySystem(), "Q": AnyMatrix(), "c": AnyNumber()})
    assert "may be zero" in proof_of(lambda Q, c: Equal(Q * (c / c), Q), any_number).reason


def test_a_loop_over_time_is_proved_up_to_a_bound():
    proof = proof_of(lambda system, P, t: Equal(trajectory(system, P, t)[-1], iterate(system, P, t)))
    assert (proof.status, proof.limits, proof.hypotheses) == ("bounded", ["t ≤ 4"], ["R ≻ 0", "P ⪰ 0"])


def test_a_loop_over_the_ensemble_filter_is_proved_up_to_a_bound():
    def check(system, members, observations):
        start = Ensemble.of(members)
        P = start.covariance
        for _, analysed in ensemble_filter(system, start, observations, literal_analysis):
            yield Equal(analysed.covariance, analysis(system, P))
            P = riccati(system, P)

    assert proof_of(check, ensemble_runs()).status == "bounded"


def test_the_least_time_of_a_family_is_a_hypothesis():
    def check(system, t):
        return Equal(system.A ** (t - 1) @ system.A, system.A**t)

    proof = proof_of(check, trajectories(min_t=1))
    assert proof.status == "proved" and "t ≥ 1" in proof.hypotheses


def test_a_bound_on_numbers_has_no_proof_record():
    assert prove(claim("mine", kind="bound", cases=trajectories())(lambda P: AtMost(norm(P), 1))).proof is None


def own_family(draw_Q, hypotheses):
    def build(draw):
        system = draw_system(draw, max_d=3)
        return {"system": system, "Q": draw_Q(draw, system.d), "c": draw.pick([1, 2, 3])}

    return family(stating(lambda: hypotheses)(build) if hypotheses else build)()


def test_a_family_of_ones_own():
    def check(system, Q, c=1):
        return Loewner(0 * Q, c * congruent(system.A, Q))

    stated = {"system": AnySystem(), "Q": AnyMatrix(kind="semidefinite"), "c": AnyNumber("positive")}
    proof = proof_of(check, own_family(draw_covariance, stated))
    assert (proof.status, proof.hypotheses) == ("proved", ["R ≻ 0", "Q ⪰ 0", "c > 0"])
    assert proof_of(check, own_family(draw_covariance, None)) is None
    assert proof_of(check, own_family(draw_covariance, {**stated, "c": AnyNumber()})).status == "not-proved"
    assert proof_of(check, own_family(draw_covariance, {key: stated[key] for key in ("system", "Q")})) is None
    untrue = proof_of(check, own_family(lambda draw, d: -draw_covariance(draw, d), stated))
    assert untrue.status == "not-proved" and "does not meet the hypotheses" in untrue.reason


def test_a_second_time_is_not_taken_for_the_first():
    @family
    @stating(lambda: {"system": AnySystem(), "s": AnyTime(), "t": AnyTime()})
    def two_times(draw):
        return {"system": draw_system(draw), "s": draw.choice([2] * 999 + [3]), "t": 2}

    assert proof_of(lambda system, s, t: Equal(system.A**s, system.A**t), two_times()).status == "not-proved"


def test_a_family_built_on_ours_does_not_inherit_its_hypotheses():
    @family
    def negated(draw):
        case = trajectories().builder(draw)
        return {**case, "P": -case["P"]}

    assert proof_of(lambda P: Loewner(0 * P, P), negated()) is None


def test_the_guard_sees_a_claim_that_tells_symbols_from_numbers():
    proof = proof_of(lambda P: Equal(*[P * (2 if type(P.shape[0]) is int else 1)] * 2))
    assert proof.status == "not-proved" and "other values" in proof.reason


def test_a_claim_that_differs_from_run_to_run_is_not_proved():
    runs = itertools.count()
    assert proof_of(lambda P: Equal(P * (1 + next(runs)), P)).status == "not-proved"


def test_too_much_work_is_a_reason():
    def check(system, P, Q):
        X = P
        for k in range(12):
            X = X @ inv(system.identity + congruent(X, Q + k * P)) @ X.T / 4 + P / 4
        return Equal(X @ Q + X @ P, X @ (P + Q))

    assert "more work" in proof_of(check).reason


def record(status):
    return ClaimRecord(id="mine", equations=[], statement="", kind="identity", status=status)


def test_a_proved_false_variant_is_an_error():
    mine = declared(lambda P, Q: Equal(P + Q, Q + P, unlike={"true": lambda: (P + Q).T, "false": lambda: P}))
    result = with_proof(mine, record("undecided"))
    assert (result.status, result.reason, result.proof.status) == ("error", "false variant proved: true", "not-proved")


def test_a_variant_that_holds_for_early_times_only_is_no_error():
    def check(system, P, t):
        last = trajectory(system, P, t)[-1]
        return Equal(last, iterate(system, P, t), unlike={"late": lambda: last * (1 + (t > 6))})

    result = record("holds")
    result.false_variants = [Variant("late", refuted=True)]
    assert with_proof(declared(check), result).status == "holds" and result.proof.status == "bounded"


def test_a_violated_claim_carries_no_proof():
    assert with_proof(declared(lambda P: Equal(P, P.T)), record("violated")).proof is None


def test_the_example_of_the_manual_is_proved(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "proofs.md").read_text("utf-8")
    (tmp_path / "page.py").write_text(page.split("```python\n")[1].split("```")[0], "utf-8")
    assert prove(runpy.run_path(str(tmp_path / "page.py"))["stein_sum"]).proof.status == "proved"


def test_the_manual_lists_every_rule():
    page = (Path(__file__).parents[2] / "docs" / "proofs.md").read_text("utf-8")
    assert [rule for rule in LEMMAS if f"`{rule}`" not in page] == []
