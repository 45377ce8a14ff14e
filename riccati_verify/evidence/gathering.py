"""Running a claim's function, so that no evidence that it makes, or should have made, is lost."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import fields
from types import GeneratorType
from typing import Any, TypeVar

from riccati_verify.evidence.relations import MADE, Evidence, Skipped

Value = TypeVar("Value")
_GENERATORS: ContextVar[list[Generator[Any]]] = ContextVar("generators")


def note_generator(value: Value) -> Value:
    """Remember the value if it is a generator. The loader passes each result in a user's file through this."""
    if isinstance(value, GeneratorType):
        _GENERATORS.get([]).append(value)
    return value


def gather(check: Callable[..., Any], inputs: Mapping[str, Any]) -> list[Evidence]:
    """The evidence that the function gives. If a `require` fails, Skipped carries the evidence made before it."""
    tokens = MADE.set(made := list[Evidence]()), _GENERATORS.set(generators := list[Generator[Any]]())
    try:
        result = check(**inputs)
        evidence = list(result) if isinstance(result, Iterator | list | tuple) else [result]
        _refuse_idle_helpers(generators, made)
    except Skipped as skipped:
        skipped.evidence = _without_variants(made)
        raise
    finally:
        MADE.reset(tokens[0])
        _GENERATORS.reset(tokens[1])
    if strays := [piece for piece in evidence if not isinstance(piece, Evidence)]:
        advice = ": write `yield from` before a helper that yields" if isinstance(strays[0], Iterator) else ""
        raise TypeError(f"a claim returns or yields evidence, such as Equal or AtMost, not {strays[0]!r}{advice}")
    kept = set(map(_operands, evidence + _variants(evidence)))
    if dropped := [piece for piece in made if _operands(piece) not in kept]:
        raise TypeError(f"the claim makes {type(dropped[0]).__name__}(...) and drops it: yield every piece of evidence")
    return evidence


def _refuse_idle_helpers(generators: list[Any], made: list[Evidence]) -> None:
    """Take one more step of each generator that was left unfinished, to see whether it had evidence to give."""
    for generator in tuple(generators):
        count = len(made)
        with suppress(Exception):
            next(generator, None)
        if len(made) > count:
            raise TypeError(f"{generator.__name__} has evidence that is never checked: write `yield from` before it")


def _variants(evidence: list[Evidence]) -> list[Evidence]:
    return [other for piece in evidence for other in piece.unlike.values() if isinstance(other, Evidence)]


def _without_variants(made: list[Evidence]) -> list[Evidence]:
    false = set(map(_operands, _variants(made)))
    return [piece for piece in made if _operands(piece) not in false]


def _operands(piece: Evidence) -> tuple[object, ...]:
    """The same for a copy with another label or other false variants."""
    return type(piece), *(id(getattr(piece, part.name)) for part in fields(piece) if not part.kw_only)
