"""False conjectures, each with a true twin. A formula takes a namespace `m` of operations, so that the same lines
run in our arithmetics and on plain NumPy. It returns the actual value, the false bound and the true one."""

import inspect
from typing import NamedTuple

from riccati_strategies import draw_covariance, family, trajectory_pairs
from riccati_verify import AtMost, arithmetic, claim

SLIGHTLY_SMALL = 999  # thousandths of the best constant


class Conjecture(NamedTuple):
    name: str
    group: str
    inputs: str  # "system", "unstable scalar", "covariances" or "definite"
    formula: object


CONJECTURES = []


def conjecture(group, inputs="system"):
    def add(formula):
        CONJECTURES.append(Conjecture(formula.__name__.replace("_", "-"), group, inputs, formula))

    return add


def gain(m, s, P):
    return m.solve(s.H @ P @ s.H.T + s.R, s.H @ P).T


def analysis(m, s, P):
    X = P - gain(m, s, P) @ (s.H @ P)
    return (X + X.T) / 2


def information(m, s):
    return s.H.T @ m.solve(s.R, s.H)


def slightly_small(m, actual, best):
    return actual, best * SLIGHTLY_SMALL / 1000, best


@conjecture("powers")
def gain_in_H(m, system, P):
    h, rest = m.norm(system.H), m.norm(P) * m.norm(m.inv(system.R))
    return m.norm(gain(m, system, P)), rest * h**2, rest * h


@conjecture("powers")
def gain_in_R(m, system, P):
    r, rest = m.norm(m.inv(system.R)), m.norm(P) * m.norm(system.H)
    return m.norm(gain(m, system, P)), 16 * rest * r**2, rest * r


@conjecture("powers")
def gain_in_P(m, system, P):
    p, rest = m.norm(P), m.norm(system.H) * m.norm(m.inv(system.R))
    return m.norm(gain(m, system, P)), 1000 * rest * p**2, rest * p


@conjecture("powers")
def gain_lipschitz(m, system, P, Q):
    h, r = m.norm(system.H), m.norm(m.inv(system.R))
    first, second = m.norm(P - Q) * h * r, m.minimum([m.norm(P), m.norm(Q)]) * h**2
    return m.norm(gain(m, system, P) - gain(m, system, Q)), first * (1 + second), first * (1 + second * r)


@conjecture("powers")
def analysis_keeps_a_share(m, system, P):
    kept = m.trace(analysis(m, system, P))
    return m.trace(P), 10**7 * kept, (1 + m.norm(P) * m.norm(information(m, system))) * kept


@conjecture("powers", "definite")
def diminishing_returns(m, P, Q, W):
    late, early = m.trace(m.inv(P + Q)) - m.trace(m.inv(P + Q + W)), m.trace(m.inv(P)) - m.trace(m.inv(P + W))
    return late, early, m.trace(m.inv(P))


@conjecture("sizes", "covariances")
def trace_by_norm(m, P):
    return m.trace(P), 6 * m.norm(P), P.shape[0] * m.norm(P)


@conjecture("sizes", "covariances")
def frobenius_by_norm(m, P):
    return m.trace(P @ P), 11 * m.norm(P) ** 2, P.shape[0] * m.norm(P) ** 2


@conjecture("sizes", "covariances")
def trace_by_frobenius(m, P):
    return m.trace(P) ** 2, 9 * m.trace(P @ P), P.shape[0] * m.trace(P @ P)


@conjecture("sizes")
def signal_degrees_of_freedom(m, system, P):
    return m.trace(gain(m, system, P) @ system.H), 8, system.H.shape[0]


@conjecture("horizons")
def gramian_growth(m, system, t):
    G, power = information(m, system), m.eye(system.A.shape[0])
    O, largest = 0 * G, 1
    for _ in range(t):
        O, largest, power = O + power.T @ G @ power, m.maximum([largest, m.norm(power)]), system.A @ power
    return m.norm(O), 30 * m.norm(G) * largest**2, t * m.norm(G) * largest**2


@conjecture("horizons", "unstable scalar")
def information_growth(m, system, P, t):
    start, G = m.trace(m.inv(P)), m.trace(information(m, system))
    for _ in range(t):
        P = system.A @ analysis(m, system, P) @ system.A.T
    return m.trace(m.inv(P)), start + 25 * G, start + t * G


@conjecture("horizons")
def signal_over_time(m, system, P, t):
    total = 0
    for _ in range(t):
        total, P = total + m.trace(gain(m, system, P) @ system.H), system.A @ analysis(m, system, P) @ system.A.T
    return total, 32 * system.H.shape[0], t * system.H.shape[0]


def steady(m, system):
    return (system.A @ system.A - m.eye(1)) @ m.inv(information(m, system))


@conjecture("near the circle", "unstable scalar")
def steady_loop(m, system):
    loop = system.A - system.A @ gain(m, system, steady(m, system)) @ system.H
    return m.norm(loop), 1 - m.number(1) / 10**5, 1


@conjecture("near the circle", "unstable scalar")
def steady_variance(m, system):
    P, G = m.norm(steady(m, system)), m.norm(information(m, system))
    return 1 / G, 10**5 * P, P / (m.norm(system.A) - 1)


@conjecture("constants")
def gain_by_root(m, system, P):
    return slightly_small(m, m.norm(gain(m, system, P)), m.sqrt(m.norm(P) * m.norm(m.inv(system.R))) / 2)


@conjecture("constants")
def signal_by_cube_root(m, system, P):
    x, third = m.norm(P) * m.norm(information(m, system)), m.number(1) / 3
    return slightly_small(m, m.trace(gain(m, system, P) @ system.H), system.H.shape[0] * (4 * x) ** third / 3)


@conjecture("constants")
def signal_by_square(m, system, P):
    # x / ((1 + x)(1 + x²)) is largest, at 0.2769531..., where 2x³ + x² = 1.
    x, c = m.norm(P) * m.norm(information(m, system)), m.number(2769532) / 10**7
    return slightly_small(m, m.trace(gain(m, system, P) @ system.H), system.H.shape[0] * c * (1 + x**2))


@conjecture("constants")
def entropy_by_root(m, system, P):
    # log(1 + x) / √x is largest, at 0.8047423..., near x = 3.92.
    x = m.trace(P @ information(m, system))
    return slightly_small(m, m.log(1 + x), m.number(8047424) / 10**7 * m.sqrt(x))


@conjecture("constants", "covariances")
def anticommutator(m, P, Q):
    # The least eigenvalue is reached by two lines at 60°.
    return slightly_small(m, -m.smallest_eigenvalue(P @ Q + Q @ P), m.norm(P) * m.norm(Q) / 4)


@conjecture("constants", "covariances")
def triple_product(m, P, Q, W):
    # The least trace is reached by three lines at 120°.
    return slightly_small(m, -m.trace(P @ Q @ W), m.trace(P) * m.trace(Q) * m.trace(W) / 8)


@conjecture("constants", "definite")
def overlap(m, P, Q):
    # With c the cosine between P and Q, c - c³ is largest at c = 1 / √3.
    c = m.trace(P @ Q) / m.sqrt(m.trace(P @ P) * m.trace(Q @ Q))
    return slightly_small(m, c - c**3, 2 / m.sqrt(m.number(27)))


@family
def covariances(draw, definite):
    d = draw.dimension(1)
    return {name: draw_covariance(draw, d, d if definite else None) for name in "PQW"}


FAMILIES = {
    "system": trajectory_pairs(),
    "unstable scalar": trajectory_pairs(d=1, admissible=True),
    "covariances": covariances(False),
    "definite": covariances(True),
}


def declare(conjecture, *, true):
    """The conjecture, or its twin, as a user would declare it: on a whole family, with no hint and no pinned case."""

    def check(**inputs):
        actual, *bounds = conjecture.formula(arithmetic, **inputs)
        return AtMost(actual, bounds[true])

    check.__signature__ = inspect.Signature(list(inspect.signature(conjecture.formula).parameters.values())[1:])
    return claim(conjecture.name, kind="bound", cases=FAMILIES[conjecture.inputs])(check)
