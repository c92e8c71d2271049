import numpy as np

import vegraph as vg
from tests.strategies import full_joint


def test_convert_says_what_is_lost(cli, tmp_path):
    assert cli("convert", "student", tmp_path / "a.net", "--json").json["lost"] == []
    assert "names of the variables" in cli("convert", tmp_path / "a.net", tmp_path / "a.uai").out
    np.testing.assert_array_equal(full_joint(vg.load(tmp_path / "a.uai")), full_joint(vg.load("student")))
    said = cli("convert", "student", tmp_path / "a.gr").out
    assert all(
        lost in said for lost in ("tables", "directions", "numbers of states", "names of the vertices")
    )


def test_convert_says_how_an_edge_list_was_read(cli, tmp_path):
    (tmp_path / "a.csv").write_text("a,c\nb,c\n")
    assert "Undirected" in cli("convert", tmp_path / "a.csv", tmp_path / "a.gr").out
    assert "DAG" in cli("convert", tmp_path / "a.csv", tmp_path / "a.gr", "--directed").out
    assert vg.load(tmp_path / "a.gr").edge_count == 3


def test_a_refusal_writes_nothing(cli, tmp_path):
    outcome = cli("convert", "[A][B|A]", tmp_path / "a.bif")
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert "needs tables" in outcome.err


def test_the_input_is_not_written_over(cli, tmp_path):
    (tmp_path / "a.gr").write_text("c precious\np tw 1 0\n")
    assert cli("convert", tmp_path / "a.gr", tmp_path / "a.gr").status == 2
    assert "precious" in (tmp_path / "a.gr").read_text()


def test_generate_repeats(cli, tmp_path):
    for name in ("a.bif.gz", "b.bif.gz"):
        assert cli("generate", "random-dag:n=9,seed=3", tmp_path / name, "--json").json["variables"] == 9
    assert (tmp_path / "a.bif.gz").read_bytes() == (tmp_path / "b.bif.gz").read_bytes()
