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
    "covariances",
    "draw_admissible",
    "draw_admissible_factor",
    "draw_block_matrix",
    "draw_block_model",
    "draw_class",
    "draw_covariance",
    "draw_ensemble",
    "draw_factor",
    "draw_member",
    "draw_nearby",
    "draw_noise",
    "draw_observations",
    "draw_states",
    "draw_system",
    "draw_time",
    "ensemble_runs",
    "ensembles",
    "family",
    "from_builder",
    "localized_runs",
    "stating",
    "systems",
    "trajectories",
    "trajectory_pairs",
    "weak_couplings",
]
