"""``vegraph convert``."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument

from vegraph.base.errors import InputError
from vegraph.cli import options

Output = Annotated[
    Path,
    Argument(
        metavar="OUT",
        help="The file to write: .bif, .xmlbif, .net, .uai, .gr, .dot or .graphml, perhaps with .gz or .xz.",
    ),
]


def command(
    model: options.Model,
    out: Output,
    states: options.States = None,
    directed: options.Directed = False,
    as_json: options.Json = False,
) -> None:
    """Write a model in another format, and say what that format cannot hold."""
    from vegraph.io.conversion import Written
    from vegraph.io.files import save

    if os.path.isfile(model) and os.path.isfile(out) and out.samefile(model):
        raise InputError(f"{out} is the input, whose comments and layout would be lost; choose another name")
    loaded = options.read_model(model, states, directed)
    options.show(Written(loaded, out, save(loaded, out)), as_json)
