"""Problems for each check: a plain one from the strategies, and changes that make it hard."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from riccati_strategies import Draw, System, draw_admissible_factor, draw_ensemble, draw_factor, draw_noise, draw_system
from riccati_strategies.dyadic import block_diagonal, draw_shears
from riccati_verify.arithmetic import Array
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.conformance.promise import Promise

Prior: TypeAlias = Literal["definite", "singular", "two members", "few members", "zero spread"]
Noise: TypeAlias = Literal["diagonal", "correlated"]
CYCLES = 256
_LARGE = (1, 2, 3, 6, 9, 12, 17, 24)


def analysis_problem(
    draw: Draw,
    promise: Promise,
    prior: Prior | None = None,
    noise: Noise | None = None,
    *,
    crowded: bool = False,
    large: bool = False,
    least_blocks: int = 1,
) -> Problem:
    """Small dyadic numbers. A `crowded` problem has more observations than members or state variables."""
    if prior is None:
        rare: list[Prior] = [] if promise.definite_p else ["singular", "few members"]
        prior = draw.choice(["definite", "definite", *rare])
    J = draw.size(least_blocks, 3) if promise.kind == "localized" else 1
    sizes = _LARGE if large else range(1, 4 if crowded or J > 1 else 5)
    dimensions = [draw.choice(sizes[prior in ("singular", "few members") :]) for _ in range(J)]
    if prior in ("two members", "few members"):
        N = 2 if prior == "two members" else draw.size(2, min(dimensions))
    else:
        # Many members sharpen the test of a stochastic filter.
        many = large or (promise.contract == "stochastic" and not crowded)
        N = max(dimensions) + 1 + draw.choice([0, 1, 8, 30, 110] if many else [0, 1, 2])
    parts = []
    for d in dimensions:
        if crowded:
            d_y = (N if promise.has_members else d) + draw.size(1, 2)
        else:
            d_y = draw.choice(sizes[noise == "correlated" :])
        H = draw.integers(d_y, d, bound=2)
        H[0, 0] = draw.nonzero()
        sensors = {"H": H, "R": _draw_noise(draw, promise, d_y, noise), "y": draw.integers(d_y, bound=4)}
        parts.append(_prior(draw, promise, _draw_deviations(draw, prior, d, N)) | sensors)
    return _joined(promise, parts)


def uncorrelated_problem(draw: Draw, promise: Promise) -> Problem:
    """Diagonal P, H and R. No factorization mixes the variables, so their units excuse no error."""
    d = draw.size(2, 3)
    Z, H = np.diag(draw.pick([1, 2, 3], d)), np.diag(draw.nonzero(d))
    sensors = {"H": H, "R": _draw_noise(draw, promise, d, "diagonal"), "y": draw.integers(d, bound=4)}
    return _joined(promise, [_prior(draw, promise, np.hstack([Z, -Z])) | sensors])


def cycling_problem(draw: Draw, promise: Promise) -> Problem:
    """An unstable system, and a prior that is uncertain about each of its unstable modes."""
    options = {"max_d": 3, "max_d_y": 2, "min_gap": 1 / 16, "max_stable": 0 if promise.definite_p else None}
    J = draw.size(1, 2) if promise.kind == "localized" else 1
    systems = [draw_system(draw, **options) for _ in range(J)]  # type: ignore[arg-type]
    if promise.contract == "denkf":
        # It at most halves the spread, and would lose a system that grows faster or is poorly observed.
        systems = [System.of(9 / 8 * np.roll(np.eye(s.d), 1, axis=0), np.eye(s.d), r_u=s.d) for s in systems]
    N = max(system.d for system in systems) + draw.size(1, 3)
    parts = [
        _prior(draw, promise, _spanning(draw, draw_admissible_factor(draw, system), N))
        | {"H": system.H, "R": _draw_noise(draw, promise, system.d_y), "y": draw.integers(system.d_y)}
        for system in systems
    ]
    return replace(_joined(promise, parts), dynamics=block_diagonal([system.A for system in systems]), cycles=CYCLES)


def riccati_problem(
    draw: Draw,
    promise: Promise,
    Q: Literal["definite", "singular", "zero"] | None = None,
    noise: Noise | None = None,
    *,
    A: Literal["unstable", "stable", "neutral", "slow"] = "unstable",
    large: bool = False,
) -> Problem:
    """A detectable system with a stabilizing solution; a `neutral` one needs a definite Q for that."""
    if Q is None:
        Q = "definite" if promise.definite_p else draw.choice(["definite", "definite", "singular", "zero"])
    system = draw_system(
        draw,
        max_d=12 if large else 4,
        min_gap=2.0 ** -_reach(promise, 16) if A == "slow" else 1 / 16,
        breaks="has_unstable_part" if A == "stable" else "hyperbolic" if A == "neutral" else None,
    )
    H, d = system.H, system.d
    if noise == "correlated" and system.d_y == 1:
        H = np.vstack([H, draw.integers(1, d, bound=2)])
    if Q == "singular" and draw.sometimes():
        Z = system.T[:, system.r_u :]  # it reaches no unstable mode
    else:
        Z = draw_factor(draw, d, d if Q == "definite" else 0 if Q == "zero" else draw.size(0, d - 1))
    return Problem({"A": system.A, "H": H, "R": _draw_noise(draw, promise, len(H), noise), "Q": Z @ Z.T}, np.ones(d))


def _draw_noise(draw: Draw, promise: Promise, d_y: int, noise: Noise | None = None) -> Array:
    if noise is None and not promise.diagonal_r:
        return draw_noise(draw, d_y)
    R = np.diag(draw.pick([1, 4, 2, 3, 1 / 4, 9], d_y))
    L = draw_shears(draw, d_y)[0] if noise == "correlated" else np.eye(d_y)
    return np.asarray(L @ R @ L.T)


def _draw_deviations(draw: Draw, prior: Prior, d: int, N: int) -> Array:
    """d × N, and of the same rank whether it is centred or not, unless N ≤ d."""
    if prior in ("two members", "few members"):
        return draw_ensemble(draw, d, N)
    X = _spanning(draw, draw_factor(draw, d, draw.size(1, d - 1) if prior == "singular" else d), N)
    if prior == "zero spread":
        X[: draw.size(1, d)] = 0
    return X


def _spanning(draw: Draw, Z: Array, N: int) -> Array:
    rank = Z.shape[1]
    return np.hstack([Z, np.zeros((len(Z), 1)), Z @ draw.integers(rank, N - rank - 1, bound=1)])


def _prior(draw: Draw, promise: Promise, X: Array) -> Inputs:
    m = draw.integers(len(X))
    return {"E": X + m[:, None]} if promise.has_members else {"m": m, "P": X @ X.T / draw.pick([1, 4])}


def _joined(promise: Promise, parts: list[Inputs]) -> Problem:
    inputs = {
        name: (block_diagonal if name in ("H", "R") else np.concatenate)([part[name] for part in parts])
        for name in parts[0]
    }
    blocks = tuple(part["H"].shape for part in parts) if promise.kind == "localized" else ()
    return Problem(inputs, np.ones(inputs["H"].shape[1]), blocks)


def _reach(promise: Promise, exponent: int) -> int:
    """The exponent, cut down for the precision and range of float32."""
    return exponent * 2 // 5 if promise.float32 else exponent


def _draw_exponent(draw: Draw, promise: Promise, most: int) -> int:
    """Up to `most`, which is itself drawn often."""
    most = _reach(promise, most)
    return min(draw.size(1, most + most // 8), most)


def with_all_digits(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """Half the time: inputs that survive no conversion to integers or to a shorter float."""
    if not draw.sometimes():
        return problem
    return problem.with_inputs(**{name: M * draw.pick([1.01, 0.99, 1.003]) for name, M in problem.inputs.items()})


def with_tiny_noise(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """Down to 2^-54 of the prior variance, for all observations or for some."""
    R = problem.inputs["R"]
    # Beyond 2^-36 the usual formulas may break down, and such a case then decides nothing.
    exponent = _draw_exponent(draw, promise, 27 if draw.sometimes(3) else 16)
    factors = 2.0 ** (-exponent * draw.pick([1, 1, 1, 0], len(R)))
    return problem.with_inputs(R=R * np.outer(factors, factors))


def with_huge_noise(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    factor = 2.0 ** _draw_exponent(draw, promise, 30)
    # Observations as wide as their noise still move the mean by 1 / factor.
    data = {"y": factor * problem.inputs["y"]} if "y" in problem.inputs else {}
    return problem.with_inputs(R=factor**2 * problem.inputs["R"], **data)


def in_joint_units(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    state, data = draw.choice([(1, 1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)])
    factor = 2.0 ** _draw_exponent(draw, promise, 40)
    return _in_units(problem, np.full(problem.d, factor**state), np.full(len(problem.inputs["H"]), factor**data))


def in_mixed_units(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    factor = 2.0 ** _draw_exponent(draw, promise, 40)
    state, data = (factor ** draw.pick([0, 1, -1], size) for size in problem.inputs["H"].shape[::-1])
    return _in_units(problem, state, data)


def _in_units(problem: Problem, state: Array, data: Array) -> Problem:
    """Powers of two change no digit, so the right answer is the old one in the new units."""
    factors = {"E": state[:, None], "m": state, "y": data, "R": np.outer(data, data)}
    factors |= dict.fromkeys("PQ", np.outer(state, state))
    factors |= {"A": np.outer(state, 1 / state), "H": np.outer(data, 1 / state)}
    return replace(problem, inputs={name: M * factors[name] for name, M in problem.inputs.items()}, units=state)


def far_from_origin(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    inputs = problem.inputs
    origin = 2.0 ** _draw_exponent(draw, promise, 30) * draw.pick([1, -1, 0.7, 0], problem.d)
    prior = {"E": inputs["E"] + origin[:, None]} if promise.has_members else {"m": inputs["m"] + origin}
    return problem.with_inputs(y=inputs["y"] + inputs["H"] @ origin, **prior)


def with_any_innovation(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """None at all, a few deviations, or from 2^-40 to 2^40 of them; or data that look like a missing value."""
    inputs, d_y = problem.inputs, len(problem.inputs["H"])
    form = draw.choice(["ordinary", "ordinary", "huge", "huge", "tiny", "special"])
    if form == "special":
        return problem.with_inputs(y=draw.pick([0, 0, -1, -999, -9999, 9999], d_y))
    exponent = draw.size(0, 7) if form == "ordinary" else _draw_exponent(draw, promise, 40)
    mean = inputs["E"].mean(axis=1) if promise.has_members else inputs["m"]
    innovation = 2.0 ** (-exponent if form == "tiny" else exponent) * draw.integers(d_y)
    return problem.with_inputs(y=inputs["H"] @ mean + innovation)


def with_a_loud_block(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """One block's data are far off, which magnifies any leak into the others."""
    y = problem.inputs["y"].copy()
    y[draw.choice(problem.slices)[0]] += 2.0 ** _draw_exponent(draw, promise, 30)
    return problem.with_inputs(y=y)


def after_another_call(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    return problem.after_a_twin(*draw.choice([(), *((name,) for name in problem.inputs)]))
