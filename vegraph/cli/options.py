"""The arguments that several commands share, and how a result is printed."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from vegraph.base.errors import InputError
from vegraph.base.table import Shown

if TYPE_CHECKING:
    from vegraph.graph.core import Graph
    from vegraph.model.network import Network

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
    from vegraph.io.files import load

    return load(spec, states=states, directed=directed)


def read_network(spec: str) -> "Network":
    from vegraph.model.network import Network

    model = read_model(spec)
    if not isinstance(model, Network):
        raise InputError(f"{spec} is a graph with no tables; this needs a Bayesian or Markov network")
    return model


def read_evidence(model: "Network | Graph", pairs: list[str] | None, file: Path | None) -> dict[str, str]:
    from vegraph.io.evidence import load_evidence

    evidence = load_evidence(file, model) if file else {}
    for pair in pairs or ():
        variable, equals, state = pair.partition("=")
        if not equals:
            raise InputError(f"evidence is written VARIABLE=STATE, not {pair!r}")
        if evidence.setdefault(variable, state) != state:
            raise InputError(
                f"the evidence gives {variable!r} two states, {evidence[variable]!r} and {state!r}"
            )
    return evidence


def split_names(text: str) -> list[str]:
    """Names between commas. A name that holds a comma is quoted, as in CSV."""
    import csv

    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True)) if name.strip()]


def show(result: Shown, as_json: bool) -> None:
    print(json.dumps(result.to_dict(), allow_nan=False) if as_json else repr(result))
