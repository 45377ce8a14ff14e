"""`replay`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from riccati_verify.cli import options
from riccati_verify.cli.conform import command, replay_on_subject
from riccati_verify.errors import CASE_SECONDS, InputError, Unfinished

if TYPE_CHECKING:
    from riccati_verify.evidence import Claim
    from riccati_verify.evidence.records import CaseFile
    from riccati_verify.proofs.certificate import Certificate

_SUBJECT_SECONDS = 10


@click.command()
@click.argument("case_file", type=click.Path(path_type=Path))
@options.claims_file
@click.option("--subject", metavar="FILE.py:NAME|MODULE:NAME", help="The function to run a case of `conform` on.")
@command
@click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help=f"Time limit: by default {CASE_SECONDS} for a claim, and {_SUBJECT_SECONDS} for a subject.",
)
def replay(
    case_file: Path, claims_file: Path | None, subject: str | None, command: str | None, timeout: int | None
) -> None:
    """Rerun a saved case, exactly or in high precision, or check the certificate of a proof."""
    from riccati_verify.proofs.certificate import read_certificate
    from riccati_verify.runner.case_files import read_case_file
    from riccati_verify.runner.time_limit import watching

    of_conform = subject is not None or command is not None
    if not of_conform and (certificate := read_certificate(case_file)):
        with watching(timeout or CASE_SECONDS):
            sys.exit(_replay_proof(_find_claim(certificate.proves, claims_file), certificate))
    saved = read_case_file(case_file)
    if of_conform:
        sys.exit(replay_on_subject(saved, subject, command, timeout or _SUBJECT_SECONDS))
    if saved.claim.startswith("conform.") and not claims_file:
        raise InputError("this case is from `conform`: name what to run it on, with --subject or --command")
    with watching(timeout or CASE_SECONDS):
        sys.exit(_replay_case(_find_claim(saved.claim, claims_file), saved))


def _find_claim(id: str, claims_file: Path | None) -> "Claim":
    from riccati_verify.audit.catalogue import Catalogue
    from riccati_verify.claims.stored import RETIRED
    from riccati_verify.evidence import Claim

    if isinstance(claim := Catalogue(claims_file).all.get(id), Claim):
        return claim
    if id in RETIRED:
        raise InputError(f"{id} is no longer a claim: it compared one of our formulas with a second writing of it")
    raise InputError(f"there is no claim {id!r}. If it is your own, name its file with --claims.")


def _replay_proof(claim: "Claim", certificate: "Certificate") -> int:
    """Print what the certificate proves, and return the exit code."""
    from riccati_verify.proofs.verification import recheck
    from riccati_verify.report.quoting import printable
    from riccati_verify.runner.time_limit import time_limit

    with time_limit(f"the proof of {claim.id}"):
        proof = recheck(claim, certificate)
    if proof.status == "not-proved":
        click.echo(printable(f"{claim.id}: not proved by this certificate: {proof.reason}."))
        return 3
    lines = [f"{claim.id}: {proof.status}. The certificate is valid, and its goals are those of the claim."]
    lines += [
        f"  {title}: {'; '.join(items)}."
        for title, items in [("Hypotheses", proof.hypotheses), ("Limits", proof.limits)]
        if items
    ]
    click.echo(printable("\n".join(lines)))
    return 0


def _replay_case(claim: "Claim", saved: "CaseFile") -> int:
    """Print the result, and return the exit code."""
    from riccati_verify.claims.stored import migrated
    from riccati_verify.report.quoting import printable
    from riccati_verify.report.text import explain, ratio
    from riccati_verify.runner.replay import replay as rerun

    try:
        record = rerun(claim, migrated(saved))
    except SystemExit as stop:  # its code must not pass for ours
        raise Unfinished(f"{claim.id} called exit({stop.code!r}).") from stop
    click.echo(printable(explain(record, None, None)))
    if record.status != "violated" and record.worst_ratio is not None:
        click.echo(f"  On this case the claim has actual / bound = {ratio(record.worst_ratio)}.")
    return {"violated": 1, "undecided": 3, "error": 3}.get(record.status, 0)
