"""vegraph verify: check an ordering, a tree decomposition or a certificate."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from vegraph.cli import options

NOT_VALID = 1


def command(
    model: options.Model,
    file: Annotated[
        Path, Argument(metavar="FILE", help="An ordering as text or JSON, a .td file, or a certificate.")
    ],
    time: options.Time = None,
    directed: options.Directed = False,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Check an ordering, a tree decomposition or a certificate; exit with status 1 if it is wrong."""
    from vegraph.ordering.verification import verify

    verdict = verify(options.read_model(model, directed=directed), file, time=time, threads=threads)
    options.show(verdict, as_json)
    if not verdict.valid:
        raise Exit(NOT_VALID)
