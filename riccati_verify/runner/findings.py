"""A judgement, put into numbers that a person can read."""

from math import isfinite

from mpmath import mp

from riccati_verify.arithmetic import Matrix, Scalar
from riccati_verify.evidence.judge import Judgement
from riccati_verify.evidence.records import Curve, Finding
from riccati_verify.runner.announcements import announce
from riccati_verify.runner.case_files import file_name, to_case_file
from riccati_verify.runner.trial import Trial

_LARGEST_SHOWN = 8


def describe(trial: Trial, judgement: Judgement, variant: str | None = None) -> Finding:
    """The worst point of an exact or high-precision judgement, with its case."""
    reading = judgement.reading
    assert reading is not None
    sides, index, span = reading.locate(judgement.point)
    left, right = reading.arithmetic.shown(reading.left[judgement.point], reading.right[judgement.point])
    curve = matrices = None
    if sides.relation == "≤" and len(index) == 1 and span.stop - span.start > 1:
        actual, bound = ([float(x) for x in side[span]] for side in (reading.left, reading.right))
        curve = Curve(list(range(len(actual))), actual, bound) if all(map(isfinite, actual + bound)) else None
    if sides.matrices and len(index) == 2 and max(sides.matrices[0].shape) <= _LARGEST_SHOWN:
        matrices = _rows(sides.matrices[0]), _rows(sides.matrices[1])
    position = f"{'entry' if sides.matrices else 'index'} {', '.join(map(str, index))}" if index else ""
    ratio = float(left / right) if right != 0 else None
    saved = to_case_file(trial.claim.id, trial.case, variant)
    finding = Finding(
        where=", ".join(filter(None, [sides.label.strip(), position])),
        relation=sides.relation,
        left=_digits(left),
        right=_digits(right),
        ratio=ratio if ratio is not None and isfinite(ratio) else None,
        matrices=matrices,
        confirmed_in=reading.arithmetic.description,
        curve=curve,
        case=saved,
        file=file_name(saved),
    )
    return announce(finding)


def _rows(M: Matrix) -> list[list[str]]:
    return [[_digits(x, 8) for x in row] for row in M.entries]


def _digits(x: Scalar, digits: int = 20) -> str:
    """A short fraction as it is, and anything else as a decimal."""
    if hasattr(x, "denominator"):
        if len(str(x)) <= digits:
            return str(x)
        x = mp.fdiv(int(x.numerator), int(x.denominator), prec=4 * digits)
    return str(mp.nstr(x, digits))
