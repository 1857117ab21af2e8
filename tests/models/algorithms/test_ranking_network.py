import numpy as np
import pytest
from numpy.testing import assert_array_equal

from trustgraph.models.algorithms.ranking_network import NetworkConfig, RankingExamples, fit_ranking_network

LIST_COUNT, LIST_LENGTH = 1500, 8
ALL_COLUMNS = np.ones(4, bool)


def generate_examples(seed):
    """The relevant row has the largest product of the first two columns. The third is noise, the fourth constant."""
    features = np.random.default_rng(seed).standard_normal((LIST_COUNT, LIST_LENGTH, 4), np.float32)
    features[:, :, 3] = 7
    gains = np.eye(LIST_LENGTH)[(features[:, :, 0] * features[:, :, 1]).argmax(axis=1)].ravel()
    return RankingExamples(features.reshape(-1, 4), np.full(LIST_COUNT, LIST_LENGTH), gains, np.ones(len(gains)))


def fit_network(examples, *column_masks):
    return fit_ranking_network(examples, list(column_masks), NetworkConfig(), seed=0)


def compute_accuracy(network, examples):
    best_rows = network.predict(examples.features).reshape(-1, LIST_LENGTH).argmax(axis=1)
    return examples.gains.reshape(-1, LIST_LENGTH)[np.arange(LIST_COUNT), best_rows].mean()


@pytest.fixture(scope="module")
def network():
    return fit_network(generate_examples(0), ALL_COLUMNS)


def test_network_learns_an_interaction_in_any_unit(network):
    assert compute_accuracy(network, generate_examples(1)) > 0.75
    train, test = (rows._replace(features=rows.features * np.float32(1e-9)) for rows in map(generate_examples, (0, 1)))
    assert compute_accuracy(fit_network(train, ALL_COLUMNS), test) > 0.75


def test_score_does_not_depend_on_the_batch_or_extrapolate(network):
    features = generate_examples(1).features[:50]
    assert_array_equal(network.predict(features), [network.predict(row[None])[0] for row in features])
    assert network.predict(np.full((1, 4), 1e30, np.float32)) == network.predict(network.bounds[1:])


def test_member_ignores_masked_columns():
    examples, without_first = generate_examples(0), np.arange(4) > 0
    masked = fit_network(examples, without_first)
    assert_array_equal(masked.predict(examples.features), masked.predict(examples.features * without_first))
    mean = fit_network(examples, ALL_COLUMNS, without_first)
    assert np.count_nonzero(mean.hidden_weights[0]) == NetworkConfig().hidden_count // 2
    assert compute_accuracy(mean, generate_examples(1)) > 0.6


def test_validation_rejects_each_truncated_array(network):
    network.validate(4)
    for name, array in network._asdict().items():
        with pytest.raises(ValueError, match="invalid"):
            network._replace(**{name: array[..., :-1]}).validate(4)
