"""Finding claims: the paper's, those in a user's file, and those that a pattern names."""

import pkgutil
import re
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from pathlib import Path

from riccati_verify import claims
from riccati_verify.audit.loader import by_id, load_claims
from riccati_verify.claims.contents import place
from riccati_verify.errors import InputError
from riccati_verify.evidence import Claim, Declaration
from riccati_verify.evidence.registry import BUILT_IN


@cache
def paper_claims() -> dict[str, Declaration]:
    """The claims that we ship, by id, in the paper's order."""
    for found in pkgutil.walk_packages(claims.__path__, f"{claims.__name__}."):
        import_module(found.name)
    shipped = [declared for declared in BUILT_IN.declared if declared.place.role != "user"]
    return by_id(sorted(shipped, key=lambda d: (place(d.id)[0], d.place.role == "ours", d.place)))


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")


class Catalogue:
    def __init__(self, claims_file: Path | None = None) -> None:
        shipped = paper_claims()
        self.users = load_claims(claims_file) if claims_file else {}
        if taken := [id for id in self.users if id in shipped]:
            raise InputError(f"{claims_file}: the id {taken[0]} belongs to a claim of the paper")
        self.all = shipped | self.users
        for declared in self.users.values():
            self.sources(declared)  # refuses a restatement of nothing before any work is done

    def select(self, patterns: Sequence[str] = ()) -> list[Declaration]:
        """The claims that the patterns match. With none: the user's claims if any, else the paper's."""
        if not patterns:
            return list((self.users or self.all).values())
        chosen = {id for pattern in patterns for id in self._match(pattern)}
        return [declared for id, declared in self.all.items() if id in chosen]

    def _match(self, pattern: str) -> list[str]:
        """An id, a glob, a prefix, a name such as "Theorem 11", or an equation such as "(72)".

        A prefix does not split a number: `lem3` is not `lem37`.
        """
        if pattern in self.all:
            return [pattern]
        name = " ".join(pattern.lower().split())
        if equation := re.fullmatch(r"(?:eq(?:uation|\.)? ?)?\((\d+)\)|(?:equation ?|eq\.? |eq\.)(\d+)", name):
            number = int(equation[1] or equation[2])
            if ids := [id for id, declared in self.all.items() if number in declared.equations]:
                return ids
            raise InputError(f"no claim cites equation ({number})")
        whole_number = "[!0-9]" if pattern[-1:].isdigit() else ""
        globs = (_plain(pattern), f"{_plain(pattern)}{whole_number}*")
        named = [id for id in self.all if name and self.part_of_paper(id).lower() == name]
        if ids := named or [id for id in self.all if any(fnmatchcase(_plain(id), glob) for glob in globs)]:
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
