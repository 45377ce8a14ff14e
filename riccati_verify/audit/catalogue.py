"""Finding claims: the paper's, those in a user's file, and those that a pattern names."""

import dis
import pkgutil
import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType

from riccati_verify import claims
from riccati_verify.claims.contents import place
from riccati_verify.errors import InputError
from riccati_verify.evidence import Claim, Declaration, Restatement
from riccati_verify.evidence.declaration import Heading, outer_variables


@cache
def paper_claims() -> dict[str, Declaration]:
    """By id, in the paper's order."""
    modules = (import_module(found.name) for found in pkgutil.walk_packages(claims.__path__, f"{claims.__name__}."))
    declared = _by_id(value for module in modules for value in vars(module).values())
    return dict(sorted(declared.items(), key=lambda item: place(item[0])[0]))


def user_claims(path: Path) -> dict[str, Declaration]:
    """Run the file as a script would be run, and take every claim that it declares."""
    if not path.is_file():
        raise InputError(f"there is no claims file {path}")
    sys.path.append(str(path.resolve().parent))
    try:
        namespace = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        lines = [f", line {f.lineno}" for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        raise InputError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error
    declared = _by_id(namespace.values())
    if not declared:
        raise InputError(f"{path} declares no claim: decorate a function with @riccati_verify.claim(...)")
    if taken := [id for id in declared if id in paper_claims()]:
        raise InputError(f"{path}: the id {taken[0]} belongs to a claim of the paper")
    for claim in declared.values():
        if isinstance(claim, Claim):
            _refuse_late_binding(claim)
    return declared


def _by_id(values: Iterable[object]) -> dict[str, Declaration]:
    declared: dict[str, Declaration] = {}
    headings = []
    for value in values:
        if isinstance(value, Heading):
            headings.append(value.id)
        elif isinstance(value, Claim | Restatement) and declared.setdefault(value.id, value) is not value:
            raise InputError(f"two claims have the id {value.id}")
    if idle := [id for id in headings if id not in declared]:
        raise InputError(f"claim({idle[0]!r}, ...) is applied to no function: write @ before it")
    return {id: declared[id] for id in [*headings, *declared]}


def _refuse_late_binding(claim: Claim) -> None:
    """A function reads its outer variables when it runs, so every claim of a loop would check the last value."""
    now = outer_variables(claim.check)
    for name in _outer_names(getattr(claim.check, "__code__", None)):
        if name in claim.scope and now.get(name) is not claim.scope[name]:
            raise InputError(
                f"{claim.id} reads {name}, which changes later in the file: add the parameter {name}={name}"
            )


def _outer_names(code: object, *, nested: bool = False) -> Iterator[str]:
    if isinstance(code, CodeType):
        yield from () if nested else code.co_freevars
        yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
        for inner in code.co_consts:
            yield from _outer_names(inner, nested=True)


class Catalogue:
    def __init__(self, claims_file: Path | None = None) -> None:
        self.users = user_claims(claims_file) if claims_file else {}
        self.all = paper_claims() | self.users
        for declared in self.users.values():
            self.sources(declared)  # refuses a restatement of nothing before any work is done

    def select(self, patterns: Sequence[str] = ()) -> list[Declaration]:
        """The claims that the patterns match. With none: the user's claims if any, else the paper's."""
        if not patterns:
            return list((self.users or self.all).values())
        chosen = {id for pattern in patterns for id in self._match(pattern)}
        return [declared for id, declared in self.all.items() if id in chosen]

    def _match(self, pattern: str) -> list[str]:
        """An id, a glob or a prefix. A prefix does not split a number: `lem3` is not `lem37`."""
        if pattern in self.all:
            return [pattern]
        whole_number = "[!0-9]" if pattern[-1:].isdigit() else ""
        globs = (pattern.lower(), f"{pattern.lower()}{whole_number}*")
        if ids := [id for id in self.all if any(fnmatchcase(id.lower(), glob) for glob in globs)]:
            return ids
        nearest = get_close_matches(pattern.lower(), self.all, n=1, cutoff=0)[0]
        raise InputError(f"no claim matches {pattern!r}. Did you mean {nearest}?")

    def sources(self, declared: Declaration, through: tuple[Declaration, ...] = ()) -> list[Claim]:
        """The claims that must run for this one to have a result."""
        if isinstance(declared, Claim):
            return [declared]
        through = (*through, declared)
        restated = (other for other in self.select(declared.of) if other not in through)
        found = list(dict.fromkeys(claim for other in restated for claim in self.sources(other, through)))
        if not (declared.of and found):
            raise InputError(f"{declared.id} restates no claim")
        return found

    def part_of_paper(self, id: str) -> str:
        return "" if id in self.users else place(id)[1]
