"""Hypothesis strategies for Kalman filtering: exact cases whose structure is built in, not filtered."""

from riccati_strategies.blocks import GivenModel, draw_block_matrix, draw_block_model
from riccati_strategies.cases import Case, Family, family, from_builder
from riccati_strategies.covariance import (
    draw_admissible,
    draw_admissible_factor,
    draw_class,
    draw_covariance,
    draw_ensemble,
    draw_member,
    draw_nearby,
    draw_states,
)
from riccati_strategies.draw import Draw
from riccati_strategies.factors import draw_factor
from riccati_strategies.families import (
    class_members,
    draw_observations,
    draw_time,
    ensemble_runs,
    localized_runs,
    trajectories,
    trajectory_pairs,
)
from riccati_strategies.hypotheses import (
    AnyBlockModel,
    AnyMatrix,
    AnyNumber,
    AnySystem,
    AnyTime,
    EachTime,
    Hypothesis,
    InClass,
    stating,
)
from riccati_strategies.matrix_kinds import (
    draw_above,
    draw_correlation,
    draw_hurwitz,
    draw_invertible,
    draw_matrix,
    draw_stable,
    draw_symmetric,
)
from riccati_strategies.ordinary import (
    continuous_models,
    draw_dynamics,
    linear_models,
    matrices,
    noisy_trajectories,
    ordered_pairs,
    time_varying_models,
)
from riccati_strategies.plain import block_models, covariances, ensembles, systems
from riccati_strategies.reach import Reach
from riccati_strategies.system import GivenSystem, draw_noise, draw_system
from riccati_strategies.tape import Tape, TapeDraw
from riccati_strategies.weak import weak_couplings

# The names in the manual. In `riccati_verify.theory` they mean the same objects, in any arithmetic.
System = GivenSystem
BlockModel = GivenModel

__all__ = [
    "AnyBlockModel",
    "AnyMatrix",
    "AnyNumber",
    "AnySystem",
    "AnyTime",
    "BlockModel",
    "Case",
    "Draw",
    "EachTime",
    "Family",
    "GivenModel",
    "GivenSystem",
    "Hypothesis",
    "InClass",
    "Reach",
    "System",
    "Tape",
    "TapeDraw",
    "block_models",
    "class_members",
    "continuous_models",
    "covariances",
    "draw_above",
    "draw_admissible",
    "draw_admissible_factor",
    "draw_block_matrix",
    "draw_block_model",
    "draw_class",
    "draw_correlation",
    "draw_covariance",
    "draw_dynamics",
    "draw_ensemble",
    "draw_factor",
    "draw_hurwitz",
    "draw_invertible",
    "draw_matrix",
    "draw_member",
    "draw_nearby",
    "draw_noise",
    "draw_observations",
    "draw_stable",
    "draw_states",
    "draw_symmetric",
    "draw_system",
    "draw_time",
    "ensemble_runs",
    "ensembles",
    "family",
    "from_builder",
    "linear_models",
    "localized_runs",
    "matrices",
    "noisy_trajectories",
    "ordered_pairs",
    "stating",
    "systems",
    "time_varying_models",
    "trajectories",
    "trajectory_pairs",
    "weak_couplings",
]
