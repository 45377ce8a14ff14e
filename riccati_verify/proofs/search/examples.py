"""Random matrices that meet the hypotheses. They tell the search what is worth trying."""

from collections.abc import Callable, Mapping
from functools import cache
from zlib import crc32

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, matrix
from riccati_verify.proofs.checker.terms import ATOMS, Term
from riccati_verify.proofs.evaluation import Evaluation
from riccati_verify.proofs.tracer.inputs import Inputs
from riccati_verify.proofs.tracer.unknowns import ONE

_TIME = 3  # late enough to tell O_t from G and A^t from A
_TOLERANCE = 1e-8


def close(a: Array, b: Array) -> bool:
    return a.shape == b.shape and bool(abs(a - b).max(initial=0) <= _TOLERANCE * (1 + abs(a).max(initial=0)))


class Example:
    """One instance of the hypotheses in float64, with three sensors and other dimensions from `least`.

    If it is `varied`, its letters have unequal scales, where the hypotheses allow that.
    """

    def __init__(self, inputs: Inputs, seed: int = 0, least: int = 4, *, varied: bool = False) -> None:
        self._rng, self._spread = np.random.RandomState(seed), 2.0 * varied
        self._has_ceiling = bool(inputs.ceilings)
        self._symmetric = {_stem(fact.terms[-1]): fact.kind for fact in inputs.facts if fact.kind != "invertible"}
        symbols = {
            k: self._rng.uniform(0.2, 0.45) + 1.4 * (k in inputs.ceilings) for k in range(len(inputs.symbols) + 1)
        }
        self._random = cache(self._drawn)
        self.evaluation = Evaluation(
            lambda sort: 1 if sort == ONE else 3 if sort.startswith("d_y") else least + crc32(sort.encode()) % 2,
            self._letter,
            symbols,
        )

    def __call__(self, x: Term) -> Array:
        return self.evaluation.value(x, _TIME).entries

    def equal(self, a: Term, b: Term) -> bool:
        return a.shape == b.shape and close(self(a), self(b))

    def is_zero(self, a: Term) -> bool:
        return close(0 * self(a), self(a))

    def is_semidefinite(self, a: Term) -> bool:
        M = self(a)
        return close(M, M.T) and np.linalg.eigvalsh(M).min(initial=0) >= -_TOLERANCE * (1 + abs(M).max(initial=0))

    def is_invertible(self, a: Term) -> bool:
        values = np.linalg.svdvals(self(a))
        return bool(values.min(initial=1) > _TOLERANCE * values.max(initial=1))

    def freely(self, rewrites: Mapping[Term, Term], is_symmetric: Callable[[Term], bool]) -> Callable[[Term], Array]:
        """Values as the zero test sees them: after the rewrites, recursions and roots are arbitrary matrices."""
        pending = dict(rewrites)

        @cache
        def value(x: Term) -> Matrix:
            if x in pending:
                return value(pending.pop(x))
            if x.op in ("letter", "constant"):
                return self.evaluation.value(x, _TIME)
            if x.op in ATOMS:
                return self._random(x, "definite" if is_symmetric(x) else None)
            return self.evaluation.applied(x, [value(part) for part in x.parts])

        return lambda x: value(x).entries

    def _letter(self, x: Term) -> Matrix:
        return self._random(x, self._symmetric.get(_stem(x)))

    def _drawn(self, x: Term, kind: str | None) -> Matrix:
        """Singular values lie between 1/2 and 3/2, so that little is lost to rounding."""
        shape = [self.evaluation.edges(sorts)[-1] for sorts in x.shape]
        U, values, Vt = np.linalg.svd(self._rng.standard_normal(shape), full_matrices=False)
        values = self._rng.uniform(0.5, 1.5, len(values)) * (-1) ** (np.arange(len(values)) * (kind == "equal"))
        values *= np.exp(self._rng.uniform(-1, 1) * self._spread * ((not self._has_ceiling) if kind else 1 / 4))
        return matrix(U * values @ (U.T if kind else Vt))


def _stem(x: Term) -> object:
    """The same for all items of a sequence."""
    return x.data[0] if x.op == "datum" else x.data.partition("[")[0] if x.op == "letter" else x
