"""Running `sharpest` on the claims that a pattern names, and writing its report."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.errors import InputError
from riccati_verify.report.files import ReportFolder, now, versions, write_json
from riccati_verify.report.pages import render
from riccati_verify.report.quoting import seen_from, shell_command
from riccati_verify.report.terminal import console
from riccati_verify.runner.search import derive_seed
from riccati_verify.sharpest import output
from riccati_verify.sharpest.records import SharpestReport
from riccati_verify.sharpest.search import sharpest


def run(patterns: Sequence[str], claims_file: Path | None, duration: float, seed: int, out: Path) -> int:
    """The bounds share the duration equally. Returns the exit code."""
    catalogue = Catalogue(claims_file)
    chosen = dict.fromkeys(claim for declared in catalogue.select(patterns) for claim in catalogue.sources(declared))
    bounds = [claim for claim in chosen if claim.arithmetics.ordered and claim.kind in ("bound", "necessity")]
    if not bounds:
        raise InputError(f'only a bound has a best constant, and {", ".join(c.id for c in chosen)} has no kind="bound"')
    report = SharpestReport(
        command=shell_command("riccati-verify", *sys.argv[1:]),
        started=now(),
        versions=versions(),
        seed=seed,
        claims_file=str(claims_file) if claims_file else None,
        complete=True,
        claims=[],
    )
    folder, screen = ReportFolder(out, ["report.html"], [claims_file] if claims_file else []), console()
    for claim in bounds:
        with threadpool_limits(1):
            result, finished = sharpest(
                claim, duration / len(bounds), np.random.default_rng(derive_seed(seed, claim.id))
            )
        report.claims.append(result)
        report.complete &= finished
        if result.case and result.file:
            write_json(out / result.file, result.case)
        for line in output.lines(result, out, claims_file):
            screen.print(line, soft_wrap=True)
        if not finished and not result.reason:
            break
    nearby = seen_from(out, claims_file) if claims_file else None
    folder.write(
        report, {"report.html": render("sharpest.html.jinja", report=report, words=output, claims_file=nearby)}
    )
    screen.print(f"{output.MEANING}\nReport: {out / 'report.html'}", soft_wrap=True)
    return report.exit_code
