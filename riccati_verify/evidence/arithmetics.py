"""Which arithmetics a claim can run in, and what each is used for."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from riccati_verify.arithmetic import Arithmetic, Float64, Modular, Mpmath, Rational


class Arithmetics(NamedTuple):
    search: Arithmetic  # judges the audit's cases
    bulk: Callable[[np.random.Generator], Arithmetic]  # the fastest, for large cases and for `stress`
    final: Arithmetic  # confirms or dismisses a doubtful case
    ordered: bool = True  # whether its claims may hold bounds, which can be climbed
    rounds: bool = False  # whether its final verdicts are rounded, so that balls can add rigour


EXACT = Arithmetics(Rational(), Modular.at_random, Rational(), ordered=False)  # field operations only
RATIONAL = Arithmetics(Rational(), lambda _: Rational(), Rational())  # also order and rank
HIGH_PRECISION = Arithmetics(Mpmath(), lambda _: Float64(), Mpmath(), rounds=True)  # identities with roots or norms
ROUNDED = Arithmetics(Float64(), lambda _: Float64(), Mpmath(), rounds=True)  # bounds, probabilities and rates
