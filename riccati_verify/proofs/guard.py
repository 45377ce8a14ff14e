"""A check on the trusted tracer: on drawn cases the hypotheses hold, and the terms have the claim's values."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from riccati_strategies import AnyBlockModel, AnyMatrix, Case, Family, Tape, TapeDraw
from riccati_verify.arithmetic import (
    Matrix,
    Mpmath,
    Rational,
    block_diagonal,
    characteristic_polynomial,
    eye,
    number,
    ones,
    rank,
    reflection,
    sqrt,
    using,
)
from riccati_verify.evidence import Claim
from riccati_verify.proofs.checker.rules import Fact
from riccati_verify.proofs.checker.terms import Sorts, Term
from riccati_verify.proofs.evaluation import Evaluation
from riccati_verify.proofs.tracer.inputs import Setting
from riccati_verify.proofs.tracer.statement import Statement, pairs
from riccati_verify.proofs.tracer.symbolic import SPREAD, subterms
from riccati_verify.proofs.tracer.unknowns import ONE
from riccati_verify.runner.inputs import dimension, lift

_DRAWN, _COMPARED, _MOST_DRAWN = 6, 2, 400
_BITS = 384


class Mismatch(Exception):
    """The trace does not describe the drawn cases."""


class Guard:
    def __init__(self, claim: Claim, family: Family) -> None:
        self._claim, self._family, self._rng = claim, family, np.random.default_rng(0)

    @cached_property
    def _first_cases(self) -> list[Case]:
        return [self._drawn() for _ in range(_DRAWN)]

    def _drawn(self) -> Case:
        return self._family.build(TapeDraw(Tape().blank(None), self._rng))

    @cached_property
    def taken(self) -> list[str]:
        """The inputs that the claim takes from its cases. A parameter with a default may or may not be among them."""
        if all(parameter.default is parameter.empty for parameter in self._claim.parameters.values()):
            return list(self._claim.parameters)
        return list({name: None for case in self._first_cases for name in self._claim.case(case).values})

    def check(self, statements: list[Statement]) -> None:
        """Raises Mismatch unless the statements are right about some cases that they cover."""
        covered = list(islice(self._covered(statements), _DRAWN))
        for statement, case in covered:
            _check_hypotheses(statement, case)
        # Mistakes of order and of transposition show only from t = 2 and d = 2.
        covered.sort(key=lambda pair: (-min(pair[1].values.get("t", 0), 2), -min(dimension(pair[1]), 3)))
        if not list(islice(filter(None, (self._has_its_values(*pair) for pair in covered)), _COMPARED)):
            raise Mismatch("no drawn case within its limits could be evaluated")

    def _covered(self, statements: list[Statement]) -> Iterator[tuple[Statement, Case]]:
        for n in range(_MOST_DRAWN):
            case = self._first_cases[n] if n < _DRAWN else self._drawn()
            yield from islice(((s, case) for s in statements if self._covers(s.setting, case)), 1)

    def _covers(self, setting: Setting, case: Case) -> bool:
        t, stated = case.values.get("t", 0), self._family.hypotheses.items()
        J = {len(case[name].blocks) for name, kind in stated if isinstance(kind, AnyBlockModel)}
        N = {np.shape(case[name])[1] for name, kind in stated if isinstance(kind, AnyMatrix) and kind.columns == "N"}
        fixed = [(setting.t, {t}), (setting.J, J), (setting.N, N)]
        return t >= setting.least and all(value is None or found <= {value} for value, found in fixed)

    def _has_its_values(self, statement: Statement, case: Case) -> bool:
        """False if the claim has no values on this case."""
        with using(Mpmath(_BITS)):
            real = {name: lift(value) for name, value in case.values.items()}
            try:
                evidence = list(pairs(self._claim.evaluate({name: real[name] for name in self.taken})))
            except Exception:  # it is skipped, or an assumed inverse does not exist
                return False
            binding = _Binding(statement, real, rotate=True)
            if len(evidence) != len(statement.sides):
                raise Mismatch("on a drawn case it gives other evidence than on unknown inputs")
            for found, traced in zip(evidence, statement.sides, strict=True):
                agree = found.ordered == traced.ordered
                for M, x in [(found.left, traced.left), (found.right, traced.right)]:
                    value = binding.value(x)
                    agree &= isinstance(M, Matrix) and M.shape == value.shape and _largest(M - value) <= _rounding(M)
                if not agree:
                    raise Mismatch("on a drawn case it has other values than its traced expressions")
        return bool(evidence)


def _largest(M: Matrix) -> Any:
    return abs(M.entries).max(initial=0)


def _rounding(M: Matrix) -> Any:
    return (1 + _largest(M)) * number(2) ** -(_BITS // 3)


def _check_hypotheses(statement: Statement, case: Case) -> None:
    with using(Rational()):
        try:
            binding = _Binding(statement, {name: lift(value) for name, value in case.values.items()}, rotate=False)
            holds = all(x > 0 for x in binding.symbols.values()) and all(map(binding.meets, statement.inputs.facts))
        except (ArithmeticError, ValueError, LookupError, AttributeError, TypeError):
            holds = False
    if not holds:
        raise Mismatch("a drawn case does not meet the hypotheses that its family states")


class _Binding:
    """The letters of a statement, read from a real case. If we `rotate`, the members get the tracer's basis."""

    def __init__(self, statement: Statement, real: Mapping[str, Any], *, rotate: bool) -> None:
        self._t, self._rotate = real.get("t", 0) - statement.setting.least, rotate
        self._matrices: dict[str, Matrix] = {}
        self._dimensions = {ONE: 1}
        for x, read in statement.inputs.letters.items():
            found = read(real)
            items = {f"{x.data}[{s}]": M for s, M in enumerate(found)} if isinstance(found, tuple) else {x.data: found}
            self._matrices |= items
            for M in items.values():
                self._note_sizes(x, M)
        self.symbols = {index: read(real) for index, read in statement.inputs.symbols.items()}
        if rotate and SPREAD in self._dimensions:
            self.symbols[0] = sqrt(self._dimensions[SPREAD] + 1) - 1
        self._evaluation = Evaluation(lambda sort: self._dimensions.get(sort, 0), self._letter, self.symbols)

    def _note_sizes(self, x: Term, M: Matrix) -> None:
        for sorts, size in zip(x.shape, M.shape, strict=True):
            if sorts and set(sorts[:-1]) <= {ONE}:
                self._dimensions.setdefault(sorts[-1], size - len(sorts[:-1]))

    def _basis(self, sorts: Sorts) -> Matrix:
        """Symmetric and orthogonal. Among the members it swaps the first unit vector and 1/√N."""
        blocks = [eye(0)]
        for sort in sorts:
            n = self._dimensions.get(sort, 0)
            if sort == SPREAD and self._rotate:
                blocks[-1] = reflection(eye(n + 1)[:, :1] - ones(n + 1) / sqrt(n + 1))
            else:
                blocks.append(eye(n))
        return block_diagonal(blocks)

    def _letter(self, x: Term) -> Matrix:
        return self._basis(x.rows) @ self._matrices[x.data] @ self._basis(x.columns)

    def value(self, x: Term) -> Matrix:
        for s in range(10, self._t, 10):  # so that the evaluation of a recursion is not nested t deep
            for recursion in (y for y in subterms(x) if y.op == "fold"):
                self._evaluation.value(recursion, s)
        return self._basis(x.rows) @ self._evaluation.value(x, self._t) @ self._basis(x.columns)

    def meets(self, fact: Fact) -> bool:
        M = self.value(fact.terms[0])
        if fact.kind == "equal":
            return rank(M - self.value(fact.terms[1])) == 0
        is_semidefinite = rank(M - M.T) == 0 and min(characteristic_polynomial(-M)) >= 0
        return (is_semidefinite or fact.kind == "invertible") and (rank(M) == M.shape[0] or fact.kind == "semidefinite")
