"""What the search has proved so far, and how it proves one fact from others."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from riccati_verify.proofs.checker.rules import LEMMAS, Fact, Step, equal
from riccati_verify.proofs.checker.terms import Term, at, datum, initially, later, substitution
from riccati_verify.proofs.search.examples import Example
from riccati_verify.proofs.tracer.statement import Lemma, Statement
from riccati_verify.proofs.tracer.symbolic import subterms


@dataclass(frozen=True, eq=False)
class Theorem:
    """A step of a proof with all that it rests on. The checker has yet to see it."""

    rule: str
    fact: Fact
    premises: tuple["Theorem", ...] = ()
    terms: tuple[Term, ...] = ()

    @cached_property
    def supposes(self) -> bool:
        """Whether it rests on the hypothesis of an unfinished induction."""
        return self.rule == "suppose" or (self.rule != "induction" and any(p.supposes for p in self.premises))


def steps(theorems: Iterable[Theorem]) -> list[Step]:
    """The theorems and their premises, in an order for the checker."""
    numbers: dict[Theorem | Fact, int] = {}
    listed: list[Step] = []

    def number(theorem: Theorem) -> int:
        key = theorem if theorem.supposes else theorem.fact  # one proof of each fact is enough
        if key not in numbers:
            listed.append(Step(theorem.rule, theorem.fact, tuple(map(number, theorem.premises)), theorem.terms))
            numbers[key] = len(listed) - 1
        return numbers[key]

    for theorem in theorems:
        number(theorem)
    return listed


Attempts: TypeAlias = Iterator[Theorem | None]  # the first that is not None counts


def first(attempts: Attempts) -> Theorem | None:
    return next(filter(None, attempts), None)


@dataclass
class Frame:
    """The search under one inductive hypothesis, or under none."""

    hypothesis: Theorem | None = None
    results: dict[Fact, Theorem | None] = field(default_factory=dict)  # None: failed, or under way
    rewrites: dict[Term, Theorem] = field(default_factory=dict)  # what the hypothesis gives the zero test


class Context:
    def __init__(
        self,
        statement: Statement,
        tactics: Mapping[str, Callable[..., Attempts]],
        spend: Callable[[int], None],
    ) -> None:
        self.statement, self.example, self.spend = statement, Example(statement.inputs), spend
        self.hypotheses = [Theorem("hypothesis", fact) for fact in statement.inputs.facts]
        self.top = self.frame = Frame(results={theorem.fact: theorem for theorem in self.hypotheses})
        self.found: list[Lemma] = []  # beside those that the statement offers
        self.roots: list[Term] = []  # one of each value
        self.inductions: dict[Fact, Theorem | None] = {}
        self._tactics = tactics
        self._at_any_time: dict[Term, Term] = {}  # terms at t = 0, and what they came from

    def prove(self, fact: Fact) -> Theorem | None:
        if theorem := self.top.results.get(fact):
            return theorem
        if fact not in (results := self.frame.results):
            self.spend(20)
            results[fact] = None
            results[fact] = theorem = self._from_another_time(fact) or first(
                self._tactics[fact.kind](self, *fact.terms)
            )
            if theorem and not theorem.supposes:
                self.top.results[fact] = theorem
        return results[fact]

    def forget_failures(self) -> None:
        """More is known now, so they may be tried again."""
        self.top.results = {fact: theorem for fact, theorem in self.top.results.items() if theorem}
        self.inductions = {fact: theorem for fact, theorem in self.inductions.items() if theorem}

    def derive(self, rule: str, fact: Fact, premises: Iterable[Fact], *terms: Term) -> Theorem | None:
        """The fact by this rule, if its premises can be proved."""
        theorems = []
        for premise in premises:
            if not (theorem := self.prove(premise)):
                return None
            theorems.append(theorem)
        return Theorem(rule, fact, tuple(theorems), terms)

    def apply(self, lemma: str, *terms: Term) -> Theorem | None:
        *premises, conclusion = LEMMAS[lemma](*terms)
        return self.derive(lemma, conclusion, premises, *terms)

    def transfer(self, theorem: Theorem | None, a: Term) -> Theorem | None:
        """What the theorem says of its term, said of a, which may be another way to write it."""
        if not theorem or (b := theorem.fact.terms[0]) is a:
            return theorem
        same = self.prove(equal(a, b))
        return same and Theorem("same", Fact(theorem.fact.kind, (a,)), (same, theorem), (b,))

    @contextmanager
    def within(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        try:
            yield
        finally:
            self.frame = outer

    def induct(
        self,
        fact: Fact,
        prepare: Callable[[Frame], None] = lambda _: None,
        prove: Callable[[Fact], Theorem | None] | None = None,
    ) -> Theorem | None:
        """The fact for every t. `prepare` draws consequences of the hypothesis, and `prove` may bring more means."""
        if fact not in self.inductions:
            self.inductions[fact] = None
            for x in subterms(*fact.terms, unfold=True):
                if x.op in ("inverse", "root"):
                    self._at_any_time[initially(*x.parts)] = x.parts[0]
            hypothesis = Theorem("suppose", fact)
            with self.within(frame := Frame(hypothesis, {fact: hypothesis})):
                prepare(frame)
                following = fact.map(later)
                step = prove(following) if prove else first(self._tactics[fact.kind](self, *following.terms))
            with self.within(Frame()):
                base = step and (prove or self.prove)(fact.map(initially))
            self.inductions[fact] = base and step and Theorem("induction", fact, (base, step))
        return self.inductions[fact]

    def _from_another_time(self, fact: Fact) -> Theorem | None:
        """A property at t + 1, or at 0, from the same at every t."""
        if fact.kind == "equal":
            return None
        a = fact.terms[0]
        rule, source = ("later", before) if (before := earlier(a)) else ("initially", self._at_any_time.get(a, a))
        if source is a:
            return None
        with self.within(self.top):
            return self.derive(rule, fact, [Fact(fact.kind, (source,))])


def earlier(a: Term) -> Term | None:
    """The term whose `later` is a, if a depends on t and there is one."""
    timed = {x: x.data if x.op == "fold" else x.data[1] for x in subterms(a) if x.op in ("fold", "datum")}
    if not timed or not all(timed.values()):
        return None
    before = {x: at(x, k - 1) if x.op == "fold" else datum(x.data[0], *x.shape, k - 1) for x, k in timed.items()}
    return substitution(before.get)(a)
