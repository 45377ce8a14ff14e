"""Cases as exact numbers in JSON. A case file is data: nothing that it names is imported or run."""

from fractions import Fraction
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from riccati_strategies import BlockModel, Case, System
from riccati_verify.arithmetic import Array
from riccati_verify.errors import InputError
from riccati_verify.evidence.records import (
    CaseFile,
    Saved,
    SavedBlockModel,
    SavedMatrix,
    SavedNumber,
    SavedSequence,
    SavedSystem,
)
from riccati_verify.runner.inputs import is_matrix

MOST_BYTES = 64 * 2**20


def to_case_file(claim: str, case: Case, variant: str | None = None) -> CaseFile:
    values = {name: _save(value) for name, value in case.values.items()}
    return CaseFile(claim=claim, variant=variant, regimes=sorted(case.regimes), values=values)


def file_name(saved: CaseFile) -> str:
    """Named after its content, so that no run overwrites another's counterexample."""
    return f"cases/{saved.claim}-{sha256(msgspec.json.encode(saved)).hexdigest()[:10]}.json"


def read_case_file(path: Path) -> CaseFile:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than the {MOST_BYTES >> 20} MB limit for a case file")
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=CaseFile)
    except (OSError, UnicodeError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a case file that this release can read: {error}") from error


def to_case(saved: CaseFile) -> Case:
    return Case({name: _restore(value) for name, value in saved.values.items()}, frozenset(saved.regimes))


def _save(value: Any) -> Saved:
    match value:
        case int() | str():
            return value
        case tuple():
            return SavedSequence([_save(item) for item in value])
        case System():
            return _save_system(value)
        case BlockModel():
            blocks, coupling = [_save_system(block) for block in value.blocks], _save_matrix(value.coupling)
            return SavedBlockModel(blocks, coupling, _save_number(value.alpha), _save_number(value.epsilon))
    return _save_matrix(value) if is_matrix(value) else _save_number(value)


def _save_system(system: System) -> SavedSystem:
    A, H, R, T, T_inv = map(_save_matrix, (system.A, system.H, system.R, system.T, system.T_inv))
    return SavedSystem(A, H, R, T, T_inv, system.r_u)


def _save_matrix(values: Any) -> SavedMatrix:
    rows, columns = np.shape(values)
    return SavedMatrix((rows, columns), [[_save_number(x).value for x in row] for row in values])


def _save_number(value: Any) -> SavedNumber:
    return SavedNumber(str(Fraction(np.asarray(value).item())))


def _restore(saved: Saved) -> Any:
    match saved:
        case SavedNumber():
            return Fraction(saved.value)
        case SavedMatrix():
            return _restore_matrix(saved)
        case SavedSequence():
            return tuple(map(_restore, saved.items))
        case SavedSystem():
            A, H, R, T, T_inv = map(_restore_matrix, (saved.A, saved.H, saved.R, saved.T, saved.T_inv))
            return System(A, H, R, T, T_inv, saved.r_u)
        case SavedBlockModel():
            blocks = tuple(map(_restore, saved.blocks))
            return BlockModel(blocks, _restore(saved.coupling), _restore(saved.alpha), _restore(saved.epsilon))
    return saved


def _restore_matrix(saved: SavedMatrix) -> Array:
    rows, columns = saved.shape
    if len(saved.rows) != rows or any(len(row) != columns for row in saved.rows):
        raise InputError(f"a matrix of the case does not have the {rows} × {columns} entries that it declares")
    return np.array([[Fraction(x) for x in row] for row in saved.rows], object).reshape(saved.shape)
