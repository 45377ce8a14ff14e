"""A short script that shows a finding with NumPy and the subject alone."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from riccati_verify.conformance.promise import PARAMETERS, Promise
from riccati_verify.conformance.subject import is_file, split_target
from riccati_verify.conformance.trial import Comparison, Outcome, Verdict, repeats


def script(target: str, promise: Promise, outcome: Outcome) -> str:
    """It fails for as long as the fault is there."""
    problem, names = outcome.problem, PARAMETERS[promise.kind]
    call = f"subject(*deepcopy([{', '.join(names)}]))"
    lines = _imports(target)
    if problem.earlier:
        earlier = replace(problem, inputs=problem.earlier).arguments(promise)
        lines.append(f"subject({', '.join(map(_literal, earlier))})")
    lines += [f"{name} = {_literal(value)}" for name, value in zip(names, problem.arguments(promise), strict=True)]
    if problem.cycles > 1:
        lines += [f"A = {_literal(problem.dynamics)}", f"for _ in range({problem.cycles - 1}):"]
        lines += [f"    {line}" for line in _cycle(call, promise)]
    if outcome.comparison:
        lines += _comparison(call, promise, outcome, outcome.comparison)
    else:
        shapes = [(problem.d,), (problem.d,) * 2] if promise.kind == "kalman" else [problem.arguments(promise)[0].shape]
        lines += [
            f"answer = {call}",
            "print(answer)",
            f"for part, shape in zip({'answer' if promise.kind == 'kalman' else '[answer]'}, {shapes}, strict=True):",
            "    assert np.shape(part) == shape and np.isrealobj(part) and np.isfinite(part).all()",
        ]
    return "\n".join(lines) + "\n"


def _imports(target: str) -> list[str]:
    source, name = split_target(target)
    first, dot, rest = name.partition(".")
    folder = str(Path(source).parent) if is_file(source) else "."
    module = f"runpy.run_path({source!r})[{first!r}]" if is_file(source) else f"import_module({source!r}).{first}"
    return [
        "import runpy, sys" if is_file(source) else "import sys\nfrom importlib import import_module",
        "from copy import deepcopy",
        "import numpy as np\n",
        f"sys.path.insert(0, {folder!r})",
        f"subject = {module}{dot}{rest}",
    ]


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return f"np.array({(value + 0).tolist()}{', np.float32' if value.dtype == np.float32 else ''})"


def _cycle(call: str, promise: Promise) -> list[str]:
    def rounded(expression: str) -> str:
        return f"({expression}).astype(np.float32)" if promise.float32 else expression

    if promise.has_members:
        return [f"E = {rounded(f'{call} @ A.T' if promise.members_in_rows else f'A @ {call}')}"]
    return [f"m, P = {call}", f"m, P = {rounded('A @ m')}, {rounded('A @ P @ A.T')}"]


def _comparison(call: str, promise: Promise, outcome: Outcome, seen: Comparison) -> list[str]:
    if promise.has_members:
        rows = outcome.step.slices[seen.block][1]
        members = call + (".T" if promise.members_in_rows else "")
        if len(outcome.step.blocks) > 1 and seen.quantity != "cross-covariance":
            members += f"[{rows.start}:{rows.stop}]"
        got = f"np.mean({members}, axis=1, dtype=float)" if seen.quantity == "mean" else f"np.cov({members})"
    else:
        got = call + ("" if promise.kind == "riccati" else f"[{int(seen.quantity != 'mean')}]")
    lines, chance, scatter = [f"got = {got}"], seen.chance, ""
    if (count := repeats(outcome.step, promise)) > 1:
        lines = [f"samples = [{got} for _ in range({count})]", "got = np.mean(samples, axis=0)"]
        if seen.quantity == "mean":  # its allowance follows the subject's own scatter, which mending may change
            chance, scatter = 0, f" + 7 * np.std(samples, axis=0) / {count}**0.5"
    allowed = allowance(outcome.verdict, seen) * seen.expected.scale + chance
    limits = np.vectorize(lambda limit: float(f"{limit:.2g}"))(allowed)
    limit = limits.flat[0] if (limits == limits.flat[0]).all() else _literal(limits).replace("inf", "np.inf")
    fixed = [f"right = {_literal(seen.expected.value)}"]
    return [
        *lines,
        *(fixed if outcome.problem.cycles == 1 else _right_in_last_cycle(promise, outcome, seen)),
        'print("got", got, "right", right, sep="\\n")',
        f"assert (abs(got - right) <= {limit}{scatter}).all()",
    ]


def _right_in_last_cycle(promise: Promise, outcome: Outcome, seen: Comparison) -> list[str]:
    """A formula, since this cycle's inputs will change when the fault is mended."""
    lines = ["m, P = E.mean(axis=1), np.atleast_2d(np.cov(E))" if promise.has_members else "P = (P + P.T) / 2"]
    if promise.kind == "localized":
        (k, j), block = outcome.step.slices[seen.block], seen.block
        lines.insert(
            0, f"E, H, R, y = E[{j.start}:{j.stop}], H_blocks[{block}], R_blocks[{block}], y[{k.start}:{k.stop}]"
        )
    if promise.members_in_rows:
        lines.insert(0, "E = E.T")
    covariance = "P - K @ H @ P" + " + K @ H @ P @ H.T @ K.T / 4" * (promise.contract == "denkf")
    right = "m + K @ (y - H @ m)" if seen.quantity == "mean" else covariance
    return [*lines, "K = np.linalg.solve(H @ P @ H.T + R, H @ P).T", f"right = {right}"]


def allowance(verdict: Verdict, seen: Comparison) -> float:
    """The limit that an answer with this verdict exceeded."""
    return seen.expected.textbook if verdict == Verdict.WRONG else seen.expected.stable
