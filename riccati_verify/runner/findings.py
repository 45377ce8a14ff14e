"""A judgement, put into numbers that a person can read."""

from fractions import Fraction
from math import isfinite

import numpy as np
from mpmath import mp

from riccati_verify.arithmetic import Matrix, Mpmath, Scalar, entry, matrix, using
from riccati_verify.arithmetic.comparisons import as_float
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
    curve = matrices = witness = None
    if sides.relation == "≤" and sides.matrices:
        with using(reading.arithmetic):
            witness, left, right = _witness(*sides.matrices)
        index = ()
    if sides.relation == "≤" and len(index) == 1 and span.stop - span.start > 1:
        actual, bound = (list(map(as_float, side[span])) for side in (reading.left, reading.right))
        curve = Curve(list(range(len(actual))), actual, bound) if all(map(isfinite, actual + bound)) else None
    if sides.matrices and (witness or len(index) == 2) and max(sides.matrices[0].shape) <= _LARGEST_SHOWN:
        matrices = _rows(sides.matrices[0]), _rows(sides.matrices[1])
    position = f"{'entry' if sides.matrices else 'index'} {', '.join(map(str, index))}" if index else ""
    ratio = as_float(left / right) if right != 0 else None
    saved = to_case_file(trial.claim.id, trial.case, variant)
    finding = Finding(
        where=", ".join(filter(None, [sides.label.strip(), position])),
        relation=sides.relation,
        left=_digits(left),
        right=_digits(right),
        ratio=ratio if ratio is not None and isfinite(ratio) else None,
        matrices=matrices,
        witness=witness,
        confirmed_in=(trial.certification(variant) or reading.arithmetic).description,
        curve=curve,
        case=saved,
        file=file_name(saved),
    )
    return announce(finding)


def _witness(lower: Matrix, upper: Matrix) -> tuple[list[str], Scalar, Scalar]:
    """A vector v of small integers with v' lower v > v' upper v, and those two numbers.

    It is the lowest eigenvector of the difference, rounded as coarsely as will do.
    """
    gap = [[_fraction(x) for x in row] for row in (upper - lower).symmetrized().entries]
    for bits in (2**k for k in range(7, 17)):
        with using(Mpmath(bits)):
            values, vectors = matrix(gap).eigh()
            lowest, v = _fraction(values[0]), vectors.entries[:, 0] / max(vectors.entries[:, 0], key=abs)
            candidates = [
                [int(mp.nint(x * n)) for x in v] for n in (*range(1, 9), *(4**k for k in range(2, bits // 2)))
            ]
        for whole in candidates:
            column = matrix(np.array(whole, object)[:, None])
            left, right = (entry(column.T @ M @ column) for M in (lower, upper))
            if _fraction(left - right) * 2**8 > -lowest * sum(x * x for x in whole) > 0:
                return list(map(str, whole)), left, right
    raise ArithmeticError("no vector shows that the order fails")


def _fraction(x: Scalar) -> Fraction:
    return (
        Fraction(int(x.numerator), int(x.denominator)) if hasattr(x, "denominator") else Fraction(*x.as_integer_ratio())
    )


def _rows(M: Matrix) -> list[list[str]]:
    return [[_digits(x, 8) for x in row] for row in M.entries]


def _digits(x: Scalar, digits: int = 20) -> str:
    """A short fraction as it is, and anything else as a decimal."""
    if hasattr(x, "denominator"):
        if len(str(x)) <= digits:
            return str(x)
        x = mp.fdiv(int(x.numerator), int(x.denominator), prec=4 * digits)
    return str(mp.nstr(x, digits))
