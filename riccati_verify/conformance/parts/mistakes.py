"""Mistakes that amount to the right formula on other inputs. They serve single steps and whole runs alike."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from numpy.linalg import LinAlgError, cholesky

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Kind, Mistake
from riccati_verify.conformance.problem import Inputs, Problem


def misread(kind: Kind, problem: Problem, *more: Iterable[tuple[str, Inputs]]) -> Iterator[Mistake]:
    """The usual misreadings of H and R, and `more` of them: each is a cause with the inputs that it changes."""
    for misreadings in (_of_sensors(problem.inputs["H"], problem.inputs["R"]), *more):
        for cause, changed in misreadings:
            yield Mistake(cause, partial(kind.right, problem.with_inputs(**changed)))


def of_inflation(kind: Kind, problem: Problem) -> Iterator[Mistake]:
    if when := kind.promise.inflation:
        factor, other = problem.inputs["inflation"], "posterior" if when == "prior" else "prior"
        for cause, power in (
            ("is ignored", 0),
            ("multiplies the covariance, not the anomalies", 0.5),
            ("is applied twice", 2),
        ):
            yield Mistake(f"the inflation {cause}", partial(kind.right, problem.with_inputs(inflation=factor**power)))
        elsewhere = type(kind)(replace(kind.promise, inflation="posterior" if when == "prior" else "prior"))
        yield Mistake(f"the inflation is applied to the {other}, not to the {when}", partial(elsewhere.right, problem))


def _of_sensors(H: Array, R: Array) -> Iterator[tuple[str, Inputs]]:
    k = H.shape[-2]
    diagonal = R * np.eye(k)
    if k <= 4:
        subsets = [np.isin(range(k), kept) for count in range(k) for kept in combinations(range(k), count)]
    else:  # none, all but the first, all but the last, and those that fit a buffer
        subsets = [np.arange(k) > 0, *(np.arange(k) < n for n in {*range(9), k - 1, 16, 32, 64, 100, 128} if n < k)]
    for kept in subsets:
        yield "an observation is dropped", {"H": H * kept[:, None], "R": np.where(np.outer(kept, kept), R, diagonal)}
    yield "R is counted twice", {"R": 2 * R}
    yield "the observations are used twice", {"R": R / 2}
    yield "R's off-diagonal is ignored", {"R": diagonal}
    values, V = np.linalg.eigh(R)
    for root in (np.sqrt(abs(diagonal)), V * np.sqrt(abs(values))[..., None, :] @ V.mT):
        yield "a standard deviation is used as a variance", {"R": (root + root.mT) / 2}
    yield "R is taken to be the identity", {"R": 0 * R + np.eye(k)}
    with suppress(LinAlgError):
        yield from of_factor("R", R)
        yield "R is used in place of its inverse", {"R": np.linalg.inv(R)}
    for jitter in 10.0 ** -np.arange(4, 17):
        if jitter < 1e6 * R.max():  # a larger one cannot be told from dropping the observations
            yield f"a jitter of about {jitter:.0e} is added to R or to H P H' + R", {"R": R + jitter * np.eye(k)}


def of_factor(name: str, C: Array) -> Iterator[tuple[str, Inputs]]:
    yield f"{name} is used as its own factor, or a variance as a deviation", {name: C @ C}
    with suppress(LinAlgError):
        yield f"a factor of {name} is transposed", {name: cholesky(C).mT @ cholesky(C)}
