"""XMLBIF 0.3."""

from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement

from vegraph.base.errors import InputError
from vegraph.io import xml_tree
from vegraph.io.declarations import Declarations, families
from vegraph.io.source import located, to_floats
from vegraph.model.network import Network

if TYPE_CHECKING:
    from vegraph.graph.core import Graph


def read(data: bytes) -> "Network | Graph":
    network, declared = xml_tree.parse(data, "bif")[0].one("network"), Declarations()
    for variable in network.all("variable"):
        with located(variable.place):
            name, kind = variable.one("name").text, variable.attributes.get("type", "nature").lower()
            if kind not in ("nature", "chance", "discrete"):
                raise InputError(f"{name!r} is a {kind} node; only chance nodes can be read")
            declared.add_variable(name, [outcome.text for outcome in variable.all("outcome", "value")])
    for definition in network.all("definition", "probability"):
        with located(definition.place):
            words = definition.one("table").text.split() if definition.all("table") else []
            parents = [given.text for given in definition.all("given")]
            declared.add_table(definition.one("for").text, parents, to_floats(words) if words else None)
    return declared.model()


def write(network: Network) -> str:
    root = Element("BIF", VERSION="0.3")
    body = SubElement(root, "NETWORK")
    SubElement(body, "NAME").text = network.name or "unknown"
    for name, states in network.states.items():
        variable = SubElement(body, "VARIABLE", TYPE="nature")
        _add_name(variable, "NAME", name)
        for state in states:
            _add_name(variable, "OUTCOME", state)
    for child, parents, rows in families(network):
        definition = SubElement(body, "DEFINITION")
        _add_name(definition, "FOR", child)
        for parent in parents:
            _add_name(definition, "GIVEN", parent)
        SubElement(definition, "TABLE").text = " ".join(rows)
    return xml_tree.serialize(root)


def _add_name(parent: Element, tag: str, name: object) -> None:
    if str(name) != str(name).strip():
        raise InputError(f"XMLBIF cannot hold the spaces around the name {name!r}")
    SubElement(parent, tag).text = str(name)
