"""A certificate proves its own claim and no other, and damage never makes it prove something false."""

import json
import random
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from riccati_strategies import linear_models, trajectories
from riccati_verify import Equal, claim
from riccati_verify.arithmetic import Float64, fold, inv, using
from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.claims.stored import migrated
from riccati_verify.errors import InputError
from riccati_verify.evidence import Claim
from riccati_verify.proofs.certificate import decoded, parts_of, read_certificate
from riccati_verify.proofs.checker.rules import Checker
from riccati_verify.proofs.checker.terms import Rejected
from riccati_verify.proofs.prover import prove
from riccati_verify.proofs.search.examples import Example
from riccati_verify.proofs.tracer.inputs import Setting
from riccati_verify.proofs.tracer.statement import trace
from riccati_verify.proofs.verification import Budget, recheck
from riccati_verify.runner.case_files import to_case_file
from riccati_verify.runner.replay import replay
from riccati_verify.theory.riccati import gramian, propagator

CLAIMS = {id: declared for id, declared in Catalogue(None).all.items() if isinstance(declared, Claim)}
REPORTS = Path(__file__).parents[2] / "reports"
NAMED = (
    *("prop17.woodbury", "prop17.centering", "prop17.covariance", "prop17.mean-error"),
    *("prop18.riccati", "prop18.closed-loop", "prop18.difference", "prop18.derivative", "lem35.difference"),
    *("appA.factorization", "appA.transformed-power", "appA.transformed-loop", "appA.bottom-row"),
    *("lem25.schur", "lem26.x11", "lem26.x12", "lem26.x21", "lem26.x22", "lem27.blocks", "lem28.psd"),
    *("lem30.unstable-block", "lem30.order-unstable", "lem31.order-stable"),
    *("thm19.order-monotone", "thm19.order-ceiling", "thm19.order-concave"),
)


@cache
def outcome(id):
    return prove(CLAIMS[id])


def text(id):
    return outcome(id).proof.text.encode()


@pytest.mark.slow
def test_the_papers_claims_are_proved_and_none_of_their_false_variants():
    statuses = {id: outcome(id).proof.status for id in CLAIMS if outcome(id).proof}
    assert {id: statuses[id] for id in NAMED} == dict.fromkeys(NAMED, "proved")
    assert list(statuses.values()).count("proved") >= 34
    assert (
        sum(not any("assuming" in x for x in outcome(id).proof.limits) for id in statuses if statuses[id] == "bounded")
        >= 18
    )
    assert not [id for id in CLAIMS if outcome(id).proved_variants]


@pytest.mark.slow
@pytest.mark.parametrize("file", sorted(REPORTS.glob("proofs/*.json")), ids=lambda file: file.stem)
def test_a_committed_certificate_is_valid(file):
    certificate = decoded(file.read_bytes())
    assert recheck(CLAIMS[certificate.proves], certificate).status != "not-proved"


def test_a_certificate_stands_for_no_other_statement():
    def swapped(system, P, t):
        return Equal(propagator(system, P, t), system.A**t @ inv(system.identity + gramian(system, t) @ P))

    certificate = decoded(text("prop18.closed-loop"))
    assert recheck(CLAIMS["prop18.closed-loop"], certificate).status == "proved"
    assert "goals" in recheck(claim("prop18.closed-loop", cases=trajectories())(swapped), certificate).reason


def doubling(A, P, t):
    return Equal(fold(P, lambda X, _: 2 * A @ X, t), (2 * A) ** t @ P)


def test_a_certificate_of_the_first_format_is_still_valid():
    certificate = read_certificate(Path(__file__).with_name("certificate-1.json"))
    assert recheck(claim("doubling", cases=linear_models())(doubling), certificate).status == "proved"


def edited(id, edit):
    content = json.loads(text(id))
    edit(content)
    return recheck(CLAIMS[id], decoded(json.dumps(content).encode()))


def stated_as(field):
    def edit(content):
        (part,) = content["parts"]
        part[field] += part["goals"]
        part["steps"] = [["hypothesis", goal, [], []] for goal in part["goals"]]

    return edit


@pytest.mark.parametrize(
    ("id", "edit"),
    [
        ("prop18.closed-loop", stated_as("hypotheses")),
        ("prop18.closed-loop", stated_as("assumed")),
        ("prop18.closed-loop", lambda content: content["parts"][0].update(steps=content["parts"][0]["steps"][:40])),
        ("prop18.closed-loop", lambda content: content["parts"][0].update(goals=[], steps=[])),
        ("prop18.closed-loop", lambda content: content.update(parts=[], extent={"t": [3, 2]})),
        ("prop18.batch-posterior", lambda content: content["extent"].update(t=[0, 9])),
        ("prop18.batch-posterior", lambda content: content.update(extent={}, parts=content["parts"][:1])),
        ("prop18.batch-posterior", lambda content: content.update(parts=content["parts"][:1] * len(content["parts"]))),
    ],
)
def test_a_certificate_cannot_say_more_than_it_shows(id, edit):
    assert edited(id, edit).status == "not-proved"


def places(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield value, key
        yield from places(item)


@pytest.mark.parametrize("id", ["prop18.closed-loop", "prop17.centering"])
def test_whatever_a_damaged_certificate_still_derives_is_true(id):
    rng, checker, rejected = random.Random(0), Checker(Budget(10**7, 600).spend), 0
    statement = trace(CLAIMS[id], list(CLAIMS[id].parameters), Setting())
    example = Example(statement.inputs)
    truth = {"equal": example.equal, "invertible": example.is_invertible}
    for _ in range(200):
        content = json.loads(text(id))
        spots = list(places([content["nodes"], content["parts"][0]["steps"]]))
        holder, key = rng.choice([spot for spot in spots if isinstance(spot[0][spot[1]], int | str)])
        holder[key] = rng.choice([h[k] for h, k in spots if type(h[k]) is type(holder[key]) and h[k] != holder[key]])
        try:
            (part,) = parts_of(decoded(json.dumps(content).encode()))
            facts = checker.proved(statement.inputs.facts, part.steps)
        except (InputError, Rejected, TypeError, IndexError):
            rejected += 1
            continue
        with using(Float64()):
            assert all(truth.get(fact.kind, example.is_semidefinite)(*fact.terms) for fact in facts)
    assert 150 < rejected < 200


def test_any_file_gives_a_verdict_or_a_plain_error():
    rng, id = random.Random(0), "prop17.woodbury"
    junk = [
        None,
        -1,
        0,
        1,
        999,
        10**30,
        0.5,
        "",
        "0",
        "1/0",
        "fold",
        "state",
        [],
        [[]],
        [0],
        [0] * 9,
        {},
        [["1", [9] * 9]],
    ]
    verdicts = set()
    for _ in range(400):
        content = json.loads(text(id))
        holder, key = rng.choice(list(places(content)))
        holder[key] = rng.choice(junk)
        data = json.dumps(content).encode()
        data = rng.choice([data] * 8 + [data[: rng.randrange(len(data))], data.replace(b"o", b"\xff", 3)])
        try:
            verdicts.add(recheck(CLAIMS[id], decoded(data)).status)
        except InputError:
            verdicts.add("unreadable")
    assert {"unreadable", "not-proved"} <= verdicts


@pytest.mark.parametrize("nest", [{"op": "inverse"}, {"op": "root"}, {"op": "fold", "k": 1000}])
def test_deep_nesting_is_refused(nest):
    def edit(content):
        nodes, (part,) = content["nodes"], content["parts"]
        nodes.append({"op": "letter", "rows": ["d"], "columns": ["d"], "name": "X"})
        for n in range(len(nodes), 6000):
            nodes.append({**nest, "parts": [n - 1] * (1 + ("k" in nest))})
        part["steps"].append(["initially", ["semidefinite", [len(nodes) - 1]], [len(part["steps"])], []])
        part["steps"].insert(-1, ["suppose", ["semidefinite", [len(nodes) - 1]], [], []])
        part["steps"].insert(-2, ["algebra", ["equal", [len(nodes) - 1, len(nodes) - 2]], [], []])

    assert edited("riccati.lyapunov", edit).status == "not-proved"


@pytest.mark.slow
def test_the_command_proves_a_users_claim_and_replays_its_certificate(terminal):
    source = """
        @claim("joseph", cases=trajectories(max_d=3))
        def joseph(system, P):
            F, K = analysis_factor(system, P), gain(system, P)
            return Equal(analysis(system, P), F @ P @ F.T + K @ system.R @ K.T)
    """
    mine = terminal.write_claims(source)
    assert "proved" in terminal.run("audit", *mine, "--profile", "quick", exits=0)
    proof = terminal.claims["joseph"]["proof"]
    assert (proof["status"], proof["hypotheses"], proof["limits"]) == ("proved", ["R ≻ 0", "P ⪰ 0"], [])
    file = terminal.out / proof["certificate"]
    assert "joseph: proved" in terminal.run("replay", file, *mine, exits=0)
    terminal.write_claims(source.replace("+ K @", "- K @"))
    assert "its goals are not those of the claim" in terminal.run("replay", file, *mine, exits=3)
    file.write_bytes(file.read_bytes()[:-20])
    assert "cannot be read" in terminal.run("replay", file, *mine, exits=2)


@pytest.mark.parametrize(("id", "new"), [("lem28.variational", "step"), ("prop17.mean-error", "t")])
def test_a_case_saved_before_its_claim_was_provable_still_runs(id, new):
    saved = to_case_file(id, CLAIMS[id].case(CLAIMS[id].family.sample(np.random.default_rng(0), wide=False)), None)
    del saved.values[new]
    assert replay(CLAIMS[id], migrated(saved)).status == "holds"
