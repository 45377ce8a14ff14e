"""The filters of `theory` as plain functions of float64 arrays. docs/filters.md describes them."""

from riccati_verify.filters.analysis import etkf, kalman_update, localized_etkf
from riccati_verify.filters.runs import kalman_filter, kalman_smoother
from riccati_verify.filters.steady import steady_covariance

__all__ = ["etkf", "kalman_filter", "kalman_smoother", "kalman_update", "localized_etkf", "steady_covariance"]
