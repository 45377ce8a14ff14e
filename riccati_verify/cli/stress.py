"""`stress`."""

import sys
from pathlib import Path
from typing import Any

import click

from riccati_verify.cli import options

DEFAULT_SECONDS = 60


@click.command()
@options.patterns
@click.option(
    "--duration",
    type=click.FloatRange(0, 1e7, min_open=True),
    metavar="SECONDS",
    help=f"How long to search: {DEFAULT_SECONDS} by default, or with --resume what was left.",
)
@click.option("--dimension", type=click.IntRange(1, 200), metavar="D", help="Fix the state dimension (or J).")
@click.option("--horizon", type=click.IntRange(0, 10_000), metavar="T", help="Fix the number of time steps.")
@click.option("--resume", is_flag=True, help="Continue the latest campaign in the --out folder.")
@options.workers
@click.option("--host", "hosts", multiple=True, metavar="[COUNT*]HOST", help="Add a machine through ssh.")
@click.option("--remote-python", default="python3", help="The Python that has riccati-verify on the hosts.")
@click.option(
    "--ssh-config", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="In place of ~/.ssh/config."
)
@click.option("--seed", type=options.SEED, metavar="S", help="Seed of the campaign; fresh by default.")
@options.claims_file
@options.out
@options.junit_xml
@options.case_timeout
@options.verbose
def stress(
    duration: float | None,
    dimension: int | None,
    horizon: int | None,
    resume: bool,
    hosts: tuple[str, ...],
    remote_python: str,
    ssh_config: Path | None,
    seed: int | None,
    **shared: Any,
) -> None:
    """Search for violations for a given time, in parallel."""
    from riccati_verify.audit.hosts import gateways
    from riccati_verify.audit.launch import Run

    terminal = sys.stdout  # pytest's own output is diverted while it runs
    exit_code = Run(**shared).stress(
        [gateway for host in hosts for gateway in gateways(host, remote_python, ssh_config)],
        resume,
        lambda seed: click.echo(f"Seed {seed}", terminal),
        stress=duration or (None if resume else DEFAULT_SECONDS),
        seed=seed,
        dimension=dimension,
        horizon=horizon,
    )
    sys.exit(exit_code)
