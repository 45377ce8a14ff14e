"""What the kinds of a whole run have in common: time-varying models with gaps, and the first step that goes wrong."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from riccati_strategies import Draw
from riccati_strategies.dyadic import draw_shears
from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Check, Expected, Hardness, Kind, Quantities
from riccati_verify.conformance.parts import changes, checks, drawing
from riccati_verify.conformance.parts.drawing import Noise, Prior, draw_size
from riccati_verify.conformance.parts.scales import expected_moments
from riccati_verify.conformance.problem import Inputs, Problem, in_units
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.rounding import Comparison, Grade

_LARGEST = ((2, 2), (9, 9), (2, 35), (35, 2), (2, 67), (67, 2), (2, 131), (131, 1))  # variables and observations
_LONG = (12, 40, 70, 140, 270)
# A growing spiral, a trend, and slow decay. Each is observable through its first variable.
_LASTING = ([[1, -1 / 2], [1 / 2, 1]], [[1, 1], [0, 1]], [[63 / 64, 1 / 4], [0, 15 / 16]])
_FAST_SPIRAL, _SPIRAL_STEPS = [[1, -9 / 8], [7 / 8, 1]], 40
_STAGES = ("forecast", "gains", "filtered", "smoothed", "log")  # each is computed from those before it


def _trajectory(problem: Problem, start: Array) -> Array:
    """The states from this start, with no noise."""
    states = [start]
    for A in problem.inputs["A"]:
        states.append(A @ states[-1])
    return np.array(states)[..., None]


def _with_precise_data(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """The data follow a likely trajectory: precise ones that contradict one another would decide nothing."""
    inputs = changes.with_tiny_noise(draw, promise, problem).inputs
    states = _trajectory(problem, inputs["E"][:, 0] if "E" in inputs else inputs["m"] + inputs["P"][0] / 4)
    deviations = 2.0 ** np.floor(np.log2(inputs["R"].diagonal(axis1=1, axis2=2)) / 2)
    return problem.with_inputs(R=inputs["R"], y=(inputs["H"] @ states)[..., 0] + deviations * inputs["y"])


def _far_from_origin(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    name = "E" if "E" in problem.inputs else "m"
    moved = changes.far_from_origin(draw, promise, problem).inputs[name]
    origin = (moved - problem.inputs[name]).reshape(problem.d, -1)[:, 0]
    shifts = (problem.inputs["H"] @ _trajectory(problem, origin))[..., 0]
    return problem.with_inputs(**{name: moved, "y": problem.inputs["y"] + shifts})


def _near_diffuse(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """Prior variances up to 2^40, of all variables or of some; or up to 2^34 along one direction that mixes them."""
    inputs, has_members = problem.inputs, "E" in problem.inputs
    if problem.d == 1 or draw.sometimes(3):
        s = 2.0 ** (changes.draw_exponent(draw, promise, 20) * draw.pick([1, 1, 1, 0], problem.d, 1))
        return problem.with_inputs(E=inputs["E"] * s) if has_members else problem.with_inputs(P=inputs["P"] * s * s.T)
    v = 2.0 ** changes.reach(promise, draw.size(6, 17)) * draw.pick([1, -1, 3 / 2, 5 / 4], problem.d, 1)
    prior = {"E": inputs["E"] + v * inputs["E"][0]} if has_members else {"P": inputs["P"] + v @ v.T}
    return problem.with_inputs(**prior)


def _most_steps(promise: Promise) -> int:
    """Large fixed sizes get shorter runs, since the oracle's work for a step grows with their cube."""
    return max(3, _LONG[-1] * 64 // max(8, promise.dimension or 0, promise.observations or 0) ** 2)


def _is_too_large(promise: Promise) -> str:
    return "the subject's fixed sizes are too large for a long run" * (_most_steps(promise) < _LONG[0])


def _takes_no_gaps(promise: Promise) -> str:
    return "the subject takes no gaps" * (promise.missing == "none")


def _keeps_rows(promise: Promise) -> str:
    """Filters differ on whether a step with no data is inflated, so the cases have none."""
    return "a step with no data may or may not be inflated" * bool(promise.inflation)


def _takes_only_rows(promise: Promise) -> str:
    return "the subject takes only whole missing rows" * (promise.missing == "rows")


def _is_time_invariant(promise: Promise) -> str:
    return "the subject takes only time-invariant models" * promise.time_invariant


def run_checks(*own: Check) -> tuple[Check, ...]:
    steps = Hardness("steps", lambda problem: len(problem.inputs["y"]))
    plain = {"varying": False, "gaps": "none", "noise": "diagonal"}
    return (
        Check("run", "A time-invariant model with no gaps, on ordinary input.", plain, changes.with_all_digits,
              ordinary=True, cost=2),
        Check("time-varying", "Matrices that change from step to step.", plain | {"varying": True},
              unless=(_is_time_invariant,), ordinary=True, cost=2),
        Check("missing-rows", "Times with no observation.", {"gaps": "rows"}, unless=(_takes_no_gaps, _keeps_rows),
              ordinary=True, cost=2),
        Check("missing-entries", "Times with only some of the observations.", {"gaps": "entries"},
              unless=(_takes_no_gaps, _takes_only_rows, checks.fixed_at_one("observations")), ordinary=True, cost=2),
        *(replace(check, cost=3) for check in (
            checks.SINGULAR_P, checks.ZERO_SPREAD, *own, checks.CORRELATED_R, checks.HUGE_R, checks.INNOVATIONS,
            replace(checks.ORIGIN, change=_far_from_origin), checks.KEPT_STATE,
        )),
        replace(checks.TINY_R, change=_with_precise_data, cost=2),
        replace(checks.JOINT_UNITS, cost=2),
        replace(checks.MIXED_UNITS, cost=2),
        Check("near-diffuse", "Prior variances up to 2^40.",
              {"steps": (3, 2, 4, 6), "sizes": ((1, 2, 2, 2, 3), (1, 1, 1, 2))},
              _near_diffuse, hardness=checks.NOISE_TO_PRIOR._replace(label="R/P at the start")),
        Check("long-gaps", "Up to 39 steps in a row with no observation.",
              {"family": "lasting", "steps": (7, 16, 48), "gaps": "long"},
              unless=(_takes_no_gaps, _keeps_rows, _is_too_large), cost=10),
        Check("long-runs", f"Up to {_LONG[-1]} steps, with changes and gaps that come late.",
              {"family": "lasting", "steps": _LONG}, unless=(_is_too_large,), cost=8,
              strata=len(_LONG), hardness=steps),
        Check("largest", "Variables and observations past 32, 64 and 128.", {"family": "largest"},
              unless=(checks.fixed("dimension", "observations"),), cost=8, strata=len(_LARGEST), hardness=checks.SIZE),
    )  # fmt: skip


class RunKind(Kind):
    """Each output is judged at every time."""

    @abstractmethod
    def draw_prior(self, draw: Draw, prior: Prior, d: int) -> Inputs: ...

    def draw(self, draw: Draw, family: str = "plain", **options: Any) -> Problem:
        if family == "largest":
            d, d_y = draw.choice(_LARGEST)
            problem = self._draw_plain(draw, steps=[2], sizes=([d], [d_y]))
        else:
            problem = self._draw_lasting(draw, **options) if family == "lasting" else self._draw_plain(draw, **options)
        inputs = {name: problem.inputs[name] for name in self.inputs} | drawing.draw_inflation(draw, self.promise)
        return replace(problem, inputs=inputs)

    def _draw_plain(
        self,
        draw: Draw,
        prior: Prior = "definite",
        noise: Noise | None = None,
        singular: str = "",  # those of A and Q that are
        varying: bool | None = None,
        gaps: Literal["none", "rows", "entries"] | None = None,
        steps: Sequence[int] = (2, 1, 3, 3, 4, 5, 6),
        sizes: tuple[Sequence[int], Sequence[int]] = ((1, 2, 2, 3, 3, 4), (1, 2, 2, 3)),
    ) -> Problem:
        promise = self.promise
        d = draw_size(draw, promise.dimension, drawing.dimensions(promise, prior, sizes[0]))
        T = min(draw.choice([T for T in sorted(steps) if self._has_a_model(T)]), _most_steps(promise))
        several = noise == "correlated" or gaps == "entries"
        d_y = draw_size(draw, promise.observations, [k for k in sizes[1] if k > several])
        changing = "" if varying is False or promise.time_invariant else draw.choice(
            ["AQHR", "AQHR", "AQHR", *"AQHR", *[""] * (0 if varying else 4)]
        )  # fmt: skip
        builders: dict[str, tuple[int, Callable[[], Array]]] = {
            "A": (T - 1, lambda: _draw_dynamics(draw, d, "A" in singular)),
            "Q": (T - 1, lambda: _draw_process_noise(draw, d, "Q" in singular)),
            "H": (T, lambda: drawing.draw_h(draw, d_y, d)),
            "R": (T, lambda: drawing.draw_r(draw, promise, d_y, noise) * draw.pick([1, 2, 1 / 2])),
        }
        model = {
            name: np.array([build() for _ in range(count)])
            if name in changing and count
            else np.repeat([build()], count, 0)
            for name, (count, build) in builders.items()
            if name in self.inputs
        }
        y = np.where(self._draw_gaps(draw, T, d_y, gaps), np.nan, draw.integers(T, d_y, bound=4))
        return Problem(self.draw_prior(draw, prior, d) | model | {"y": y}, np.ones(d))

    def _has_a_model(self, T: int) -> bool:
        """A time-invariant subject takes its model from A[0], which a run of one step does not have."""
        return int(self.promise.time_invariant) < T

    def _draw_gaps(self, draw: Draw, T: int, d_y: int, form: str | None) -> Array:
        promise = self.promise
        form = form or draw.choice(["none", promise.missing])
        gaps = draw.pick([0, 0, 1], T, d_y if form == "entries" else 1) * np.full(d_y, form != "none")
        return np.asarray((gaps > 0) & ~(gaps.all(axis=1, keepdims=True) & bool(promise.inflation)))

    def _draw_lasting(self, draw: Draw, steps: Sequence[int], gaps: str | None = None) -> Problem:
        """An observable model that a filter can follow for ever. It may settle, and then meet a change or a gap."""
        promise, T = self.promise, min(draw.choice(steps), _most_steps(self.promise))
        # The asymmetry of a covariance doubles with each step of the fast spiral, unless the filter removes it.
        spirals = T == _SPIRAL_STEPS
        sizes = ((2,), (1,)) if spirals else ((1, 2, 2, 2), (1, 1, 2))
        problem = self._draw_plain(draw, varying=False, gaps="none", steps=[T], sizes=sizes)
        inputs, d = problem.inputs, problem.d
        # A filter with too few members cannot hold a growing system.
        growth = 17 / 16 if (promise.members or np.inf) > d else 1
        planar = _FAST_SPIRAL if spirals else draw.choice(_LASTING)
        inputs["A"][:] = planar if d == 2 and growth > 1 else growth * np.roll(np.eye(d), 1, axis=0)
        inputs["H"][:, 0] = np.eye(d)[0]
        if "Q" in inputs:
            inputs["Q"] *= draw.pick([1, 2.0**-8, *[0] * (not promise.definite_p)])
        late = T - 1 - draw.size(0, T // 8)
        if gaps == "long":
            start = draw.choice([2, 0, T // 6 + 1])
            inputs["y"][start : start + 5 * T // 6 - 1] = np.nan
        elif not promise.time_invariant and draw.sometimes():
            inputs[draw.choice([name for name in "RHQ" if name in inputs])][late - 1 :] *= 2
        else:
            inputs["y"][late - 3 :][self._draw_gaps(draw, T - late + 3, problem.d_y, promise.missing)] = np.nan
        return problem

    def expected(self, problem: Problem, quantities: tuple[str, ...] = ()) -> list[Expected]:
        return self.expected_stages(problem, self.right(problem), ["filtered"])

    def expected_stages(self, problem: Problem, right: Quantities, stages: Sequence[str]) -> list[Expected]:
        """At each time, the forecast is the prior that errors are measured against."""
        names = {stage: (f"{stage}_means", f"{stage}_covariances") for stage in ("forecast", *stages)}
        laws = {stage: (right[mean], right[covariance]) for stage, (mean, covariance) in names.items()}
        pairs = (expected_moments(names[stage], laws["forecast"], laws[stage], problem.units) for stage in stages)
        return [part for pair in pairs for part in pair]

    def restored(self, problem: Problem, answers: Quantities, state: Array, data: Array) -> Quantities:
        restored = {}
        for name, values in answers.items():
            if name == "log_likelihood":
                restored[name] = values + np.log(data) @ (~np.isnan(problem.inputs["y"])).sum(axis=0)
            else:
                each = name.rpartition("_")[2].removesuffix("s")
                restored[name] = in_units({each: values}, 1 / state, 1 / data)[each].swapaxes(0, 1)
        return restored

    def gravest(self, comparisons: list[Comparison]) -> Comparison:
        """The output in which a wrong answer starts, since the others only inherit it."""

        def onset(seen: Comparison) -> tuple[float, int]:
            stage = _STAGES.index(seen.expected.quantity.partition("_")[0])
            return _first_step(seen) if stage <= _STAGES.index("filtered") else np.inf, stage

        wrong = [seen for seen in comparisons if seen.grade == Grade.WRONG]
        return min(wrong, key=onset) if wrong else super().gravest(comparisons)

    def narrowed(self, seen: Comparison) -> Comparison:
        whole = seen.expected
        if whole.value.ndim == 0:
            return replace(seen, expected=whole._replace(label="log-likelihood"))
        t = _first_step(seen)
        label = f"{whole.quantity.replace('_', ' ').removesuffix('s')} at step {t}"
        part = _at(whole, t)._replace(subscript=f"[{t}]", label=label)
        return replace(seen, got=seen.got[t], expected=part, errors=part.errors(seen.got[t]))

    def shorter(self, problem: Problem, seen: Comparison | None) -> Iterator[Problem]:
        T = len(problem.inputs["y"])
        for steps in sorted({1, 2, 3, _first_step(seen) + 1 if seen and seen.got.ndim else T // 2}):
            if self._has_a_model(steps) and steps < T:
                lengths = {"T": steps, "S": steps - 1}
                cut = {name: problem.inputs[name][: lengths.get(axes[0])] for name, axes in self.inputs.items()}
                yield replace(problem.with_inputs(**cut), earlier=None)


def misreadings_of_time(inputs: Inputs) -> Iterator[tuple[str, Inputs]]:
    """Mistakes that amount to a right run on other inputs."""
    A, H, y = inputs["A"], inputs["H"], inputs["y"]
    for name in "AQHR":
        if len(M := inputs.get(name, A[:0])) > 1:
            times = np.arange(len(M))
            yield f"only the first {name} is used", {name: M[0 * times]}
            yield f"only the last {name} is used", {name: M[0 * times - 1]}
            for shift, which in ((-1, "before"), (1, "after")):
                cause = f"{name} is off by one: a step gets that of the step {which}"
                yield from ((cause, {name: M[order]}) for order in shifted(len(M), shift))
    for names in ("AQ", "QR", "HR", "AQHR"):
        if all(len(inputs.get(name, ())) for name in names):
            first = {name: inputs[name][[0] * len(inputs[name])] for name in names}
            yield f"only the first of each of {', '.join(names)} is used", first
    yield "A is transposed", {"A": A.mT}
    if (gaps := np.isnan(y)).any():
        yield "a missing observation is read as 0", {"y": np.nan_to_num(y)}
        yield "a row with one missing entry is dropped whole", {"y": np.where(gaps.any(1, keepdims=True), np.nan, y)}
        yield (
            "the mask of a missing observation is not applied to R",
            {"H": H * ~gaps[..., None], "y": np.nan_to_num(y)},
        )


def shifted(count: int, shift: int) -> list[Array]:
    """The steps moved by one, with the step that falls off the end replaced by its neighbour or by the other end."""
    steps = np.arange(count) + shift
    return [steps.clip(0, count - 1), steps % count] if count else []


def _at(expected: Expected, t: int) -> Expected:
    return expected._replace(value=expected.value[t], scale=expected.scale[t], prior_scale=expected.prior_scale[t])


def _first_step(seen: Comparison) -> int:
    """The first at which an error is over its limit; if there is none, that of the largest error."""
    errors = [_at(seen.expected, t).errors(seen.got[t])[seen.exceeded] for t in range(len(seen.got))]
    return next((t for t, error in enumerate(errors) if error > seen.limits[seen.exceeded]), int(np.argmax(errors)))


def _draw_dynamics(draw: Draw, d: int, singular: bool) -> Array:
    scales = draw.pick([1 / 2, 1, 3 / 2, -1, 3 / 4], d)
    if singular:
        scales[(np.arange(draw.size(1, d)) + draw.size(0, d - 1)) % d] = 0
    return np.asarray(draw_shears(draw, d)[0] * scales)


def _draw_process_noise(draw: Draw, d: int, singular: bool) -> Array:
    Z = drawing.draw_root(draw, d, draw.size(0, d - 1) if singular else d)
    return np.asarray(Z @ Z.T * draw.pick([1, 1 / 4, 1 / 16]))
