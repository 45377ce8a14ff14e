"""Agreement to nine digits, for claims that hold a long float64 computation against another.

An `Equal` is decided in mpmath on every case, which these computations are too costly for.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from riccati_verify.arithmetic import Matrix, Scalar, norm
from riccati_verify.evidence import AtMost
from riccati_verify.evidence.relations import magnitude, points

DIGITS = 2.0**-30


def agree(
    left: Any, right: Any, *, terms: Any = (), label: str = "", unlike: Mapping[str, Any] | None = None
) -> AtMost:
    """Two matrices, scalars or lists of scalars differ by at most 2^-30 of their size, and of any `terms` on the way.

    `unlike` gives other right sides, as false variants.
    """
    if isinstance(left, Matrix):
        gap, size = norm(left - right), norm(left)
    else:
        gap, size = abs(points(left) - points(right)), abs(points(left))
    allowed = DIGITS * (size + magnitude(terms))
    wrong = {name: partial(agree, left, other, terms=terms) for name, other in (unlike or {}).items()}
    return AtMost(gap, allowed, terms=allowed, trivial=allowed == 0, ranked=False, label=label, unlike=wrong)


def nearly_at_most(actual: Scalar, bound: Scalar, label: str) -> AtMost:
    """actual ≤ bound to nine digits. For a bound that most cases attain, where float64 could decide no tie."""
    return AtMost(actual, bound * (1 + DIGITS), terms=bound, trivial=bound == 0, ranked=False, label=label)
