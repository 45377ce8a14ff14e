"""The command line: arguments and exit codes. Each command imports what it needs only when it runs."""

from typing import Any

import click

from riccati_verify.cli.audit import audit, claims, replay
from riccati_verify.cli.check import check
from riccati_verify.cli.conform import conform
from riccati_verify.cli.options import BadInput
from riccati_verify.cli.stress import stress
from riccati_verify.errors import InputError, Unfinished


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error
        except (KeyboardInterrupt, Unfinished) as cause:
            click.echo(f"The run is incomplete. {cause}", err=True)
            ctx.exit(3)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="riccati-verify")
def main() -> None:
    """Check the theory of square-root ensemble Kalman filters, and your own conjectures, filters and models.

    Exit codes: 0 everything holds, 1 something is violated, 2 bad usage or input, 3 undecided or unfinished.
    """


for command in (audit, stress, check, claims, replay, conform):
    main.add_command(command)
