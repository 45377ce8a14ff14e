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
from riccati_verify.diagnosis.model import Model, Reader, Source
from riccati_verify.diagnosis.records import Diagnosis, ModelSummary, Settings
from riccati_verify.diagnosis.sizing import MOST_MEMBERS
from riccati_verify.errors import InputError
from riccati_verify.report.files import prepare_folder, write_atomically, write_json
from riccati_verify.report.pages import render


def check(
    model: Source,
    *,
    discrete: bool = False,
    dt: float | None = None,
    use: Mapping[str, Any] | None = None,
    tolerance: float = 0.1,
    delta: float = 0.05,
    members: int | None = None,
    alpha: float = 2,
    uncertainty: float | None = None,
    seed: int = 0,
    full: bool = False,
    out: str | PathLike[str] | None = None,
) -> Diagnosis:
    """Does the theory cover this model, and how many members does it need?

    `model` is a file, a folder of files, or a mapping from names to arrays. The options are those of
    `riccati-verify check`. Files are written only if `out` is given. Bad input raises InputError.
    """
    if discrete == (dt is not None):
        raise InputError(
            "say whether A is one step (--discrete) or the generator of x' = A x (--dt STEP), and only one of them: "
            "files do not say, and the wrong guess gives nonsense"
        )
    _require("dt", dt, Real, 1e-100, 1e100)
    _require("tolerance", tolerance, Real, 1e-4, 100)
    _require("delta", delta, Real, 1e-3, 0.5)
    _require("members", members, Integral, 2, MOST_MEMBERS)
    _require("alpha", alpha, Real, 1.001, 50)
    _require("uncertainty", uncertainty, Real, 1e-16, 0.01)
    _require("seed", seed, Integral, 0, 2**32 - 1)
    settings = Settings(float(tolerance), float(delta), members and int(members), float(alpha), int(seed), bool(full))

    start = monotonic()
    # Overflow is not an error here: each step checks that its own results are finite.
    with using(Float64()), np.errstate(all="ignore"):
        reader = Reader(model, use or {})
        found = reader.model(dt and float(dt), uncertainty and float(uncertainty))
        if out is not None:
            prepare_folder(Path(out))
        source = "arrays" if isinstance(model, Mapping) else str(model)
        examination = Examination(found, _summary(source, found, reader), settings)
        record = examination.complete()
    record.seconds = monotonic() - start
    if out is not None:
        _write(record, examination.steady, Path(out))
    return record


def _require(name: str, value: Any, kind: type, least: float, most: float) -> None:
    if value is not None and not (isinstance(value, kind) and least <= value <= most):  # type: ignore[operator]
        number = "a whole number" if kind is Integral else "a number"
        raise InputError(f"{name} must be {number} from {least:.10g} to {most:.10g}, not {value!r}")


def _summary(source: str, model: Model, reader: Reader) -> ModelSummary:
    origins = {role: _printable(origin) for role, origin in reader.origins.items()}
    unused, names = ([_printable(name) for name in given] for given in (reader.unused, reader.state_names))
    return ModelSummary(
        _printable(source), len(model.A), len(model.H), model.dt, model.uncertainty, origins, unused, names
    )


def _printable(name: str) -> str:
    """Names from a file must not reach a terminal as control codes."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in name)


def _write(record: Diagnosis, steady: dict[str, Array], out: Path) -> None:
    write_json(out / "report.json", record)
    write_atomically(
        out / "report.html", render("check.html.jinja", record=record, say=wording, charts=charts).encode()
    )
    if steady:
        content = io.BytesIO()
        np.savez(content, forecast_covariance=steady["forecast_covariance"], gain=steady["gain"])
        write_atomically(out / "steady.npz", content.getvalue())
    else:
        (out / "steady.npz").unlink(missing_ok=True)  # another model's must not stand beside this report
