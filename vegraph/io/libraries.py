"""To and from the objects of networkx, pgmpy and pyAgrum. Each library loads only when it is needed."""

from collections.abc import Hashable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from vegraph.base.arrays import Floats
from vegraph.base.errors import InputError, VegraphError
from vegraph.io import limits
from vegraph.model.factor import Factor
from vegraph.model.network import Network

if TYPE_CHECKING:
    import networkx as nx

    from vegraph.graph.core import Graph

_NUMPY_AXES = 64


def from_object(model: Any) -> "Network | Graph":
    """A model of vegraph, networkx, pgmpy or pyAgrum as one of ours."""
    if isinstance(model, Network):
        return model
    packages = {kind.__module__.partition(".")[0].lower() for kind in type(model).__mro__}
    if "pgmpy" in packages:
        return from_pgmpy(model)
    if "pyagrum" in packages:
        return from_pyagrum(model)
    from vegraph.graph.core import as_graph

    return as_graph(model)


def to_networkx(model: Any) -> "nx.Graph":
    """The structure of a model: a DiGraph of its arcs if it is directed, and otherwise a Graph.

    Each node carries its number of states as the attribute ``states``.

    Examples
    --------
    >>> import vegraph as vg
    >>> list(vg.to_networkx(vg.load("chain")).edges)
    [('A', 'B'), ('B', 'C'), ('C', 'D')]
    """
    import networkx as nx

    from vegraph.graph.core import as_graph
    from vegraph.io.named_graph import named_links

    graph = as_graph(from_object(model))
    if graph.arcs is None:
        return graph.to_networkx()
    dag = nx.DiGraph(name=graph.name)
    dag.add_nodes_from((v, {"states": k}) for v, k in zip(graph.labels, graph.states.tolist(), strict=True))
    dag.add_edges_from(named_links(graph))
    return dag


def from_pgmpy(model: Any) -> "Network | Graph":
    """Convert a discrete Bayesian network, Markov network or factor graph of pgmpy.

    Names become strings. A model without tables gives a Graph.
    """
    from vegraph.graph.core import as_graph

    directed = hasattr(model, "cpds")
    factors = model.cpds if directed else getattr(model, "factors", [])
    if not factors:
        return as_graph(model)
    if not all(hasattr(factor, "state_names") for factor in factors):
        raise InputError("only pgmpy models with discrete tables can be converted")
    states: dict[Hashable, Sequence[Any]] = {}
    for factor in factors:
        for variable in factor.variables:
            if list(states.setdefault(variable, factor.state_names[variable])) != list(
                factor.state_names[variable]
            ):
                raise InputError(f"the tables give {variable!r} different states")
    # A factor graph has its factors as nodes too.
    nodes = [node for node in model if not hasattr(node, "state_names")]
    for node in nodes:
        if node not in states:
            raise InputError(f"the variable {node!r} has no table")
    number = {node: i for i, node in enumerate(dict.fromkeys([*nodes, *states]))}
    scopes = [[number[variable] for variable in factor.variables] for factor in factors]
    tables = [np.asarray(factor.values) for factor in factors]
    if directed:  # pgmpy puts the child first
        scopes = [scope[1:] + scope[:1] for scope in scopes]
        tables = [np.moveaxis(table, 0, -1) for table in tables]
    names = [[*map(str, states[node])] for node in number]
    return Network(map(str, number), names, scopes, tables, directed=directed, name=str(model.name or ""))


def to_pgmpy(network: Network) -> Any:
    """A ``DiscreteBayesianNetwork`` or a ``DiscreteMarkovNetwork`` with the same distribution."""
    models, discrete = library("pgmpy.models"), library("pgmpy.factors.discrete")
    factors = _factors(network)
    if _is_bayesian(network):
        model = models.DiscreteBayesianNetwork()
        model.add_nodes_from(network.variables)
        model.add_edges_from((parent, scope[-1]) for scope, _ in factors for parent in scope[:-1])
        for (*parents, child), table in factors:
            names = {name: list(network.states[name]) for name in (child, *parents)}
            columns = table.reshape(-1, table.shape[-1]).T
            shape = list(table.shape[:-1]) or None
            model.add_cpds(discrete.TabularCPD(child, len(columns), columns, parents or None, shape, names))
    else:
        model = models.DiscreteMarkovNetwork()
        model.add_nodes_from(network.variables)
        model.add_edges_from((u, v) for scope, _ in factors for i, u in enumerate(scope) for v in scope[:i])
        for scope, table in factors:
            names = {name: list(network.states[name]) for name in scope}
            model.add_factors(discrete.DiscreteFactor(scope, table.shape, table, names))
    model.name = network.name
    return model


def from_pyagrum(model: Any) -> Network:
    """Convert a ``BayesNet`` or a ``MarkovRandomField``. Variables are in the order of their node ids."""
    gum = library("pyagrum")
    if not isinstance(model, gum.BayesNet | gum.MarkovRandomField):
        raise InputError(f"expected a BayesNet or a MarkovRandomField, not {type(model).__name__}")
    nodes, directed = sorted(model.nodes()), isinstance(model, gum.BayesNet)
    states = {model.variable(node).name(): list(model.variable(node).labels()) for node in nodes}
    tensors = map(model.cpt, nodes) if directed else map(model.factor, model.factors())
    # The first name of a tensor changes fastest.
    factors = [(tensor.names[::-1], tensor.toarray()) for tensor in tensors]
    name = model.propertyWithDefault("name", "")
    if directed:
        return Network.bayesian(states, {scope[-1]: (scope[:-1], table) for scope, table in factors}, name)
    return Network.markov(states, factors, name)


def to_pyagrum(network: Network) -> Any:
    """A ``BayesNet`` or a ``MarkovRandomField`` with the same distribution. Node ids follow the variables."""
    gum, factors = library("pyagrum"), _factors(network)
    bayesian = _is_bayesian(network)
    model = (gum.BayesNet if bayesian else gum.MarkovRandomField)(network.name)
    for name, states in network.states.items():
        model.add(gum.LabelizedVariable(str(name), str(name), [*map(str, states)]))
    for names, table in factors:
        scope = [*map(str, names)]
        if bayesian:
            for parent in reversed(scope[:-1]):
                model.addArc(parent, scope[-1])
        tensor = model.cpt(scope[-1]) if bayesian else model.addFactor(scope)
        tensor.fillWith(table.transpose([scope.index(name) for name in tensor.names[::-1]]).ravel().tolist())
    return model


def library(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise VegraphError(f"this needs {package}; install it with: pip install {package}") from None


def _is_bayesian(network: Network) -> bool:
    """Tables that are not distributions keep their meaning only in a Markov network."""
    return network.directed and bool(network.prunable.all())


def _factors(network: Network) -> list[tuple[list[Any], Floats]]:
    """Scopes and tables, with one table for each set of variables, no scalar, and no variable left out.

    Neither library takes every Markov network as it is.
    """
    if not isinstance(network, Network):
        raise InputError(f"this needs a network with tables, not {type(network).__name__}")
    merged: dict[frozenset[Any], Factor] = {}
    covered = {variable for factor in network.factors for variable in factor.scope}
    loose = [Factor({v: s}, np.ones(len(s))) for v, s in network.states.items() if v not in covered]
    for factor in [*network.factors, *loose]:
        key = frozenset(factor.scope)
        merged[key] = merged[key] * factor if key in merged else factor
    scalar, factors = merged.pop(frozenset(), None), list(merged.values())
    if scalar is not None and factors:
        factors[0] = factors[0] * scalar
    limits.check(max((len(factor.scope) for factor in factors), default=0), _NUMPY_AXES, "axes in a table")
    return [(list(factor.scope), factor.values) for factor in factors]
