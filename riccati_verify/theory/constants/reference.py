"""Constants of the uncoupled reference flow (34), as suprema over all blocks and all time.

Each block is followed until it is near its steady state, and the tail bounds of `settling` close the later times.
Longer products are closed by β_(m+n) ≤ β_m β_n.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, repeat
from typing import NamedTuple, TypeVar

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, Scalar, block_diagonal, maximum, norm, number, solve, sqrt, stack
from riccati_verify.theory.constants.settling import Tail
from riccati_verify.theory.constants.spans import TooSlow
from riccati_verify.theory.riccati import closed_loop, gain, innovation_covariance, riccati
from riccati_verify.theory.steady import steady_state, stein
from riccati_verify.theory.system import SplitSystem, System

Item = TypeVar("Item")

LONGEST = 4096
# These two choose where a tail bound takes over. Any values below 1 give valid constants.
SETTLED, _CONTRACTED = 0.03, 0.2


class Centre(NamedTuple):
    """A forecast covariance P, with the matrices that one analysis derives from it. Nearby flows are expanded in
    these."""

    P: Matrix
    S: Matrix  # H P H' + R
    weight: Matrix  # H' S^-1
    G: Matrix  # H' S^-1 H
    F: Matrix  # I - K H
    Psi: Matrix

    @classmethod
    def at(cls, system: System, P: Matrix) -> "Centre":
        S = innovation_covariance(system, P)
        weight = solve(S, system.H).T
        G = weight @ system.H
        F = system.identity - P @ G
        return cls(P, S, weight, G, F, (F @ P).symmetrized())


@dataclass(frozen=True)
class Reference:
    """Bounds on the reference flow at every time: each is the largest among the model's blocks, whatever the
    coupling."""

    starts: tuple[Matrix, ...]
    a: Scalar  # |A_j|
    h: Scalar  # |H_j|
    p: Scalar  # |P|
    s: Scalar  # |S|
    k: Scalar  # |H' S^-1|
    w: Scalar  # |H' S^-1 H|
    f: Scalar  # |I - K H|
    psi: Scalar  # |Ψ(P)|
    head: Array  # β_0, ..., β_M, with β_M < 1; β_n bounds every product of n consecutive factors B

    @cached_property
    def P0(self) -> Matrix:
        return block_diagonal(self.starts)

    @property
    def b(self) -> Scalar:
        """|B| = β_1."""
        return self.head[1]

    def betas(self, t: int) -> Array:
        """β_0, ..., β_t on the first axis."""
        M = len(self.head) - 1
        return np.array([self.head[M] ** (n // M) * self.head[n % M] for n in range(t + 1)])

    @cached_property
    def peak(self) -> Scalar:
        """The largest β_n."""
        return self.head.max(axis=0)

    @cached_property
    def beta_sum(self) -> Scalar:
        """The sum of all β_n."""
        return continued_sum(self.head)

    @cached_property
    def Lambda(self) -> Scalar:
        """Λ, the sum of all β_n²."""
        return continued_sum(self.head**2)


def continued_sum(head: Array) -> Scalar:
    """The sum of the sequence that starts with x_0 = 1, ..., x_M and goes on by x_(M+n) = x_M x_n."""
    return head[:-1].sum(axis=0) / (1 - head[-1])


def reference_constants(
    blocks: Sequence[SplitSystem], starts: Sequence[Matrix] = (), longest: int = LONGEST
) -> Reference:
    """For the flow from one admissible covariance in each block; with no `starts`, from the steady state.

    It gives up on a block that needs more than `longest` steps to settle, or for its closed loop to contract.
    """
    pairs: Sequence[tuple[SplitSystem, Matrix | None]]
    pairs = list(zip(blocks, starts, strict=True)) if starts else [(system, None) for system in blocks]
    keys = [_key(*pair) for pair in pairs]
    flows = {key: _BlockFlow(*pair, longest) for key, pair in dict(zip(keys, pairs, strict=True)).items()}
    suprema = map(maximum, zip(*(local.suprema() for local in flows.values()), strict=True))
    a, h, p, s, k, w, f, psi = suprema
    betas = map(maximum, zip(*(local.betas() for local in flows.values()), strict=True))
    head = _until(betas, lambda beta: beta <= _CONTRACTED, longest, "the closed loop of a block does not contract")
    beta_0 = number(1) + 0 * head[0]
    return Reference(tuple(flows[key].window[0].P for key in keys), a, h, p, s, k, w, f, psi, np.array([beta_0, *head]))


def _key(system: System, P: Matrix | None) -> Hashable:
    """Equal blocks are followed once."""
    return tuple((M.shape, *M.entries.flat) for M in (system.A, system.H, system.R, P) if M is not None)


def _until(items: Iterable[Item], done: Callable[[Item], Scalar], longest: int, failure: str) -> list[Item]:
    """The items up to and including the first that is done."""
    taken = []
    for item in islice(items, longest):
        taken.append(item)
        if np.all(done(item)):
            return taken
    raise TooSlow(f"{failure} within {longest} steps")


class _Step(NamedTuple):
    P: Matrix
    B: Matrix
    Z: Matrix  # P - P∞


class _BlockFlow:
    """One block: the `window` of steps 0, ..., T, after which the flow stays within δ of its steady state."""

    def __init__(self, system: SplitSystem, P0: Matrix | None, longest: int) -> None:
        self.system, self.steady = system, Centre.at(system, steady_state(system))
        self.B = system.A @ self.steady.F
        if P0 is None:
            self.later: Iterator[_Step] = repeat(_Step(self.steady.P, self.B, 0 * self.B))
            self.window, self.delta, self.excess = [next(self.later)], number(0), number(1)
            return
        nu, beta = norm(stein(self.B.T, self.steady.G)), sqrt(norm(stein(self.B, system.identity)))
        near = SETTLED / (nu * (beta**2 + SETTLED))  # so that ν δ ≤ SETTLED
        self.later = self._steps(P0)
        self.window = _until(self.later, lambda step: norm(step.Z) <= near, longest, "a block does not settle")
        self.delta = Tail.of(nu, beta, norm(self.window[-1].Z)).drift
        self.excess = Tail.of(nu, beta, self.delta).excess  # from every later time

    def _steps(self, P0: Matrix) -> Iterator[_Step]:
        """Z is carried by (73): found by subtraction, it would never fall below the rounding of the flow."""
        P, Z = P0, P0 - self.steady.P
        while True:
            K = gain(self.system, P)
            B = closed_loop(self.system, P, K)
            yield _Step(P, B, Z)
            P, Z = riccati(self.system, P, K), B @ Z @ self.B.T

    def suprema(self) -> list[Scalar]:
        """a and h, then the norms of the parts of `Centre`."""
        covariances = stack([*(step.P for step in self.window), self.steady.P])
        norms = [norm(part) for part in Centre.at(self.system, covariances)]
        p, s, k, w, f, psi = (values[-1] for values in norms)
        h, delta, q = norm(self.system.H), self.delta, self.excess
        tails = p + delta, s + h**2 * delta, k * q, w * q, f * q, psi + f**2 * delta * q
        bounds = (maximum([values.max(axis=0), tail]) for values, tail in zip(norms, tails, strict=True))
        return [norm(self.system.A), h, *bounds]

    def betas(self) -> Iterator[Scalar]:
        """β_1, β_2, ... without end. All the starting times of the window advance together."""
        power = products = self.system.identity
        factors = deque((step.B for step in self.window), maxlen=len(self.window))
        for step in self.later:
            power, products = self.B @ power, stack(factors) @ products
            yield maximum([norm(products).max(axis=0), self.excess * norm(power)])
            factors.append(step.B)
