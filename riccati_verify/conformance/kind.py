"""What a kind of subject must supply. Each file of kinds/ has one, and no other code names a kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

from riccati_strategies import Draw
from riccati_verify.arithmetic import Array
from riccati_verify.conformance.problem import Inputs, Problem, in_units
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.subjects.protocol import Outputs, Request, Signature
from riccati_verify.errors import InputError

if TYPE_CHECKING:
    from riccati_verify.conformance.rounding import Comparison
    from riccati_verify.conformance.trial import Outcome

# What is compared, by name: such as the mean and the covariance of the ensemble that the subject returns.
Quantities: TypeAlias = dict[str, Array]
# A right way to compute them in floats. It takes a stack of copies of the inputs.
Method: TypeAlias = Callable[[Inputs], Quantities]
Change: TypeAlias = Callable[[Draw, Promise, Problem], Problem]
_FOR_EVERY_KIND = ("diagonal_r", "definite_p", "float32", "tolerance", "dimension", "observations", "strict")


class Expected(NamedTuple):
    """One quantity of the right answer, or a part of it, with the scales of its entries."""

    quantity: str
    value: Array
    scale: Array  # from the posterior
    prior_scale: Array
    semidefinite: bool = False
    where: tuple[Any, ...] = ()  # the index of the part in the quantity
    subscript: str = ""  # the same in Python, for a script
    label: str = ""  # its name, if that is not the quantity's

    def errors(self, got: Array, chance: Array | float = 0) -> Array:
        """Three measures, along a last axis; `got` may have leading axes.

        They are the largest error relative to the posterior, the same relative to the prior, and how far below zero
        the least eigenvalue lies, relative to the posterior.
        """
        own = tuple(range(-self.value.ndim, 0))
        gap = np.where(np.isfinite(got), abs(got - self.value) - chance, np.inf)
        errors = [(gap / scale).max(own, initial=0) for scale in (self.scale, self.prior_scale)]
        negativity = np.zeros_like(errors[0])
        if self.semidefinite:
            scaled = np.nan_to_num(got / self.scale).clip(-1e100, 1e100)
            negativity = (-np.linalg.eigvalsh(scaled + scaled.mT) / 2).max(own[1:], initial=0)
        return np.stack([*errors, negativity], axis=-1)


class Hardness(NamedTuple):
    """A number that says how hard a case is. The report gives the range of it over which the subject is right."""

    label: str
    measure: Callable[[Problem], float]


class Mistake(NamedTuple):
    cause: str
    answer: Callable[[], Quantities]  # what a subject with this mistake gives


@dataclass(frozen=True)
class Check:
    """A family of cases. Its id is the same on the command line, in pytest, in the report and in the docs."""

    id: str
    summary: str
    options: Mapping[str, Any] = field(default_factory=dict)  # for the kind's `draw`
    change: Change | None = None  # makes the drawn problem hard
    quantities: tuple[str, ...] = ()  # those to judge, if not the kind's usual ones
    unless: tuple[Callable[[Promise], str], ...] = ()  # each may give a reason why it does not apply
    cost: int = 1  # it draws this many times fewer cases
    strata: int = 0  # the number of options of its first choice, if each of them must be tried
    effort: int = 1  # a random subject is called this many times as often
    ordinary: bool = False  # its cases have nothing hard about them
    hardness: Hardness | None = None

    def exemption(self, promise: Promise) -> str:
        """Why the check does not apply to this subject, if it does not."""
        return next((reason for rule in self.unless if (reason := rule(promise))), "")


def axes(**shapes: str) -> dict[str, str]:
    """Shapes, with one letter for each axis: d variables, k observations, N members, T times, and S = T - 1."""
    return shapes


class Kind(ABC):
    """A signature, with its cases, its right answers and its usual mistakes, for a subject with this promise."""

    inputs: ClassVar[dict[str, str]]
    outputs: ClassVar[dict[str, str]]
    returns: ClassVar[Literal["array", "tuple", "dict"]] = "array"
    declarations: ClassVar[tuple[str, ...]] = ()  # the fields of a promise that it takes, beside those of every kind
    checks: ClassVar[tuple[Check, ...]]

    def __init__(self, promise: Promise) -> None:
        for name in promise.declared:
            if name not in (*_FOR_EVERY_KIND, *self.declarations):
                raise InputError(f"--{name.replace('_', '-')} does not apply to the kind {promise.kind}")
        self.promise = promise

    @abstractmethod
    def draw(self, draw: Draw, **options: Any) -> Problem:
        """A problem of small dyadic numbers, which keeps the promise's restrictions."""

    @abstractmethod
    def right(self, problem: Problem) -> Quantities:
        """The oracle: from the very floats that the subject gets. ArithmeticError means that there is no answer."""

    @abstractmethod
    def expected(self, problem: Problem, quantities: tuple[str, ...] = ()) -> list[Expected]:
        """The right answer, in the parts that are judged."""

    @abstractmethod
    def methods(self, problem: Problem, expected: list[Expected]) -> tuple[list[Method], list[Method]]:
        """The careful methods, whose errors count as accurate, and the other usual ones, whose errors are lossy."""

    @abstractmethod
    def mistakes(self, problem: Problem) -> Iterator[Mistake]:
        """The answers that known mistakes would give."""

    @abstractmethod
    def validate(self, problem: Problem) -> None:
        """Raise InputError unless a problem from a file, whose shapes are right, is valid input."""

    def given(self, problem: Problem, expected: list[Expected]) -> Inputs:
        """What the methods get."""
        return problem.inputs

    def restored(self, problem: Problem, answers: Quantities, state: Array, data: Array) -> Quantities:
        """A method's answers for copies of the problem in these units, back in its own. The copies' axis is first."""
        return in_units(answers, 1 / state, 1 / data)

    def gravest(self, comparisons: list["Comparison"]) -> "Comparison":
        """The part of an answer that a finding shows."""
        return max(comparisons, key=lambda seen: (seen.grade, seen.error))

    def narrowed(self, seen: "Comparison") -> "Comparison":
        """The place in that part where the error starts."""
        return seen

    def shorter(self, problem: Problem, seen: "Comparison | None") -> Iterator[Problem]:
        """Beginnings of a problem that may fail as it does, the shortest first."""
        yield from ()

    def symptoms(self, outcome: "Outcome") -> Iterator[str]:
        """Causes that show in a wrong answer itself."""
        yield from ()

    def quantities(self, outputs: Outputs) -> Quantities:
        """What is compared, for each of several answers along the first axis."""
        return outputs

    def expression(self, quantity: str, call: str) -> str:
        """`quantities` in Python, for a script; `call` is an expression for the subject's answer."""
        keys = {"array": "", "tuple": f"[{list(self.outputs).index(quantity)}]", "dict": f"[{quantity!r}]"}
        return call + keys[self.returns]

    def repeats(self, problem: Problem, effort: int = 1) -> int:
        """How often the subject is called on one input; more than once only if it is meant to be random."""
        return 1

    def detection_limit(self, problem: Problem, effort: int) -> float | None:
        """The least relative bias in a variance that this problem reveals, if the subject is meant to be random."""
        return None

    def chance(self, problem: Problem, expected: list[Expected], got: Quantities) -> list[Array | float]:
        """For each part, how far the average of a random subject's answers may be off by chance."""
        return [0] * len(expected)

    def forecast(self, problem: Problem, outputs: Outputs) -> Problem:
        """The next cycle's problem. Only a kind whose problems have `dynamics` needs this and the next two."""
        raise NotImplementedError

    def forecast_lines(self, call: str) -> list[str]:
        """`forecast` in Python, for a script."""
        raise NotImplementedError

    def right_lines(self, expected: Expected, problem: Problem) -> list[str]:
        """Python that sets `right` by a formula, since a later cycle's inputs will change when a fault is mended."""
        raise NotImplementedError

    @property
    def signature(self) -> Signature:
        keywords = ("inflation",) if self.promise.inflation else ()
        return Signature(tuple(self.inputs), tuple(self.outputs), self.returns, keywords)

    def sizes(self, problem: Problem) -> dict[str, int]:
        """The length of each axis, by its letter."""
        shapes = ((axes, problem.inputs[name].shape) for name, axes in self.inputs.items())
        return {letter: size for axes, shape in shapes for letter, size in zip(axes, shape, strict=True)}

    def request(self, problem: Problem, repeats: int = 1) -> Request:
        """The inputs as the subject takes them."""
        sizes, flip = self.sizes(problem), self.promise.members_in_rows
        arguments = {name: problem.inputs[name].astype(self.promise.dtype) for name in self.inputs}
        if flip:
            arguments["E"] = arguments["E"].T.copy()
        outputs = {name: axes.replace("dN", "Nd") if flip else axes for name, axes in self.outputs.items()}
        return Request(
            arguments,
            {name: tuple(sizes[letter] for letter in axes) for name, axes in outputs.items()},
            tuple(sizes[letter] for letter in "TdkN" if letter in sizes),
            {name: float(problem.inputs[name]) for name in self.signature.keywords},
            repeats,
        )

    def case(self, check: Check, draw: Draw) -> Problem:
        problem = self.draw(draw, **check.options)
        return (check.change(draw, self.promise, problem) if check.change else problem).rounded(self.promise)

    def select(self, ids: Iterable[str] = ()) -> list[Check]:
        """The checks with these ids; all of them if there is none."""
        checks, wanted = {check.id: check for check in self.checks}, list(ids)
        if unknown := [id for id in wanted if id not in checks]:
            known = ", ".join(checks)
            raise InputError(f"the kind {self.promise.kind} has no check {unknown[0]!r}; its checks are {known}")
        return [check for id, check in checks.items() if id in wanted or not wanted]
