"""Changes that make a plain problem hard. They serve single steps and whole runs alike."""

from dataclasses import replace

import numpy as np

from riccati_strategies import Draw
from riccati_verify.arithmetic import Array
from riccati_verify.conformance.problem import Problem, in_units
from riccati_verify.conformance.promise import Promise


def reach(promise: Promise, exponent: int) -> int:
    """The exponent, cut down for the precision and range of float32."""
    return exponent * 2 // 5 if promise.float32 else exponent


def draw_exponent(draw: Draw, promise: Promise, most: int) -> int:
    """Up to `most`, which is itself drawn often."""
    most = reach(promise, most)
    return min(draw.size(1, most + most // 8), most)


def with_all_digits(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """Half the time: inputs that survive no conversion to integers or to a shorter float."""
    if not draw.sometimes():
        return problem
    factors = {name: draw.pick([1.01, 0.99, 1.003]) for name in problem.inputs if name != "W"}
    return problem.with_inputs(**{name: problem.inputs[name] * factor for name, factor in factors.items()})


def with_tiny_noise(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """Down to 2^-60 of the prior variance, for all observations or for some."""
    exponent, precise = draw_exponent(draw, promise, 30), draw.pick([1, 1, 1, 0], problem.d_y)
    if exponent > reach(promise, 16) and not draw.sometimes(5):
        # Several such observations can make H P H' + R singular in floats, and that case decides nothing.
        precise = np.eye(problem.d_y)[0]
    factors, H = 2.0 ** (-exponent * precise), problem.inputs["H"].copy()
    if "y" in problem.inputs and draw.sometimes():  # a variable that is seen by itself gets a tiny variance too
        H[..., 0, 1:] = 0
    return problem.with_inputs(H=H, R=problem.inputs["R"] * np.outer(factors, factors))


def with_huge_noise(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    factor = 2.0 ** draw_exponent(draw, promise, 30)
    # Observations as wide as their noise still move the mean by 1 / factor.
    data = {"y": factor * problem.inputs["y"]} if "y" in problem.inputs else {}
    return problem.with_inputs(R=factor**2 * problem.inputs["R"], **data)


def in_joint_units(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    state, data = draw.choice([(1, 1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)])
    factor = 2.0 ** draw_exponent(draw, promise, 40)
    return _rescaled(problem, np.full(problem.d, factor**state), np.full(problem.d_y, factor**data))


def in_mixed_units(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    factor = 2.0 ** draw_exponent(draw, promise, 40)
    state, data = (factor ** draw.pick([0, 1, -1], size) for size in (problem.d, problem.d_y))
    if draw.sometimes():  # the observations alone, so that no method is excused by a graded P
        state, data[:2] = np.ones(problem.d), (factor ** np.array(draw.choice([(1, -1), (-1, 1)])))[: problem.d_y]
    return _rescaled(problem, state, data)


def _rescaled(problem: Problem, state: Array, data: Array) -> Problem:
    """Powers of two change no digit, so the right answer is the old one in the new units."""
    return replace(problem, inputs=in_units(problem.inputs, state, data), units=state)


def far_from_origin(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    inputs = problem.inputs
    origin = 2.0 ** draw_exponent(draw, promise, 30) * draw.pick([1, -1, 0.7, 0], problem.d)
    prior = {"E": inputs["E"] + origin[:, None]} if "E" in inputs else {"m": inputs["m"] + origin}
    return problem.with_inputs(y=inputs["y"] + inputs["H"] @ origin, **prior)


def with_any_innovation(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """None at all, a few deviations, or from 2^-40 to 2^40 of them; or data that look like a missing value."""
    inputs, shape = problem.inputs, problem.inputs["y"].shape
    form = draw.choice(["ordinary", "ordinary", "huge", "huge", "tiny", "special"])
    if form == "special":
        return problem.with_inputs(y=draw.pick([0, 0, -1, -999, -9999, 9999], *shape))
    exponent = draw.size(0, 7) if form == "ordinary" else draw_exponent(draw, promise, 40)
    mean = inputs["E"].mean(axis=1) if "E" in inputs else inputs["m"]
    innovation = 2.0 ** (-exponent if form == "tiny" else exponent) * draw.integers(*shape)
    return problem.with_inputs(y=inputs["H"] @ mean + innovation)


def after_another_call(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    return problem.after_a_twin(*draw.choice([(), *((name,) for name in problem.inputs)]))
