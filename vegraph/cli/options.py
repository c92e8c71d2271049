"""The arguments that several commands share, and how a result is printed."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from vegraph.base.errors import InputError
from vegraph.base.table import Shown, plain

if TYPE_CHECKING:
    from vegraph.graph.core import Graph
    from vegraph.graph.elimination import Elimination
    from vegraph.model.network import Network
    from vegraph.ordering.exact.result import Treewidth

Model = Annotated[
    str,
    Argument(
        metavar="MODEL",
        help="A file, a textbook network (chain, six, student, burglary), bnlearn:NAME, sat:FILE.cnf, "
        "or a generator such as random-dag:n=80,parents=3,states=2-4,seed=1.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]
Seed = Annotated[int, Option(min=0, help="Seed for ties and random choices.")]
Threads = Annotated[int | None, Option(min=1, help="Threads to use.  [default: all cores]")]
Time = Annotated[float | None, Option(min=0, metavar="SECONDS", help="Time limit of a search.")]
Effort = Annotated[int | None, Option(min=0, help="Limit a search by work, not time, so that it repeats.")]
Memory = Annotated[
    str | None, Option(metavar="SIZE", help="Memory limit, such as 4GiB.  [default: 3/4 of what is free]")
]
MaxRun = Annotated[float, Option(min=0, metavar="SECONDS", help="Run nothing predicted to take longer.")]
Query = Annotated[list[str] | None, Option("--query", metavar="VAR", help="A query variable; repeats.")]
Evidence = Annotated[list[str] | None, Option(metavar="VAR=STATE", help="An observation; repeats.")]
EvidenceFile = Annotated[Path | None, Option(help="A UAI .evid file, or a JSON object {variable: state}.")]
EvidenceLast = Annotated[bool, Option("--evidence-last", help="Keep observed variables until the end.")]
NoPrune = Annotated[bool, Option("--no-prune", help="Keep variables that cannot affect the answer.")]
States = Annotated[int | None, Option(min=1, help="States of each vertex of a plain graph.  [default: 2]")]
Directed = Annotated[bool, Option("--directed", help="Read an edge list or a matrix as parent, child.")]
Decomposition = Annotated[
    str | None, Option("--td", metavar="FILE", help="Write the tree decomposition; - is stdout.")
]


def read_model(spec: str, states: int | None = None, directed: bool = False) -> "Network | Graph":
    from vegraph.io.files import direction_note, load

    model = load(spec, states=states, directed=directed)
    if note := direction_note(spec, model):
        print(plain(note), file=sys.stderr)
    return model


def read_network(spec: str) -> "Network":
    from vegraph.model.network import Network

    model = read_model(spec)
    if not isinstance(model, Network):
        raise InputError(f"{spec} is a graph with no tables; this needs a Bayesian or Markov network")
    return model


def read_evidence(model: "Network | Graph", pairs: list[str] | None, file: Path | None) -> dict[str, str]:
    from vegraph.io.evidence import load_evidence

    return read_pairs(pairs, "evidence", load_evidence(file, model) if file else {})


def read_pairs(pairs: list[str] | None, what: str, earlier: dict[str, str] | None = None) -> dict[str, str]:
    """VARIABLE=VALUE, where the value is all that follows the first equals sign."""
    values = dict(earlier or {})
    for pair in pairs or ():
        variable, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{what} is written VARIABLE=VALUE, not {pair!r}")
        if values.setdefault(variable, value) != value:
            raise InputError(f"the {what} for {variable!r} is both {values[variable]!r} and {value!r}")
    return values


def split_names(text: str) -> list[str]:
    """Names between commas. A name that holds a comma is quoted, as in CSV."""
    import csv

    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True)) if name.strip()]


def read_order(text: str, model: "Network | Graph") -> str | list[str]:
    """A method's name as it is, and anything else as a list of variables."""
    from vegraph.model.network import Network
    from vegraph.ordering.registry import names_a_method

    names = split_names(text)
    variables = model.variables if isinstance(model, Network) else model.labels
    is_list = not names_a_method(text) and (len(names) != 1 or variables.find(names[0]) is not None)
    return names if is_list else text


def show(result: Shown, as_json: bool) -> None:
    print(json.dumps(result.to_dict(), allow_nan=False) if as_json else repr(result))


def check_stdout(td: str | None, as_json: bool) -> None:
    if td == "-" and as_json:
        raise InputError("--json and --td - both write to stdout; give --td a file")


def show_with_decomposition(result: "Elimination | Treewidth", td: str | None, as_json: bool) -> None:
    """The result goes first, so that a file that cannot be written does not lose it."""
    from vegraph.io.atomic import write_text
    from vegraph.io.pace import format_td

    if td == "-":
        print(format_td(result.decomposition), end="")
        return
    show(result, as_json)
    if td is not None:
        write_text(td, format_td(result.decomposition))
