"""What a claim states in one setting: its goals, its hypotheses and its hints."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

from riccati_verify.arithmetic import Matrix, using
from riccati_verify.evidence import Claim, Equal, Evidence, Loewner, Skipped
from riccati_verify.proofs.checker.rules import Fact, equal, semidefinite
from riccati_verify.proofs.checker.terms import Rejected, Term
from riccati_verify.proofs.tracer.inputs import Inputs, Setting
from riccati_verify.proofs.tracer.symbolic import Symbolic, subterms
from riccati_verify.proofs.tracer.unknowns import Time, Unknown, Untraceable, without_refusals

_CONDITIONS = {
    "invertible": "the existence of an inverse",
    "semidefinite": "the existence of a root",
    "equal": "the symmetry of a covariance",
}


class Compared(NamedTuple):
    """Two matrices that the evidence compares."""

    label: str
    ordered: bool  # left ⪯ right, or else left = right
    left: Any
    right: Any


def pairs(evidence: Iterable[Evidence]) -> Iterator[Compared]:
    def leaves(label: str, left: Any, right: Any) -> Iterator[Compared]:
        if not issubclass(type(left), list | tuple):
            yield Compared(label, False, left, right)
            return
        for index, sides in enumerate(zip(left, right, strict=True)):
            yield from leaves(f"{label}[{index}]", *sides)

    for piece in evidence:
        if type(piece) is Equal:
            yield from leaves(piece.label, piece.left, piece.right)
        elif type(piece) is Loewner:
            yield Compared(piece.label, True, piece.lower, piece.upper)
        else:
            raise Untraceable(f"its evidence is {type(piece).__name__}, and not Equal or Loewner", "numbers")


class Lemma(NamedTuple):
    """An equation x[t + k] = e that may help. Those of one `kind` are tried together."""

    kind: object
    left: Term
    right: Term


@dataclass
class Statement:
    setting: Setting
    arithmetic: Symbolic
    inputs: Inputs
    evidence: list[Evidence]
    conditions: list[Fact]  # under which its inverses and roots exist, and its arithmetics agree
    _lemmas: dict[tuple[Term, ...], Lemma] = field(default_factory=dict)

    @cached_property
    def sides(self) -> list[Compared]:
        """With terms in place of matrices."""

        def term(M: Any) -> Term:
            if not issubclass(type(M), Matrix | Unknown):
                raise Untraceable("it compares numbers, and not matrices", "numbers")
            if self.arithmetic.own(M).clock not in (None, self.inputs.clock):
                raise Untraceable("it compares a matrix from the middle of a recursion", "t")
            return self.arithmetic.own(M).term

        return [pair._replace(left=term(pair.left), right=term(pair.right)) for pair in pairs(self.evidence)]

    @cached_property
    def goals(self) -> dict[Fact, str]:
        """All that a proof must show, each with its name."""
        claimed = {
            semidefinite(right - left) if ordered else equal(left, right): label
            or ("the inequality" if ordered else "the equation")
            for label, ordered, left, right in self.sides
        }
        return {fact: _CONDITIONS[fact.kind] for fact in self.conditions} | claimed

    @property
    def depends_on_time(self) -> bool:
        return any(x.op in ("fold", "datum") for fact in self.goals for x in subterms(*fact.terms))

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(name for piece in self.evidence for name in piece.unlike))

    def variant(self, name: str) -> "Statement":
        """The statement of a false variant."""

        def build() -> Statement:
            start = len(self.arithmetic.conditions)
            evidence = [piece.variant(name) for piece in self.evidence if name in piece.unlike]
            conditions = self.conditions + [fact for _, fact in self.arithmetic.conditions[start:]]
            return Statement(self.setting, self.arithmetic, self.inputs, evidence, conditions)

        return _traced(self.arithmetic, build)

    def forms(self, x: Term) -> list[Term]:
        """What `because` has offered for x."""
        hints = list(self.arithmetic.forms.get(x, ()))
        return [form for hint in hints for form in self._hinted(partial(_alone, hint))]

    @property
    def lemmas(self) -> list[Lemma]:
        """What `lemma` has offered so far. Other hints may offer more, and so may the sides of a new lemma."""
        offers = self.arithmetic.lemmas
        while offers and self.setting.t is None:
            hint, waiting = offers.pop(0), len(offers)
            sides = self._hinted(partial(hint, Time(object())))
            if len(sides) == 2 and sides[0].op == "fold" and sides not in self._lemmas and len(self._lemmas) < 100:
                self._lemmas[sides] = Lemma(getattr(hint, "__code__", hint), *sides)
            else:
                del offers[waiting:]
        return list(self._lemmas.values())

    def _hinted(self, hint: Callable[[], Iterable[Matrix]]) -> tuple[Term, ...]:
        """A hint that cannot be traced is no hint."""
        with suppress(Untraceable, Exception), using(self.arithmetic):
            return tuple(self.arithmetic.own(M).term for M in hint())
        return ()


def trace(claim: Claim, taken: Collection[str], setting: Setting) -> Statement:
    """Run the claim on unknown inputs of these names. If they cannot stand for the real ones, Untraceable says why."""
    arithmetic = Symbolic()
    stated = claim.family.hypotheses if claim.family else {}

    def build() -> Statement:
        inputs = Inputs(arithmetic, stated, taken, setting)
        try:
            evidence = claim.evaluate({name: inputs.values[name] for name in taken})
        except Skipped as skipped:  # at this t, J or N the claim says no more
            evidence = list(skipped.evidence)
        return Statement(setting, arithmetic, inputs, evidence, [fact for _, fact in arithmetic.conditions])

    return _traced(arithmetic, build)


def _traced(arithmetic: Symbolic, build: Callable[[], Statement]) -> Statement:
    try:
        with without_refusals(), using(arithmetic):
            statement = build()
            statement.goals  # noqa: B018, so that what cannot be a goal is refused here
    except Rejected as error:
        raise Untraceable(str(error)) from None
    except Exception as error:
        raise Untraceable(f"on unknown inputs it raises {type(error).__name__}: {error}") from None
    return statement


def _alone(hint: Callable[[], Matrix]) -> list[Matrix]:
    return [hint()]
