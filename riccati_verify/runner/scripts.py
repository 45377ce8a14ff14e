"""A counterexample as a script that needs only Python and mpmath, so that a reader need not trust this package."""

import ast
import inspect
import keyword
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp

from riccati_verify.arithmetic import using
from riccati_verify.evidence import AtMost, Claim, Equal, Evidence, Loewner
from riccati_verify.evidence.records import ClaimRecord, Finding
from riccati_verify.runner.case_files import to_case
from riccati_verify.runner.inputs import lift
from riccati_verify.runner.time_limit import time_limit
from riccati_verify.runner.tracing import LIBRARY, NoScript, ScriptStep, TracedMatrix, TracedScalar, Tracing

_BITS = 512
_MOST_LINES = 150
_INLINED = 50  # characters, for a step that is used once
_RESERVED = {"mp", "left", "right", "abs", "max", "map", "sum", "len", "range", "sorted", "print", *LIBRARY}


class _TracedRelation(NamedTuple):
    relation: str
    left: ScriptStep
    right: ScriptStep
    of_matrices: bool


def with_scripts(claim: Claim, record: ClaimRecord) -> ClaimRecord:
    """Give each finding its script, where the claim can be traced."""
    for finding in record.findings:
        with suppress(Exception):  # a claim can leave the arithmetic in any way, and the finding stands without it
            finding.script = script(claim, finding)
    return record


def script(claim: Claim, finding: Finding) -> str:
    """The source. It repeats the claim's own operations on the case, and is run here to see that it fails too."""
    tracing = Tracing(_BITS)
    with time_limit(f"a case of {claim.id}"), using(tracing):
        inputs = {name: lift(value) for name, value in to_case(finding.case).values.items()}
        for name, value in inputs.items():
            _name(value, name, tracing)
        evidence, variant = claim.evaluate(inputs), finding.case.variant
        if variant is not None:
            evidence = [piece.variant(variant) for piece in evidence if variant in piece.unlike]
        failure = _failure(evidence, finding)
    lines = _assignments(list(tracing.steps.values()), failure)
    if len(lines) > _MOST_LINES:
        raise NoScript
    about = f"The reading that fails: {variant}" if variant else f"The claim: {claim.statement}"
    if variant and claim.correction and claim.correction.figures:
        about += ". Left: {}. Right: {}.".format(*claim.correction.figures)
    comment = textwrap.wrap(f"A counterexample for {claim.id}. {about}", 110)
    called = [
        function for name, function in LIBRARY.items() if any(re.search(rf"(?<![\w.]){name}\(", x) for x in lines)
    ]
    should = "equal" if failure.relation == "=" else "be at most"
    fails = "abs(left - right)" if failure.relation == "=" else "left - right"
    return "\n".join(
        [
            *(f"# {''.join(filter(str.isprintable, line))}" for line in ["-*- coding: utf-8 -*-", *comment]),
            f"from mpmath import mp\n\nmp.prec = {_BITS}  # bits; `*` is mpmath's matrix product\n",
            *(inspect.getsource(function) for function in called),
            *lines,
            *["# left is the largest eigenvalue of lower - upper, for the claim lower <= upper."] * failure.of_matrices,
            f'\nprint("left  =", mp.nstr(left, 20))\nprint("right =", mp.nstr(right, 20))\nassert {fails} > 0',
            f'print("Violated: left should {should} right.")\n',
        ]
    )


def _name(value: Any, name: str, tracing: Tracing) -> None:
    """Let the script call each input as the claim does."""
    if isinstance(value, TracedMatrix | TracedScalar):
        taken = _RESERVED | {step.name for step in tracing.steps.values()}
        if name.isidentifier() and not (keyword.iskeyword(name) or name in taken or re.fullmatch(r"x\d+", name)):
            # A step of its own, since another input or a constant may have the same value.
            value.data = ScriptStep(value.data.form, value.data.operands, value.data.value)
            value.data.name, tracing.steps[name,] = name, value.data
    elif isinstance(value, tuple):
        for index, item in enumerate(value):
            _name(item, f"{name}_{index}", tracing)
    else:
        for part, item in getattr(value, "__dict__", {}).items():
            _name(item, part if name in ("system", "model") else f"{name}_{part}", tracing)


def _comparisons(evidence: Sequence[Evidence]) -> Iterator[_TracedRelation]:
    for piece in evidence:
        for sides in piece.sides() if isinstance(piece, Equal | AtMost | Loewner) else ():
            of_matrices = sides.relation == "≤" and sides.matrices is not None
            for left, right in np.broadcast(sides.left, sides.right):
                yield _TracedRelation(sides.relation, left.data, right.data, of_matrices)


def _failure(evidence: Sequence[Evidence], finding: Finding) -> _TracedRelation:
    """The comparison with the finding's two numbers. A Loewner order is shown by an eigenvalue instead."""
    for comparison in _comparisons(evidence):
        left, right = comparison.left.value, comparison.right.value
        gap = abs(left - right) if comparison.relation == "=" else left - right
        if comparison.relation != finding.relation or gap <= mp.ldexp(abs(left) + abs(right) + 1, -_BITS // 2):
            continue
        found = mp.mpf(finding.left), mp.mpf(finding.right)
        agrees = abs(left - found[0]) + abs(right - found[1]) <= (abs(left) + abs(right)) / 10**12
        if (comparison.of_matrices or agrees) and (comparison.left.operands or comparison.right.operands):
            return comparison
    raise NoScript


def _assignments(steps: list[ScriptStep], failure: _TracedRelation) -> list[str]:
    """One line for each input and each step that is long or used twice, and for the two sides."""
    uses = Counter([failure.left, failure.right])
    for step in reversed(steps):
        if uses[step]:
            uses.update(step.operands)
    written: dict[ScriptStep, str] = {}
    inputs, lines, numbers = list[str](), list[str](), count(1)
    for step in filter(uses.__getitem__, steps):
        expression = ast.unparse(ast.parse(step.form.format(*(f"({written[x]})" for x in step.operands))))
        if step.name or len(expression) > (_INLINED if uses[step] == 1 else 10):
            written[step] = step.name or f"x{next(numbers)}"
            (inputs if step.name and not step.operands else lines).append(f"{written[step]} = {expression}")
        else:
            written[step] = expression
    return [*inputs, "", *lines, f"left = {written[failure.left]}", f"right = {written[failure.right]}"]
