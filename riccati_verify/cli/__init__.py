"""The command line: arguments and exit codes. Each command imports what it needs only when it runs."""

import click

from riccati_verify.cli.audit import audit, claims
from riccati_verify.cli.check import check
from riccati_verify.cli.conform import conform
from riccati_verify.cli.exit_codes import Commands
from riccati_verify.cli.replay import replay
from riccati_verify.cli.sharpest import sharpest
from riccati_verify.cli.stress import stress


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="riccati-verify")
def main() -> None:
    """Check the theory of square-root ensemble Kalman filters, and your own conjectures, filters and models.

    Exit codes: 0 everything holds, 1 something is violated, 2 bad usage or input, 3 undecided or unfinished.
    """


for command in (audit, stress, sharpest, check, claims, replay, conform):
    main.add_command(command)
