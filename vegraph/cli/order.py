"""vegraph order: find an elimination ordering, and say what it costs."""

from typing import Annotated

from typer import Option

from vegraph.base.errors import InputError
from vegraph.cli import options


def command(
    model: options.Model,
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="min-degree, min-fill, min-weight, weighted-min-fill, min-width, mcs, topological, "
            "reverse-topological, random, nested-dissection, search, exact; networkx, pyagrum, goatd, "
            "pace:COMMAND; FILE.py:FUNCTION; or an ordering, A,B,...  "
            "[default: search if given an objective, a time or an effort; otherwise min-fill]",
        ),
    ] = None,
    objective: Annotated[
        str | None, Option(metavar="COST", help="width, table-size or time.  [default: width]")
    ] = None,
    time: options.Time = None,
    effort: options.Effort = None,
    last: Annotated[
        list[str] | None, Option(metavar="VAR", help="A variable to hold to the end; repeats.")
    ] = None,
    td: options.Decomposition = None,
    states: options.States = None,
    directed: options.Directed = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Find an elimination ordering of the whole moral graph, and say what it costs."""
    from vegraph.io.atomic import write_text
    from vegraph.io.pace import format_td
    from vegraph.ordering.api import order

    if method is None:
        method = "min-fill" if objective is None and time is None and effort is None else "search"
    if td == "-" and as_json:
        raise InputError("--json and --td - both write to stdout; give --td a file")
    source = options.read_model(model, states, directed)
    found = order(
        source,
        options.read_order(method, source),
        objective=objective,
        time=time,
        effort=effort,
        seed=seed,
        threads=threads,
        last=last or (),
    )
    if td == "-":
        print(format_td(found.decomposition), end="")
        return
    options.show(found, as_json)  # first, so that a file that cannot be written does not lose the ordering
    if td is not None:
        write_text(td, format_td(found.decomposition))
