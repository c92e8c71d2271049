"""Objects and files of pgmpy and pyAgrum, against the distributions that those libraries give."""

import numpy as np
import pytest

import vegraph as vg
from tests.io.samples import JOINT, farm
from tests.strategies import full_joint, random_network
from vegraph.model.network import Network

gum = pytest.importorskip("pyagrum")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def asymmetric(directed, counts=(3, 2, 4, 2, 3)):
    rng = np.random.default_rng(1)
    scopes = [[0], [2], [2, 0, 1], [1, 0, 2, 3], [3, 1, 4]]
    tables = [rng.dirichlet(np.ones(counts[s[-1]]), [counts[v] for v in s[:-1]]) for s in scopes]
    states = [[f"s{i}" for i in range(count)] for count in counts]
    return Network("abcde", states, scopes, tables, directed=directed)


def distribution(network, names):
    joint = full_joint(network).transpose([network.variables.number(name) for name in names])
    return joint / joint.sum()


def pgmpy_joint(model, names):
    from pgmpy.inference import VariableElimination

    joint = VariableElimination(model).query(list(names), show_progress=False)
    return joint.values.transpose([joint.variables.index(name) for name in names]) / joint.values.sum()


def pyagrum_joint(model, names):
    engine = (gum.LazyPropagation if isinstance(model, gum.BayesNet) else gum.ShaferShenoyMRFInference)(model)
    engine.addJointTarget(set(names))
    joint = engine.jointPosterior(set(names))
    return joint.toarray().transpose([joint.names[::-1].index(name) for name in names])


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(("convert", "joint"), [("to_pgmpy", pgmpy_joint), ("to_pyagrum", pyagrum_joint)])
def test_there_and_back(directed, convert, joint):
    network = asymmetric(directed)
    model = getattr(vg, convert)(network)
    np.testing.assert_allclose(joint(model, "abcde"), distribution(network, "abcde"))
    back = vg.load(model)
    assert (back.directed, back.states) == (directed, network.states)
    np.testing.assert_allclose(full_joint(back), full_joint(network))


@pytest.mark.parametrize("convert", ["to_pgmpy", "to_pyagrum"])
def test_scalars_repeats_and_loose_variables_keep_their_weight(convert):
    for seed in range(25):
        network = random_network(seed)
        np.testing.assert_allclose(full_joint(vg.load(getattr(vg, convert)(network))), full_joint(network))


def test_pyagrum_ids_need_not_be_consecutive():
    model = gum.fastBN("gone->a{x|y|z}->b<-c")
    model.erase("gone")
    model.generateCPTs()
    np.testing.assert_allclose(distribution(vg.from_pyagrum(model), "abc"), pyagrum_joint(model, "abc"))


def test_a_pgmpy_model_without_tables_is_its_dag():
    from pgmpy.models import DiscreteBayesianNetwork

    assert vg.load(DiscreteBayesianNetwork([("a", "c"), ("b", "c")])).edge_count == 3


@pytest.mark.parametrize("counts", [(3, 2, 4, 2, 3), (2, 2, 2, 2, 2)])
@pytest.mark.parametrize("name", ["a.bif", "a.bifxml", "a.net", "a.xdsl", "a.uai", "markov.uai"])
def test_files_that_pyagrum_writes(tmp_path, name, counts):
    model = vg.to_pyagrum(asymmetric(name != "markov.uai", counts))
    (gum.saveMRF if name == "markov.uai" else gum.saveBN)(model, str(tmp_path / name))
    read = distribution(vg.load(tmp_path / name), "01234" if name.endswith("uai") else "abcde")
    np.testing.assert_allclose(read, pyagrum_joint(model, "abcde"), atol=1e-6)


def test_intervals_that_pyagrum_writes(tmp_path):
    gum.saveBN(gum.fastBN("a[0,1.5,3]->b"), str(tmp_path / "a.net"))
    assert vg.load(tmp_path / "a.net").states["a"] == ["[0;1.5[", "[1.5;3]"]


@pytest.mark.parametrize("counts", [(3, 2, 10, 2, 3), (2, 2, 2, 2, 2)])
@pytest.mark.parametrize("name", ["a.bif", "a.xmlbif", "a.net", "a.xdsl", "a.uai", "markov.uai"])
def test_files_that_pgmpy_writes(tmp_path, name, counts):
    from pgmpy import readwrite

    model = vg.to_pgmpy(asymmetric(name != "markov.uai", counts))
    getattr(readwrite, name.partition(".")[2].upper() + "Writer")(model).write(str(tmp_path / name))
    names = sorted("abcde", key=lambda v: str(model.get_cardinality(v)))  # how pgmpy numbers a UAI file
    read = distribution(vg.load(tmp_path / name), "01234" if name.endswith("uai") else names)
    np.testing.assert_allclose(read, pgmpy_joint(model, names), atol=1e-6)


@pytest.mark.parametrize("name", ["a.bif", "a.bifxml", "a.net"])
def test_both_libraries_read_our_files(tmp_path, name):
    from pgmpy.readwrite import BIFReader, NETReader, XMLBIFReader

    path, names = str(tmp_path / name), list(farm().variables)
    vg.save(farm(), path)
    reader = {"a.bif": BIFReader, "a.bifxml": XMLBIFReader, "a.net": NETReader}[name]
    np.testing.assert_allclose(pgmpy_joint(reader(path).get_model(), names), JOINT)
    np.testing.assert_allclose(pyagrum_joint(gum.loadBN(path), names), JOINT, atol=1e-6)
