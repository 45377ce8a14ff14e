"""Where claims go when they are declared, so that a reused name or a loop loses none."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from riccati_verify.evidence.late_binding import OuterVariable, reachable_variables


@dataclass
class Registry:
    """The declarations in order, and the ids that `claim(...)` was called with, whether or not it got a function."""

    modules: set[str] = field(default_factory=set)  # the user's, whose variables are watched
    declared: list[Any] = field(default_factory=list)
    announced: list[str] = field(default_factory=list)
    variables: dict[Any, list[OuterVariable]] = field(default_factory=dict)  # of each claim, when it was declared

    def add(self, declaration: Any, check: Any = None) -> None:
        self.declared.append(declaration)
        if check and self.modules:
            self.variables[declaration] = reachable_variables(check, self.modules)


# Takes whatever is declared outside `collecting`, as the claims on the paper are.
BUILT_IN = Registry()
_OPEN: ContextVar[Registry] = ContextVar("registry", default=BUILT_IN)


def registry() -> Registry:
    return _OPEN.get()


@contextmanager
def collecting(modules: set[str]) -> Iterator[Registry]:
    """Collect the claims that the block declares, from code in the modules with these names."""
    token = _OPEN.set(collected := Registry(modules))
    try:
        yield collected
    finally:
        _OPEN.reset(token)
