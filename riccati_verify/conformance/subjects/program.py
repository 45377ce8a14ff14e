"""A program in any language as a subject. docs/conform-programs.md gives the protocol, which is plain text."""

import inspect
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from riccati_verify.conformance.subjects.protocol import (
    Lost,
    Malformed,
    Outputs,
    Raised,
    Reply,
    Request,
    Signature,
    ending,
    stacked,
)  # fmt: skip
from riccati_verify.errors import InputError
from riccati_verify.report.quoting import shell_command

_LONGEST_MESSAGE = 400


# A finding's script gets the source of the next two functions, so they use nothing but `re` and NumPy.
def send(pipe: "IO[str]", sizes: "Sequence[int]", arguments: "Iterable[Any]") -> None:
    """A line of sizes, then a line for each array, row by row."""
    arrays = [M for value in arguments for M in (value if isinstance(value, list) else [value])]
    lines = (" ".join(map(repr, np.ravel(M).tolist())).replace("nan", "NaN") for M in [sizes, *arrays])
    print(*lines, sep="\n", file=pipe, flush=True)


def receive(pipe: "IO[str]", shapes: "Mapping[str, tuple[int, ...]]") -> "Outputs":
    """Each output's name and then its numbers, up to the word `end`; or a line that starts with `error`."""
    words: list[str] = []
    room = 10**6 + 100 * sum(int(np.prod(shape)) for shape in shapes.values())
    while words[-1:] != ["end"]:
        if (room := room - len(line := pipe.readline(room + 1))) < 0:
            raise OverflowError("the reply goes on and on, with no `end`")
        if not line:
            raise EOFError
        if re.match(r"\s*error\b", line):
            raise RuntimeError(line.strip())
        words += line.replace(",", " ").split()
    numbers: dict[str, list[float]] = {}
    for word in words[:-1]:
        if word in shapes and word not in numbers:
            latest = numbers[word] = []
            continue
        # Fortran may write 3*0.5, 1.5D+00 or 1.5-100.
        number = re.fullmatch(r"(?:(\d{1,6})\*)?([-+]?(?:\d+\.?\d*|\.\d+))(?:[EeDd]([-+]?\d+)|([-+]\d{3}))?", word)
        if not (numbers and (number or re.fullmatch(r"(?i)[-+]?(nan|na|inf|infinity)(\(\w*\))?", word))):
            raise ValueError(
                f"the reply has {word[:40]!r} in place of {'a number or ' * bool(numbers)}a new name of {list(shapes)}"
            )
        latest += [float(f"{number[2]}e{number[3] or number[4] or 0}")] * int(number[1] or 1) if number else [np.nan]
    for name, values in numbers.items():
        if len(values) != np.prod(shapes[name]):
            raise ValueError(f"the reply has {len(values)} numbers for {name}, whose shape is {shapes[name]}")
    return {name: np.reshape(values, shapes[name]) for name, values in numbers.items()}


class ProgramSubject:
    """One long-lived program. It sets no time limit, so it belongs inside an IsolatedSubject."""

    def __init__(self, words: list[str], signature: Signature) -> None:
        self.words, self.signature = words, signature
        self.rounded_replies, self.has_all_digits = 0, False
        self._start()

    def _start(self) -> None:
        self.complaints = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115, a pipe could fill up
        self.shown, self.refused = 0, False
        try:
            self.program = subprocess.Popen(
                self.words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.complaints, errors="replace"
            )
        except OSError as error:
            raise InputError(f"cannot start {self.words[0]}: {error.strerror}") from error

    def call(self, request: Request) -> Reply:
        if self.program.returncode is not None:
            self._start()
        outputs = stacked([self._once(request) for _ in range(request.repeats)])
        return Reply(outputs, self._on_digits(request, outputs))

    def forget(self) -> None:
        self.program.kill()
        self.program.wait()

    def _once(self, request: Request) -> Outputs:
        assert self.program.stdin and self.program.stdout
        after_an_error, self.refused = self.refused, False
        try:
            with suppress(OSError):  # a dead program shows in the reply
                send(self.program.stdin, request.sizes, [*request.arguments.values(), *request.keywords.values()])
            outputs = receive(self.program.stdout, request.shapes)
            if after_an_error and not outputs:  # that `end` closed the error's reply
                outputs = receive(self.program.stdout, request.shapes)
        except EOFError as error:
            how, said = ending(self.program.wait()), " ".join(self._complaints().split())[:_LONGEST_MESSAGE]
            raise Lost(how + f", saying: {said}" * bool(said)) from error
        except RuntimeError as error:
            self.refused = True
            raise Raised(str(error)[:_LONGEST_MESSAGE]) from error
        except OverflowError as error:
            self.forget()
            raise Lost(str(error)) from error
        except ValueError as error:
            raise Malformed(str(error)) from error
        finally:
            self._complaints()
        absent = [name for name in request.shapes if name not in outputs]
        if not outputs or (absent and self.signature.returns != "dict"):
            raise Malformed(f"the reply has no {' and no '.join(absent)}")
        return outputs

    def _complaints(self) -> str:
        """What the program has written to its standard error since the last look, which is also passed on."""
        self.complaints.seek(self.shown)
        print(text := self.complaints.read(), end="", file=sys.stderr, flush=True)
        self.shown = self.complaints.tell()
        return text

    def _on_digits(self, request: Request, outputs: Outputs) -> frozenset[str]:
        """Exact answers are often short, but not ten in a row."""
        if not self.has_all_digits:
            digits = np.finfo(np.asarray(next(iter(request.arguments.values()))).dtype).precision
            numbers = np.concatenate([M.ravel() for M in outputs.values()]).tolist()
            self.has_all_digits = any(float(f"{x:.{digits}g}") != x for x in numbers)
            self.rounded_replies += any(float(f"{x:.3g}") != x for x in numbers)
        short = not self.has_all_digits and self.rounded_replies >= 10
        return frozenset(["prints too few digits; 17 significant ones lose nothing"] * short)


class CommandLine(str):
    """PROGRAM ARGUMENTS, as the user wrote them. They are split as a shell would, but no shell runs them."""

    advice_on_silence = "; a program must close each reply with `end`, and flush its output"

    @property
    def words(self) -> list[str]:
        try:
            words = (
                [word.strip('"') for word in shlex.split(self, posix=False)] if os.name == "nt" else shlex.split(self)
            )
        except ValueError as error:
            raise InputError(f"cannot read the command: {error}") from error
        if not words:
            raise InputError("the command is empty")
        return words

    def load(self, signature: Signature) -> ProgramSubject:
        return ProgramSubject(self.words, signature)

    def options(self, place: Callable[[Path], str]) -> list[str]:
        def moved(word: str) -> str:
            return os.path.join(os.curdir, place(Path(word)))  # noqa: PTH118, which keeps the "./"

        program, *arguments = self.words
        words = [moved(word) if os.path.isfile(word) and not os.path.isabs(word) else word for word in arguments]  # noqa: PTH113, PTH117
        relative = os.path.dirname(program) and not os.path.isabs(program)  # noqa: PTH117, PTH120
        return ["--command", shell_command(moved(program) if relative else program, *words)]

    def script(self, place: Callable[[Path], str], request: Request, signature: Signature) -> list[str]:
        result = {"array": f"answer[{signature.outputs[0]!r}]", "tuple": "[answer[name] for name in shapes]"}
        return [
            "import re, subprocess\n",
            inspect.getsource(send),
            inspect.getsource(receive),
            f"program = subprocess.Popen({self.words}, cwd={place(Path())}, stdin=-1, stdout=-1, text=True)\n",
            "def subject(*arguments, **keywords):",
            f"    send(program.stdin, {request.sizes}, [*arguments, *keywords.values()])",
            f"    answer = receive(program.stdout, shapes := {dict(request.shapes)})",
            f"    return {result.get(signature.returns, 'answer')}",
        ]
