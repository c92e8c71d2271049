"""GeNIe's XDSL."""

import re
from typing import TYPE_CHECKING

import numpy as np

from vegraph.base.arrays import Floats
from vegraph.base.errors import InputError
from vegraph.io import xml_tree
from vegraph.io.declarations import Declarations
from vegraph.io.source import located, to_floats

if TYPE_CHECKING:
    from vegraph.graph.core import Graph
    from vegraph.model.network import Network

_PYAGRUM = re.compile(r"(?:created by pyAgrum|^aGrUM)\s*(\d+\.\d+)?")
_CHECKED_PYAGRUM = "3.3"


def read(data: bytes) -> "Network | Graph":
    root, comments = xml_tree.parse(data, "smile")
    if root.all("dynamic"):
        raise InputError(f"{root.all('dynamic')[0].place}: this network is dynamic; unroll it first")
    nodes, declared = root.one("nodes").children, Declarations()
    programs = [each.attributes.get("app", "") for part in root.all("extensions") for each in part.children]
    pyagrum = next(filter(None, map(_PYAGRUM.search, programs + comments)), None)
    for node in nodes:
        with located(node.place):
            name = node.attribute("id")
            if node.tag not in ("cpt", "deterministic"):
                raise InputError(
                    f"{name!r} is a {node.tag} node; only cpt and deterministic nodes can be read"
                )
            declared.add_variable(name, [state.attribute("id") for state in node.all("state")])
    for node in nodes:
        with located(node.place):
            parents = node.one("parents").text.split() if node.all("parents") else []
            if pyagrum and len(parents) > 1:
                _check_version(pyagrum[1])
                parents.reverse()  # pyAgrum lets the first parent change fastest
            declared.add_table(node.attribute("id"), parents, _table(node, parents, declared))
    return declared.model()


def _check_version(version: str | None) -> None:
    if version != _CHECKED_PYAGRUM:
        raise InputError(
            f"pyAgrum {_CHECKED_PYAGRUM} writes XDSL tables with the parents in reverse order, and the order "
            "of the pyAgrum that wrote this file is not known; save the network as BIF or XMLBIF instead"
        )


def _table(node: xml_tree.Element, parents: list[str], declared: Declarations) -> Floats:
    if node.tag == "cpt":
        return to_floats(node.one("probabilities").text.split())
    name, results = node.attribute("id"), node.one("resultingstates").text.split()
    states = declared.states[name]
    height = declared.table_size(name, parents) // len(states)
    if len(results) != height:
        raise InputError(f"{name!r} has {len(results):,} resulting states; expected {height:,}")
    table = np.zeros((height, len(states)))
    table[np.arange(height), [states.number(result, "state", f"of {name!r}") for result in results]] = 1
    return table.ravel()
