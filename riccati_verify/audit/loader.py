"""Running a user's claims file, and the modules beside it, to collect the claims that they declare."""

import ast
import sys
import traceback
from dataclasses import dataclass
from functools import cache
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from riccati_strategies import Tape
from riccati_verify.errors import InputError, Unfinished
from riccati_verify.evidence import Claim, Declaration, Restatement
from riccati_verify.evidence.gathering import note_generator
from riccati_verify.evidence.late_binding import LateBinding
from riccati_verify.evidence.registry import Registry, collecting
from riccati_verify.runner.building import build
from riccati_verify.runner.time_limit import time_limit
from riccati_verify.runner.trial import Trial

_MODULE = "riccati_verify_claims"  # the file's own name might be that of a library
_HOOK = "__note_generator__"


def load_claims(path: Path) -> dict[str, Declaration]:
    """By id, in the order of the file. It is run as a script would be, once in each process."""
    if not path.is_file():
        raise InputError(f"there is no claims file {path}")
    return _load(path, path.resolve(), path.read_bytes())


@cache
def _load(path: Path, resolved: Path, source: bytes) -> dict[str, Declaration]:
    modules = {_MODULE}
    sys.meta_path.append(_Neighbours(resolved.parent, modules))
    spec = spec_from_file_location(_MODULE, resolved, loader=_UserLoader(_MODULE, str(resolved), modules))
    assert spec and spec.loader
    sys.modules[_MODULE] = module = module_from_spec(spec)
    try:
        with time_limit(f"loading {path}", at_least=10):
            spec.loader.exec_module(module)
    except Unfinished:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(resolved)]
        raise InputError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error
    found = [value for value in vars(module).values() if isinstance(value, Claim | Restatement)]
    if not found:
        raise InputError(f"{path} declares no claim: decorate a function with @riccati_verify.claim(...)")
    own = [value for name, value in vars(module).items() if name.startswith("claim ")]
    declared = by_id([*own, *found])
    for claim in declared.values():
        if isinstance(claim, Claim) and claim.outdated:
            _refuse_late_binding(claim)
    return declared


def by_id(declarations: list[Declaration]) -> dict[str, Declaration]:
    declared: dict[str, Declaration] = {}
    for declaration in declarations:
        if declared.setdefault(declaration.id, declaration) is not declaration:
            raise InputError(f"two claims have the id {declaration.id}")
    return declared


def _refuse_late_binding(claim: Claim) -> None:
    """Try one case now, for an early message. The guard stays on for every case of the search."""
    try:
        case = build(claim, Tape())[0] if claim.family else claim.case(claim.named_cases[0])
        Trial(claim, case).read(claim.arithmetics.search)
    except LateBinding as error:
        raise InputError(f"{claim.id}: {error}") from error
    except (Exception, SystemExit):
        return  # the search will report it


class _UserLoader(SourceFileLoader):
    """Runs a module of the user's, and leaves each claim that it declares among its names, as `claim ID`."""

    def __init__(self, name: str, path: str, modules: set[str]) -> None:
        super().__init__(name, path)
        self.modules = modules

    def get_code(self, name: str) -> CodeType:
        tree = _NotingGenerators().visit(ast.parse(self.get_data(self.path), self.path))
        return compile(ast.fix_missing_locations(tree), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        self.modules.add(module.__name__)
        setattr(module, _HOOK, note_generator)
        with collecting(self.modules) as registry:
            super().exec_module(module)
        # Under these names `from module import *` takes them all, even those of a loop.
        vars(module).update({f"claim {id}": declared for id, declared in _close(registry).items()})


def _close(registry: Registry) -> dict[str, Declaration]:
    declared = by_id(registry.declared)
    if idle := [id for id in registry.announced if id not in declared]:
        raise InputError(f"claim({idle[0]!r}, ...) is applied to no function: write @ before it")
    for claim, variables in registry.variables.items():
        claim.outdated.extend(variable for variable in variables if variable.changed)
    return declared


class _NotingGenerators(ast.NodeTransformer):
    """Passes the result of each call through `note_generator`. Python does not tell of a generator that never ran."""

    def _noted(self, node: ast.expr) -> ast.expr:
        self.generic_visit(node)
        return ast.copy_location(ast.Call(ast.Name(_HOOK, ast.Load()), [node], []), node)

    visit_Call = visit_GeneratorExp = _noted


@dataclass
class _Neighbours(MetaPathFinder):
    """Finds modules beside the claims file, where no installed one has the name."""

    folder: Path
    modules: set[str]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = None if path else PathFinder.find_spec(name, [str(self.folder)])
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _UserLoader(name, spec.loader.path, self.modules)
        return spec
