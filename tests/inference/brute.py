"""Random questions, and their answers from the full joint."""

import numpy as np

from tests.strategies import full_joint, random_network


class Case:
    def __init__(self, seed, most_asked=3, soft=True, network=None, **kind):
        rng = np.random.default_rng(seed + 1)
        self.network = network = network or random_network(seed, **kind)
        names, counts = list(network.variables), network.arrays.states.tolist()
        self.weights, self.evidence, self.likelihood = full_joint(network), {}, {}
        for v, name in enumerate(names):
            shape = [-1 if u == v else 1 for u in range(len(names))]
            if rng.random() < 0.25:
                self.evidence[name] = str(rng.integers(counts[v]))
                self.weights = self.weights * (np.arange(counts[v]) == int(self.evidence[name])).reshape(
                    shape
                )
            if soft and rng.random() < 0.1:
                self.likelihood[name] = rng.uniform(0.1, 2, counts[v])
                self.weights = self.weights * self.likelihood[name].reshape(shape)
        self.asked = [names[v] for v in rng.permutation(len(names))[: rng.integers(1, most_asked + 1)]]
        self.order = [names[v] for v in rng.permutation(len(names))]
        self.total = self.weights.sum()
        self.given = {"evidence": self.evidence, "likelihood": self.likelihood}

    def table(self, variables):
        axes = [self.network.variables.number(variable) for variable in variables]
        return np.einsum(self.weights, list(range(self.weights.ndim)), axes)

    def check_posterior(self, result, variables, tolerance=1e-9):
        assert list(result.posterior) == variables
        for variable in variables:
            found = list(result.posterior[variable].values())
            np.testing.assert_allclose(found, self.table([variable]) / self.total, atol=tolerance)

    @property
    def unobserved(self):
        return [variable for variable in self.network.variables if variable not in self.evidence]
