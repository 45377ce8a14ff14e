"""A problem and its promise as a case file, in the format that the audit uses."""

from dataclasses import asdict, fields, replace
from typing import Any

import msgspec
import numpy as np

from riccati_strategies import Case
from riccati_verify.arithmetic import Array
from riccati_verify.conformance.checks import Check, select
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.conformance.promise import PARAMETERS, Promise
from riccati_verify.errors import InputError
from riccati_verify.evidence.records import CaseFile
from riccati_verify.filters import etkf, kalman_update
from riccati_verify.filters.arguments import factor, real, whitener
from riccati_verify.runner.case_files import to_case, to_case_file

PREFIX = "conform."
_MOST_ROWS, _MOST_CYCLES = 256, 10_000


def save(check: Check, promise: Promise, problem: Problem) -> CaseFile:
    values: dict[str, Any] = asdict(promise) | {"tolerance": float(promise.tolerance)}
    arrays = problem.inputs | {"units": problem.units}
    arrays |= {f"earlier {name}": M for name, M in (problem.earlier or {}).items()}
    if problem.dynamics is not None:
        arrays["dynamics"], values["cycles"] = problem.dynamics, problem.cycles
    if problem.blocks:
        values["blocks"] = problem.blocks
    return to_case_file(PREFIX + check.id, Case(values | {name: M.reshape(len(M), -1) for name, M in arrays.items()}))


def restore(saved: CaseFile) -> tuple[Check, Promise, Problem]:
    """Someone may have edited the file, and a subject is never blamed for input that is not valid."""
    if not saved.claim.startswith(PREFIX):
        raise InputError(f"this case is from the claim {saved.claim!r}, not from `conform`: leave out --subject")
    values = dict(to_case(saved).values)
    try:
        declared = {field.name: values[field.name] for field in fields(Promise)}
        promise = msgspec.convert(declared | {"tolerance": float(values["tolerance"])}, Promise)
        problem = Problem(
            _inputs(values, promise, ""),
            _array(values, "units"),
            msgspec.convert(values["blocks"], tuple[tuple[int, int], ...]) if promise.kind == "localized" else (),
            earlier=_inputs(values, promise, "earlier ") if "earlier H" in values else None,
        ).rounded(promise)
        if "dynamics" in values and promise.kind != "riccati":
            problem = replace(
                problem, dynamics=_array(values, "dynamics"), cycles=msgspec.convert(values["cycles"], int)
            )
        _validate(problem, promise)
    except KeyError as error:
        raise InputError(f"the case file has no value {error}") from error
    except (ValueError, TypeError, OverflowError, msgspec.ValidationError) as error:
        raise InputError(f"the case is not valid: {error}") from error
    return select(promise.kind, [saved.claim.removeprefix(PREFIX)])[0], promise, problem


def _inputs(values: dict[str, Any], promise: Promise, prefix: str) -> Inputs:
    names = (name.removesuffix("_blocks") for name in PARAMETERS[promise.kind])
    return {name: _array(values, prefix + name) for name in names}


def _array(values: dict[str, Any], name: str) -> Array:
    vector = name.split()[-1] in ("m", "y", "units")
    array: Array = real(name, values[name], ("rows", 1 if vector else "columns"))
    if not 0 < min(array.shape) <= max(array.shape) <= _MOST_ROWS:
        raise InputError(f"{name} must have from 1 to {_MOST_ROWS} rows and columns")
    return array[:, 0] if vector else array


def _validate(problem: Problem, promise: Promise) -> None:
    inputs, d = problem.inputs, problem.d
    H = real("H", inputs["H"], ("d_y", d))
    whitener("R", inputs["R"], H.shape[:1])
    if promise.kind == "riccati":
        real("A", inputs["A"], (d, d))
        factor("Q", real("Q", inputs["Q"], (d, d)))
    else:
        (etkf if promise.has_members else kalman_update)(*inputs.values())
    if problem.dynamics is not None:
        real("dynamics", problem.dynamics, (d, d))
    for name, M in (problem.earlier or {}).items():
        real(f"earlier {name}", M, inputs[name].shape)
    if promise.kind == "localized" and (np.min(problem.blocks) < 1 or tuple(np.sum(problem.blocks, 0)) != H.shape):
        raise InputError("the blocks do not add up to the shape of H")
    if problem.units.min() <= 0 or not 1 <= problem.cycles <= _MOST_CYCLES:
        raise InputError(f"units must be positive, and cycles from 1 to {_MOST_CYCLES}")
