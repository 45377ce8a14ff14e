"""A short script that shows a finding with NumPy and the subject alone."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from riccati_verify.conformance.kind import Check, Kind
from riccati_verify.conformance.rounding import Comparison
from riccati_verify.conformance.subjects.process import Target
from riccati_verify.conformance.subjects.protocol import Request
from riccati_verify.conformance.trial import Outcome

CONFIRMATION = 9  # a script or a replay calls a random subject this many times as often as the check did


def script(target: Target, kind: Kind, check: Check, outcome: Outcome) -> str:
    """It fails for as long as the fault is there."""
    problem, request = outcome.problem, kind.request(outcome.problem)
    call = f"subject(*deepcopy([{', '.join(request.arguments)}]){_keywords(request)})"
    lines = ["from copy import deepcopy", "import numpy as np", *target.script(_place, request, kind.signature), ""]
    if problem.earlier:
        earlier = kind.request(replace(problem, inputs=problem.earlier))
        lines.append(f"subject({', '.join(map(_literal, earlier.arguments.values()))}{_keywords(earlier)})")
    lines += [f"{name} = {_literal(value)}" for name, value in request.arguments.items()]
    if problem.cycles > 1:
        lines += [f"A = {_literal(problem.dynamics)}", f"for _ in range({problem.cycles - 1}):"]
        lines += [f"    {line}" for line in kind.forecast_lines(call)]
    lines += (
        _comparison(call, kind, check, outcome, outcome.comparison)
        if outcome.comparison
        else _form(call, kind, request)
    )
    return "\n".join(lines) + "\n"


def _place(path: Path) -> str:
    """Absolute, so that the script runs from any folder."""
    return repr(os.path.abspath(path))  # noqa: PTH100, which also removes ".."


def _keywords(request: Request) -> str:
    return "".join(f", {name}={value!r}" for name, value in request.keywords.items())


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    dtype = ", np.float32" * (value.dtype == np.float32)
    if not value.size:
        return f"np.zeros({value.shape}{dtype})"
    return f"np.array({(value + 0).tolist()}{dtype})".replace("inf", "np.inf").replace("nan", "np.nan")


def _form(call: str, kind: Kind, request: Request) -> list[str]:
    """The assertions that the answer is made of finite, real arrays of the right shapes."""
    parts = {"array": "zip(shapes, [answer])", "tuple": "zip(shapes, answer, strict=True)", "dict": "answer.items()"}
    return [
        f"answer, shapes = {call}, {dict(request.shapes)}",
        "print(answer)",
        *["assert answer"] * (kind.returns == "dict"),
        f"for name, part in {parts[kind.returns]}:",
        "    assert np.shape(part) == shapes.get(name) and np.isrealobj(part) and np.isfinite(part).all(), name",
    ]


def _comparison(call: str, kind: Kind, check: Check, outcome: Outcome, seen: Comparison) -> list[str]:
    got = kind.expression(seen.expected.quantity, call) + seen.expected.subscript
    lines, chance, scatter = [f"got = {got}"], seen.chance, ""
    if (count := kind.repeats(outcome.step, check.effort)) > 1:
        # The finding may have been a lucky one. More samples, with less allowance for chance, show it every time.
        count, chance = CONFIRMATION * count, chance / CONFIRMATION**0.5
        lines = [f"samples = [{got} for _ in range({count})]", "got = np.mean(samples, axis=0)"]
        if (
            seen.expected.quantity == "mean"
        ):  # its allowance follows the subject's own scatter, which mending may change
            chance, scatter = 0, f" + 7 * np.std(samples, axis=0) / {count}**0.5"
    limits = np.vectorize(lambda limit: float(f"{limit:.3g}"))(seen.tolerances + chance)
    limit = f"{limits.flat[0]}".replace("inf", "np.inf") if (limits == limits.flat[0]).all() else _literal(limits)
    fixed = [f"right = {_literal(np.asarray(seen.expected.value))}"]
    definiteness = f"assert np.linalg.eigvalsh((got + got.mT) / 2 / {_literal(seen.expected.scale)}).min() >= "
    return [
        *lines,
        *(fixed if outcome.problem.cycles == 1 else kind.right_lines(seen.expected, outcome.step)),
        'print("got", got, "right", right, sep="\\n")',
        f"assert (abs(got - right) <= {limit}{scatter}).all()",
        *[f"{definiteness}{-seen.limits[2]:.3g}"] * (seen.exceeded == 2),
    ]
