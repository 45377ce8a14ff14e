"""Which variable stands for each part of a model."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from riccati_verify.diagnosis.reading.files import one_variable, read_variables
from riccati_verify.diagnosis.reading.variables import ModelVariable
from riccati_verify.errors import InputError

# The names under which each part of a model is looked for, in order; then the same in any letter case.
NAMES = {
    "A": ("A",),
    "H": ("H", "C"),
    "R": ("R",),
    "P0": ("P0", "P_0"),
    "Q": ("Q",),
    "E": ("E",),
    "Ts": ("Ts", "dt"),
    "blocks": ("blocks",),
    "obs_blocks": ("obs_blocks",),
}
_ROLES = {name.lower(): role for role, names in NAMES.items() for name in names}


class Sources:
    """The variables of a model and the user's choices among them. It remembers the files that it has read."""

    def __init__(self, source: Any, use: Mapping[str, Any]) -> None:
        if unknown := [name for name in use if name.lower() not in _ROLES]:
            raise InputError(f"--use cannot set {unknown[0]!r}; it sets {', '.join(NAMES)}")
        self.use = {_ROLES[name.lower()]: value for name, value in use.items()}
        self.files: list[Path] = []
        if isinstance(source, str | PathLike):
            self.files.append(Path(source))
            self.variables = read_variables(Path(source))
        elif isinstance(source, Mapping) or ModelVariable.of(source, "").members():
            self.variables = ModelVariable.of(source, "").members()
        elif hasattr(source, "__array__") or hasattr(source, "toarray") or isinstance(source, list):
            self.variables = {"A": ModelVariable.of(source, "A")}
        else:
            raise InputError(
                f"a model is a path, a mapping of arrays or a state-space system, not a {type(source).__name__}"
            )
        self._prefix = ""
        self._open_struct()
        # Only there does a time step belong to A for certain; in a workspace it may be meant for sampling A.
        self.is_system = bool(self._prefix) or not isinstance(source, str | PathLike | Mapping)
        self.unused = [name for name in self.variables if name not in self._chosen]
        dynamics = self._chosen_for("A") or next(iter(self._candidates("A", self.variables)), "")
        self._lower_case = self._own_name(dynamics).islower()

    @property
    def _chosen(self) -> list[str]:
        return [value for value in self.use.values() if isinstance(value, str)]

    def _chosen_for(self, role: str) -> str:
        return value if isinstance(value := self.use.get(role), str) else ""

    def _open_struct(self) -> None:
        """If A is a field of a struct, put the struct's fields in its place, under names like sys.A."""
        struct = self._chosen_for("A").rpartition(".")[0]
        if "A" not in self.use and not self._candidates("A", self.variables):
            structs = [name for name, fields in self._structs(list(self.variables)) if self._candidates("A", fields)]
            if len(structs) > 1:
                raise InputError(f"{' and '.join(structs)} each hold a model; choose with --use A={structs[0]}.A")
            struct = structs[0] if structs else ""
        if struct not in self.variables or not (fields := self.variables[struct].members()):
            return
        if file := self.variables.pop(struct).file:
            self.files.append(file)
        self._prefix = f"{struct}."
        self.variables |= {self._prefix + name: field for name, field in fields.items()}

    def _own_name(self, name: str) -> str:
        return name.removeprefix(self._prefix)

    def _structs(self, names: list[str]) -> Iterator[tuple[str, dict[str, ModelVariable]]]:
        for name in names:
            with suppress(InputError):
                yield name, self.variables[name].members()

    def _candidates(self, role: str, among: Any) -> list[str]:
        """The names that fit a role best."""
        groups = [[name for name in among if self._own_name(name) == spelling] for spelling in NAMES[role]]
        groups += [[name for name in among if self._own_name(name).strip().lower() == s.lower()] for s in NAMES[role]]
        return next((names for names in groups if names), [])

    def find(self, role: str, size: int) -> ModelVariable | None:
        if role in self.use:
            found = self._supplied(role, self.use[role], size)
        else:
            named = [name for name in self.unused if _ROLES.get(self._own_name(name).strip().lower()) == role]
            names = self._candidates(role, [name for name in named if not self._is_bystander(role, name)])
            if len(names) > 1:
                raise InputError(f"{' and '.join(names)} could each be {role}; choose with --use {role}=VARIABLE")
            found = self.variables[names[0]] if names else None
            self.unused = [name for name in self.unused if name not in names]
        if found and found.file:
            self.files.append(found.file)
        return found

    def _is_bystander(self, role: str, name: str) -> bool:
        """A workspace is full of numbers and vectors called r, q, e or h. Beside an upper-case A they play no part."""
        variable = self.variables[name]
        if role == "Ts":  # dt is often the step at which to sample A, but beside D it is that of a saved system
            is_saved_system = self._prefix + "D" in self.variables
            return prod(variable.shape) != 1 or (self._own_name(name).lower() == "dt" and not is_saved_system)
        if self._lower_case or variable.file or not self._own_name(name).islower() or role.islower() or role == "A":
            return False
        with suppress(InputError, ValueError):
            shape = np.shape(variable.value()) if len(variable.shape) == 1 else variable.shape  # of nested lists
            return sum(length > 1 for length in shape) < (1 if role == "H" else 2)
        return True

    def _supplied(self, role: str, value: Any, size: int) -> ModelVariable | None:
        """A variable's name, a word, numbers, a file or, from Python, the matrix itself."""
        if not isinstance(value, str | PathLike):
            return None if value is None else ModelVariable.of(value, "as given")
        if value in self.variables:
            return self.variables[str(value)]
        struct, _, field = str(value).rpartition(".")
        if struct in self.variables and field in (fields := self.variables[struct].members()):
            return fields[field]._replace(file=self.variables[struct].file)
        if value == "none":
            return None
        if value == "identity":
            return ModelVariable.of(np.eye(size), "the identity, as asked")
        try:
            return ModelVariable.of([float(number) for number in str(value).split(",")], "as given")
        except ValueError:
            if not os.path.isfile(value):  # noqa: PTH113, never raises
                raise InputError(f"--use {role}={value}: there is no such file or variable{self.others}") from None
        self.files.append(Path(value))
        return one_variable(Path(value), *NAMES[role])

    @property
    def others(self) -> str:
        return f" (it has {', '.join(self.unused[:20])})" if self.unused else ""

    def overlooked(self, role: str) -> Iterator[str]:
        """Unused variables, and fields of unused structs, that are named like a role."""
        if role not in self.use:
            yield from self._candidates(role, self.unused)
            for struct, fields in self._structs(self.unused):
                yield from (f"{struct}.{name}" for name in self._candidates(role, fields))
