"""The file of a proof, and how it is read. docs/proofs.md describes it."""

import codecs
import re
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import msgspec
from flint import fmpq
from msgspec import Meta, Struct

from riccati_verify.errors import InputError
from riccati_verify.evidence.records import ExactNumber
from riccati_verify.proofs.checker import terms
from riccati_verify.proofs.checker.coefficients import POLYNOMIALS, Coefficient, polynomials, quotient
from riccati_verify.proofs.checker.rules import Fact, Predicate, Step, equal
from riccati_verify.proofs.checker.terms import Rejected, Term, demand, square
from riccati_verify.proofs.tracer.inputs import Setting

LARGEST_FILE = 20_000_000  # bytes
Index: TypeAlias = Annotated[int, Meta(ge=0)]
Small: TypeAlias = Annotated[int, Meta(ge=0, le=1000)]
Axis: TypeAlias = Annotated[tuple[str, ...], Meta(max_length=200)]
Polynomial: TypeAlias = Annotated[list[tuple[ExactNumber, tuple[Small, ...]]], Meta(max_length=1000)]
SavedFact: TypeAlias = tuple[Predicate, Annotated[tuple[Index, ...], Meta(min_length=1, max_length=2)]]


class Extent(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a proof covers. Each of t, J and N is a first and last value, or None for all. Then t is `least` or more."""

    t: tuple[Small, Small] | None = None
    J: tuple[Small, Small] | None = None
    N: tuple[Small, Small] | None = None
    least: Small = 0
    split: bool = False
    epsilon: bool = False

    def settings(self) -> list[Setting]:
        values = ([None] if ends is None else range(ends[0], ends[1] + 1) for ends in (self.t, self.J, self.N))
        return [Setting(t, J, N, self.least, self.split, self.epsilon) for t, J, N in product(*values)]

    def limits(self) -> list[str]:
        def words(name: str, least: int, first: int, last: int) -> str:
            return f"{name} = {last}" if first == last else f"{first} ≤ " * (first > least) + f"{name} ≤ {last}"

        ranges = [("t", 0, self.t), ("J", 1, self.J), ("N", 2, self.N)]
        return [words(name, least, *ends) for name, least, ends in ranges if ends]


class Node(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A term. Its `parts` are the numbers of earlier nodes."""

    op: str
    parts: tuple[Index, ...] = ()
    rows: Axis = ()
    columns: Axis = ()
    name: str = ""
    k: Small = 0
    ones: tuple[tuple[Small, Small], ...] = ()
    coefficient: tuple[Polynomial, Polynomial] | None = None


class SavedPart(Struct, forbid_unknown_fields=True):
    hypotheses: list[SavedFact]
    assumed: list[SavedFact]
    goals: list[SavedFact]
    steps: list[tuple[str, SavedFact, tuple[Index, ...], tuple[Index, ...]]]


class Certificate(Struct, kw_only=True, forbid_unknown_fields=True):
    """It has one part for each setting of its extent."""

    schema_version: Literal[1] = 1
    proves: str
    extent: Extent
    nodes: list[Node]
    parts: list[SavedPart]


class Part(NamedTuple):
    """A proof of the goals from the hypotheses, and from the existence of the `assumed` inverses."""

    hypotheses: list[Fact]
    assumed: list[Fact]
    goals: list[Fact]
    steps: list[Step]


def encoded(claim_id: str, extent: Extent, parts: list[Part]) -> bytes:
    numbers: dict[Term, int] = {}
    nodes: list[Node] = []

    def number(x: Term) -> int:
        if x not in numbers:
            nodes.append(_node(x, tuple(map(number, x.parts))))
            numbers[x] = len(numbers)
        return numbers[x]

    def saved(fact: Fact) -> SavedFact:
        return fact.kind, tuple(map(number, fact.terms))

    def saved_part(part: Part) -> SavedPart:
        hypotheses, assumed, goals = (list(map(saved, facts)) for facts in part[:3])
        steps = [(rule, saved(fact), premises, tuple(map(number, args))) for rule, fact, premises, args in part.steps]
        return SavedPart(hypotheses, assumed, goals, steps)

    certificate = Certificate(proves=claim_id, extent=extent, parts=list(map(saved_part, parts)), nodes=nodes)
    return msgspec.json.encode(certificate) + b"\n"


def _node(x: Term, parts: tuple[int, ...]) -> Node:
    node = Node(x.op, parts) if parts else Node(x.op, rows=x.rows, columns=x.columns)
    match x.op:
        case "letter":
            node.name = x.data
        case "datum":
            node.name, node.k = x.data
        case "fold":
            node.k = x.data
        case "constant":
            node.ones = x.data
        case "multiple":
            top, bottom = ([(str(a), _trimmed(powers)) for powers, a in p.terms()] for p in polynomials(x.data))
            node.coefficient = top, bottom
    return node


def _trimmed(powers: Any) -> tuple[int, ...]:
    return tuple(map(int, powers[: max((i + 1 for i, power in enumerate(powers) if power), default=0)]))


def read_certificate(path: Path) -> Certificate | None:
    """None if the file is not meant to be a certificate: it may be a case."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1).removeprefix(codecs.BOM_UTF8)
    except OSError:
        return None
    return decoded(content) if re.search(rb'"proves"\s*:\s*"', content) else None


def decoded(content: bytes) -> Certificate:
    if len(content) > LARGEST_FILE:
        raise InputError(f"a certificate has at most {LARGEST_FILE:,} bytes")
    try:
        return msgspec.json.decode(content, type=Certificate)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise InputError(f"this certificate cannot be read: {error}") from error


def parts_of(certificate: Certificate) -> list[Part]:
    """With terms in place of numbers. A term that is not well formed raises Rejected."""
    built: list[Term] = []

    def fact(saved: SavedFact) -> Fact:
        kind, sides = saved[0], [built[n] for n in saved[1]]
        return equal(*sides) if kind == "equal" else Fact(kind, (square(*sides),))

    def part(saved: SavedPart) -> Part:
        hypotheses, assumed, goals = (
            list(map(fact, facts)) for facts in (saved.hypotheses, saved.assumed, saved.goals)
        )
        steps = [
            Step(rule, fact(f), premises, tuple(built[n] for n in args)) for rule, f, premises, args in saved.steps
        ]
        return Part(hypotheses, assumed, goals, steps)

    try:
        for node in certificate.nodes:
            built.append(_term(node, [built[n] for n in node.parts]))
        return list(map(part, certificate.parts))
    except (LookupError, TypeError, ValueError) as error:
        raise Rejected("a node or a step has the wrong parts") from error


def _term(node: Node, parts: list[Term]) -> Term:
    match node.op, parts:
        case "letter", []:
            return terms.letter(node.name, node.rows, node.columns)
        case "datum", []:
            return terms.datum(node.name, node.rows, node.columns, node.k)
        case "constant", []:
            return terms.constant(node.rows, node.columns, node.ones)
        case "state", []:
            return terms.state(terms.constant(node.rows, node.columns))
        case "fold", [start, step]:
            return terms.fold(start, step, node.k)
        case "multiple", [a] if node.coefficient:
            return terms.multiple(_coefficient(*node.coefficient), a)
    return terms.OPERATIONS[node.op](*parts)


def _coefficient(*saved: Polynomial) -> Coefficient:
    padding = (0,) * POLYNOMIALS.nvars()
    top, bottom = (
        POLYNOMIALS.from_dict({powers + padding[len(powers) :]: fmpq(a) for a, powers in polynomial})
        for polynomial in saved
    )
    demand(not bottom.is_zero(), "a denominator is zero")
    return quotient(top, bottom)
