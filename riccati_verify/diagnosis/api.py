"""`riccati_verify.check`."""

import io
from collections.abc import Mapping
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from riccati_verify.arithmetic import Array, Float64, using
from riccati_verify.diagnosis import charts, wording
from riccati_verify.diagnosis.examination import Examination
from riccati_verify.diagnosis.model import Model
from riccati_verify.diagnosis.reading.reader import Reader
from riccati_verify.diagnosis.records import Diagnosis, ModelSummary, Settings
from riccati_verify.diagnosis.sizing import MOST_MEMBERS
from riccati_verify.errors import InputError
from riccati_verify.report.files import ReportFolder
from riccati_verify.report.pages import render
from riccati_verify.report.quoting import printable


def check(
    model: Any,
    *,
    discrete: bool = False,
    dt: float | None = None,
    use: Mapping[str, Any] | None = None,
    tolerance: float = 0.1,
    delta: float = 0.05,
    members: int | None = None,
    alpha: float = 2,
    uncertainty: float | None = None,
    exact: bool = False,
    seed: int = 0,
    full: bool = False,
    out: str | PathLike[str] | None = None,
) -> Diagnosis:
    """Does the theory cover this model, and how many members does it need?

    `model` is a file, a folder of files, a mapping from names to arrays, or a state-space system of python-control
    or scipy.signal. The options are those of `riccati-verify check`. Files are written only if `out` is given.
    Bad input raises InputError.

    >>> found = check({"A": [[2, 1], [0, 0.5]], "H": [[1, 0]], "R": 0.1}, discrete=True)
    >>> found.assumptions["detectable"], found.r_u, found.forgetting_rate
    ('holds', 1, 0.5)
    """
    _require("dt", dt, Real, 1e-100, 1e100)
    _require("tolerance", tolerance, Real, 1e-4, 100)
    _require("delta", delta, Real, 1e-3, 0.5)
    _require("members", members, Integral, 2, MOST_MEMBERS)
    _require("alpha", alpha, Real, 1.001, 50)
    _require("uncertainty", uncertainty, Real, 1e-16, 0.01)
    _require("seed", seed, Integral, 0, 2**32 - 1)
    members, dt, uncertainty = members and int(members), dt and float(dt), uncertainty and float(uncertainty)
    settings = Settings(float(tolerance), float(delta), members, float(alpha), int(seed), bool(full), bool(exact))

    start = monotonic()
    # Overflow is not an error here: each step checks that its own results are finite.
    with using(Float64()), np.errstate(all="ignore"):
        reader = Reader(model, use or {})
        reader.check_time(bool(discrete), dt)
        found = reader.model(dt, uncertainty, settings.exact)
        source = str(model) if isinstance(model, str | PathLike) else "arrays"
        examination = Examination(found, _summary(source, found, reader), settings)
        folder = None if out is None else ReportFolder(Path(out), examination.files, reader.sources.files)
        record = examination.complete()
    record.notes += map(_printable, reader.remarks(dt))
    record.seconds = monotonic() - start
    if folder:
        _write(record, examination.steady, folder)
    return record


def _require(name: str, value: Any, kind: type, least: float, most: float) -> None:
    if value is not None and not (isinstance(value, kind) and least <= value <= most):  # type: ignore[operator]
        number = "a whole number" if kind is Integral else "a number"
        raise InputError(f"{name} must be {number} from {least:.10g} to {most:.10g}, not {value!r}")


def _summary(source: str, model: Model, reader: Reader) -> ModelSummary:
    origins = {role: _printable(origin) for role, origin in reader.origins.items()}
    unused, names = ([_printable(name) for name in given] for given in (reader.sources.unused, reader.state_names))
    return ModelSummary(
        _printable(source), len(model.A), len(model.H), model.dt, model.uncertainty, origins, unused, names
    )


def _printable(name: str) -> str:
    """With control codes and line breaks spelled out."""
    return printable(name).replace("\n", "\\n")


def _write(record: Diagnosis, steady: dict[str, Array], folder: ReportFolder) -> None:
    files: dict[str, str | bytes] = {
        "report.html": render("check.html.jinja", record=record, say=wording, charts=charts)
    }
    if steady:
        content = io.BytesIO()
        np.savez(content, forecast_covariance=steady["forecast_covariance"], gain=steady["gain"])
        files["steady.npz"] = content.getvalue()
    folder.write(record, files)
