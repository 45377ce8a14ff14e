"""Checks of square-root ensemble Kalman filter theory, and of users' conjectures, filters and models."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `riccati-verify --help` need not import NumPy.
_HOMES = {
    "evidence": (
        "claim", "Restatement", "Correction", "require",
        "Equal", "AtMost", "Loewner", "Rarely", "OnAverage", "Slope", "SampledSlope",
        "EXACT", "RATIONAL", "HIGH_PRECISION", "ROUNDED",
    ),
    "filters": ("etkf", "localized_etkf", "kalman_update", "kalman_filter", "kalman_smoother", "steady_covariance"),
    "conformance.testing": ("parametrize_with_checks",),
    "diagnosis.api": ("check",),
    "errors": ("InputError",),
}  # fmt: skip

__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
