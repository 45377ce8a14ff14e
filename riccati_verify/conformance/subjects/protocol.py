"""What every subject offers, whether it is a function, another process or a program."""

import signal
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Outputs: TypeAlias = dict[str, NDArray[np.float64]]


class Signature(NamedTuple):
    parameters: tuple[str, ...]
    outputs: tuple[str, ...]
    returns: Literal["array", "tuple", "dict"]  # a dict may hold any of the outputs
    keywords: tuple[str, ...] = ()

    def __str__(self) -> str:
        result = {"array": self.outputs[0], "tuple": f"({', '.join(self.outputs)})", "dict": "dict"}[self.returns]
        return f"f({', '.join([*self.parameters, *(f'{name}=...' for name in self.keywords)])}) -> {result}"


@dataclass(frozen=True)
class Request:
    """`repeats` calls on the same input."""

    arguments: Mapping[str, Any]  # arrays, or lists of them, in the order of the signature
    shapes: Mapping[str, tuple[int, ...]]  # of the outputs
    sizes: tuple[int, ...]  # what a program must know before it can read the arguments
    keywords: Mapping[str, float] = field(default_factory=dict)
    repeats: int = 1


class Reply(NamedTuple):
    outputs: Outputs  # each with a first axis for the repeats
    remarks: frozenset[str] = frozenset()  # on habits that are risky but not wrong


class Subject(Protocol):
    def call(self, request: Request) -> Reply:
        """Raises a Failure if there is no answer to judge."""

    def forget(self) -> None:
        """Lose what earlier calls left behind, if that can be done."""


class Failure(Exception):
    """A call that gave no answer to judge."""


class Raised(Failure):
    """The subject refused the input."""


class Malformed(Failure):
    """The answer has the wrong shape or type."""


class NotFinite(Failure):
    """The answer has a NaN or an infinity."""


class Lost(Failure):
    """The call did not return in time, or ended its process."""


def stacked(answers: list[Outputs]) -> Outputs:
    """The answers to repeated calls, along a new first axis."""
    outputs = {name: np.array([answer[name] for answer in answers]) for name in answers[0]}
    for name, output in outputs.items():
        if not np.isfinite(output).all():
            raise NotFinite(f"the answer's {name} has an entry that is NaN or infinite")
    return outputs


def ending(code: int) -> str:
    """How a process with this return code ended."""
    return f"it ended its process ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})"
