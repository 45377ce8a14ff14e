"""`check`."""

import sys
from pathlib import Path
from typing import Any

import click

from riccati_verify.cli import options
from riccati_verify.errors import InputError


@click.command()
@click.argument("model_file", type=click.Path(path_type=Path))
@click.option("--discrete", is_flag=True, help="A is one step: x ↦ A x.")
@click.option("--dt", type=float, metavar="STEP", help="A is the generator of x' = A x, observed at this step.")
@click.option(
    "--use",
    "uses",
    multiple=True,
    metavar="NAME=VALUE",
    help="Take A, H, R, P0, Q, E or Ts from another variable, a file, numbers, `identity` or `none`. Repeatable.",
)
@click.option("--tolerance", type=float, default=0.1, help="Allowed error, as a share of the largest covariance.")
@click.option("--delta", type=float, default=0.05, help="Allowed probability of exceeding the tolerance.")
@click.option("--members", type=int, metavar="N", help="Also give the error to expect with N members.")
@click.option("--blocks", metavar="SIZES", help="States in each block, as 2,2,3, or one size for all.")
@click.option("--obs-blocks", metavar="SIZES", help="Observations in each block, likewise.")
@click.option("--alpha", type=float, default=2.0, help="Decay exponent of the coupling between blocks.")
@click.option("--uncertainty", type=float, show_default="about 1e-12 d", help="Relative error of each entry.")
@click.option("--exact", is_flag=True, help="Entries at the rounding level of their row are real, not rounded zeros.")
@click.option("--seed", type=int, default=0, metavar="S", help="Seed of the simulations.")
@click.option("--full", is_flag=True, help="Simulate longer, and give every figure for a large model too.")
@options.out
def check(
    model_file: Path, uses: tuple[str, ...], blocks: str | None, obs_blocks: str | None, out: Path, **settings: Any
) -> None:
    """Does the theory cover your model, and how many members does it need?

    MODEL_FILE is an .npz, .mat or .json file with A and H (or C); an .npy, .mtx, .csv or .dat file with A alone; or
    a folder with one such file for each matrix. Say either --discrete or --dt.
    """
    from riccati_verify.diagnosis.api import check as examine
    from riccati_verify.diagnosis.terminal import print_diagnosis

    use = {name: sizes for name, sizes in (("blocks", blocks), ("obs_blocks", obs_blocks)) if sizes}
    for assignment in uses:
        name, _, value = assignment.partition("=")
        if not value or name in use:
            raise InputError(f"--use takes NAME=VALUE, once for each name, and not {assignment!r}")
        use[name] = value
    record = examine(model_file, use=use, out=out, **settings)
    print_diagnosis(record, out)
    sys.exit(record.exit_code)
