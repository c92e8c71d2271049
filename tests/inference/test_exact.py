import math

import numpy as np
import pytest
from hypothesis import given, settings

import vegraph as vg
from tests.inference.brute import Case
from tests.strategies import seeds

ALGORITHMS = ["variable-elimination", "junction-tree", "naive", "enumeration"]


def options_for(case, variant):
    return (
        case.given
        | [{}, {"order": case.order}, {"order": "random", "prune": False}, {"evidence_last": True}][variant]
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(seeds)
@settings(max_examples=150)
def test_every_task_agrees_with_the_full_joint(algorithm, seed):
    case = Case(seed)
    options = options_for(case, seed % 4) | {"algorithm": algorithm}
    if case.total == 0:
        for task, asked in [("posterior", case.asked), ("marginals", []), ("pr", []), ("mpe", [])]:
            with pytest.raises(vg.ImpossibleEvidence):
                vg.query(case.network, asked, task=task, **options)
        return
    result = vg.query(case.network, case.asked, **options)
    case.check_posterior(result, case.asked)
    if len(case.asked) > 1:
        np.testing.assert_allclose(result.joint.values, case.table(case.asked) / case.total, atol=1e-9)
    everything = vg.marginals(case.network, **options)
    case.check_posterior(everything, case.unobserved)
    for found in (result, everything, vg.query(case.network, **options)):
        assert found.log10_pr == pytest.approx(math.log10(case.total), abs=1e-9)
    for task, asked, over in [("mpe", [], list(case.network.variables)), ("mmap", case.asked, case.asked)]:
        best, table = vg.query(case.network, asked, task=task, **options), case.table(over)
        assert table[tuple(int(best.assignment[v]) for v in over)] == pytest.approx(table.max())
        assert best.log10_value == pytest.approx(math.log10(table.max()), abs=1e-9)
