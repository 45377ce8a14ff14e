"""A problem and its promise as a case file, in the format that the audit uses."""

from dataclasses import fields, replace
from typing import Any

import msgspec
import numpy as np

from riccati_strategies import Case
from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Check, Kind
from riccati_verify.conformance.kinds import kind_of
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.conformance.promise import Promise
from riccati_verify.errors import InputError
from riccati_verify.evidence.records import CaseFile
from riccati_verify.filters.arguments import real
from riccati_verify.runner.case_files import to_case, to_case_file

PREFIX = "conform."
_LONGEST_AXIS, _MOST_CYCLES = 1024, 10_000


def save(check: Check, kind: Kind, problem: Problem) -> CaseFile:
    values: dict[str, Any] = {name: value for name, value in vars(kind.promise).items() if value is not None}
    values |= {"tolerance": float(kind.promise.tolerance), "units": problem.units[:, None]}
    for prefix, inputs in (("", problem.inputs), ("earlier ", problem.earlier or {})):
        for name, M in inputs.items():
            # The factor is kept apart from the declaration of the same name, and a gap has no exact number.
            values[prefix + name + " factor" * (M.ndim == 0)] = _as_matrices(np.nan_to_num(M))
            if np.isnan(M).any():
                values[f"{prefix}{name} is missing"] = _as_matrices(1.0 * np.isnan(M))
    if problem.dynamics is not None:
        values |= {"dynamics": problem.dynamics, "cycles": problem.cycles}
    if problem.blocks:
        values["blocks"] = problem.blocks
    return to_case_file(PREFIX + check.id, Case(values))


def _as_matrices(M: Array) -> Any:
    return M[:, None] if M.ndim == 1 else tuple(M) if M.ndim == 3 else M


def restore(saved: CaseFile) -> tuple[Check, Kind, Problem]:
    """Someone may have edited the file, and a subject is never blamed for input that is not valid."""
    if not saved.claim.startswith(PREFIX):
        raise InputError(f"this case is from the claim {saved.claim!r}, not from `conform`: leave out --subject")
    values = dict(to_case(saved).values)
    try:
        declared = {field.name: values[field.name] for field in fields(Promise) if field.name in values}
        kind = kind_of(msgspec.convert(declared | {"tolerance": float(values["tolerance"])}, Promise))
        sizes: dict[str, int] = {}
        inputs = _inputs(values, kind, "", sizes)
        problem = Problem(
            inputs,
            _array(values, "units", "d", sizes),
            msgspec.convert(values.get("blocks", ()), tuple[tuple[int, int], ...]),
            earlier=_inputs(values, kind, "earlier ", sizes) if "earlier H" in values else None,
        ).rounded(kind.promise)
        [check] = kind.select([saved.claim.removeprefix(PREFIX)])
        if "dynamics" in values and type(kind).forecast is not Kind.forecast:
            dynamics = _array(values, "dynamics", "dd", sizes)
            problem = replace(problem, dynamics=dynamics, cycles=msgspec.convert(values["cycles"], int))
        if problem.units.min() <= 0 or not 1 <= problem.cycles <= _MOST_CYCLES:
            raise InputError(f"units must be positive, and cycles from 1 to {_MOST_CYCLES}")
        kind.validate(problem)
    except KeyError as error:
        raise InputError(f"the case file has no value {error}") from error
    except (ValueError, TypeError, OverflowError, msgspec.ValidationError) as error:
        raise InputError(f"the case is not valid: {error}") from error
    return check, kind, problem


def _inputs(values: dict[str, Any], kind: Kind, prefix: str, sizes: dict[str, int]) -> Inputs:
    # A and Q come last, since an empty sequence does not show the sizes of its matrices.
    names = sorted(kind.inputs, key=lambda name: "S" in kind.inputs[name])
    read = {name: _array(values, prefix + name, kind.inputs[name], sizes) for name in names}
    if (gaps := f"{prefix}y is missing") in values:
        read["y"] = np.where(_array(values, gaps, kind.inputs["y"], sizes), np.nan, read["y"])
    keywords = {name: _array(values, f"{prefix}{name} factor", "", sizes) for name in kind.signature.keywords}
    return {name: read[name] for name in kind.inputs} | keywords


def _array(values: dict[str, Any], name: str, axes: str, sizes: dict[str, int]) -> Array:
    """The value, whose axes must have the lengths in `sizes`. Lengths that are new are added to it."""
    if "T" in sizes:
        sizes["S"] = sizes["T"] - 1
    shape = tuple(sizes.get(letter, letter) for letter in axes)
    if shape[:1] == (0,) and len(values[name]) == 0:
        return np.zeros([sizes[letter] for letter in axes])
    array: Array = real(name, values[name], (*shape, 1))[:, 0] if len(axes) == 1 else real(name, values[name], shape)
    if not all(0 < length <= _LONGEST_AXIS for length in array.shape):
        raise InputError(f"each axis of {name} must have a length from 1 to {_LONGEST_AXIS}")
    sizes |= zip(axes, array.shape, strict=True)
    real(name, array, tuple(sizes[letter] for letter in axes))
    return array
