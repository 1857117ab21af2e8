"""A neural network with one hidden layer, trained on whole lists with the softmax loss of ListNet (Cao et al., 2007).

scikit-learn has no listwise loss, and the libraries that do need a system library or take seconds to import.
"""

from collections.abc import Mapping
from math import ceil
from typing import NamedTuple

import numpy as np

from trustgraph.data.edges import expand_ranges
from trustgraph.models.runtime.fork_safety import limit_to_one_thread
from trustgraph.models.runtime.jit import vector_kernel
from trustgraph.models.validation import require_valid, validate_array

_LINEAR_RANGE = 0.15  # of a feature's mean magnitude; above it, the feature is compressed logarithmically
_MIN_DEVIATION = 1e-3  # of a compressed feature; one that varies less is rounding error, and gets no weight
_ADAM_DECAYS = 0.9, 0.99


class NetworkConfig(NamedTuple):
    """The hyperparameters of a RankingNetwork, which is trained with AdamW and a linearly falling learning rate."""

    hidden_count: int = 64
    epoch_count: int = 16
    learning_rate: float = 0.01
    batch_size: int = 64  # lists
    min_step_count: int = 150  # with few lists, batches shrink to give this many steps
    max_step_count: int = 2500  # with many lists, fewer epochs are needed
    prior_list_count: int = 500  # the weight decay is this divided by the number of lists


class RankingExamples(NamedTuple):
    """The rows of consecutive lists."""

    features: np.ndarray
    list_lengths: np.ndarray
    gains: np.ndarray  # a relevant row's weight in the loss, or 0
    sampling_rates: np.ndarray  # the probability with which each row was sampled from its list


class RankingNetwork(NamedTuple):
    """score = sum(output_weights * relu(z @ hidden_weights + hidden_biases)) + z @ linear_weights + intercept.

    z is the features, clipped to their range in training, compressed, and centered.
    """

    bounds: np.ndarray
    scales: np.ndarray
    means: np.ndarray
    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    output_weights: np.ndarray
    linear_weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> "RankingNetwork":
        """Invert `to_arrays`."""
        return cls(*(arrays[f"{prefix}_{field}"] for field in cls._fields))

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        """Return the arrays under their keys in a model file."""
        return {f"{prefix}_{field}": array for field, array in self._asdict().items()}

    def validate(self, feature_count: int) -> None:
        """Raise ValueError unless this is a network over `feature_count` features."""
        inputs, hidden = (feature_count,), (self.hidden_biases.size,)
        shapes = (2, *inputs), inputs, inputs, inputs + hidden, hidden, hidden, inputs, (1,)
        for (name, array), shape in zip(self._asdict().items(), shapes, strict=True):
            validate_array(name, array, np.float32, *shape)
        require_valid("scales", (self.scales > 0).all())

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return each row's log-odds of being relevant. Only their differences within a list are trained."""
        inputs = _compress(features.clip(*self.bounds), self.scales)
        inputs -= self.means
        return self.intercept + _compute_scores(
            inputs, self.hidden_weights, self.hidden_biases, self.output_weights, self.linear_weights
        )


def fit_ranking_network(
    examples: RankingExamples, column_masks: list[np.ndarray], config: NetworkConfig, seed: int
) -> RankingNetwork:
    """Minimize -sum(gain * log softmax(score)) over the lists. Each needs a row of positive gain.

    The result is the mean of one network for each of `column_masks`, which selects the features that it uses.
    """
    features, random = examples.features, np.random.default_rng(seed)
    scales = (_LINEAR_RANGE * np.abs(features).mean(axis=0, dtype=float) + 1e-20).astype(np.float32)
    inputs = _compress(features, scales)
    means = inputs.mean(axis=0, dtype=float).astype(np.float32)
    inputs -= means
    deviations = np.sqrt(np.square(inputs).mean(axis=0, dtype=float)).astype(np.float32)
    deviations[deviations < _MIN_DEVIATION] = np.inf
    inputs /= deviations
    members, config = [], config._replace(hidden_count=config.hidden_count // len(column_masks))
    for mask in column_masks:
        with limit_to_one_thread("blas"):  # for the same rounding on any number of cores
            hidden, biases, output, linear = _train_weights(examples._replace(features=inputs), mask, config, random)
        members.append((hidden / deviations[:, None], biases, output / len(column_masks), linear / deviations))
    hidden, biases, output, linear = (np.hstack(arrays) for arrays in zip(*members, strict=True))
    linear = linear.reshape(len(members), -1).mean(axis=0)
    bounds = np.array([features.min(axis=0), features.max(axis=0)])
    network = RankingNetwork(bounds, scales, means, hidden, biases, output, linear, np.zeros(1, np.float32))
    starts, odds = np.cumsum(examples.list_lengths) - examples.list_lengths, np.exp(network.predict(features))
    relevant_counts, odds_sums = np.add.reduceat([examples.gains > 0, odds / examples.sampling_rates], starts, axis=1)
    return network._replace(intercept=np.log([np.median(relevant_counts / odds_sums)], dtype=np.float32))


def _compress(features: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return sign(x) log(1 + |x| / scale), since most features have heavy tails."""
    values = np.abs(features)
    values /= scales
    values += 1
    return np.copysign(np.log(values, out=values), features, out=values)


def _train_weights(
    examples: RankingExamples, column_mask: np.ndarray, config: NetworkConfig, random: np.random.Generator
) -> list[np.ndarray]:
    """Return the weights and biases of a RankingNetwork, for standardized features."""
    (inputs, lengths, gains, sampling_rates), hidden_count = examples, config.hidden_count
    list_count, feature_count, starts = len(lengths), inputs.shape[1], np.cumsum(lengths) - lengths
    gains, offsets = (gains * list_count / gains.sum()).astype(np.float32), -np.log(sampling_rates, dtype=np.float32)
    weights = [
        (random.standard_normal((feature_count, hidden_count)) / feature_count**0.5).astype(np.float32),
        *(np.zeros(count, np.float32) for count in (hidden_count, hidden_count, feature_count)),
    ]
    weights[0][~column_mask] = 0
    moments = [np.zeros((2, *array.shape), np.float32) for array in weights]
    batch_count = max(ceil(list_count / config.batch_size), ceil(config.min_step_count / config.epoch_count))
    epoch_count = min(config.epoch_count, ceil(config.max_step_count / batch_count))
    batches = [
        batch for _ in range(epoch_count) for batch in np.array_split(random.permutation(list_count), batch_count)
    ]
    for step, batch in enumerate(batches, 1):
        rows = starts[batch].repeat(lengths[batch]) + expand_ranges(lengths[batch])[1]
        gradients = _compute_gradients(weights, inputs[rows], lengths[batch], gains[rows], offsets[rows])
        gradients[0][~column_mask] = gradients[-1][~column_mask] = 0
        learning_rate = config.learning_rate * (1 - step / len(batches))
        for array, gradient, array_moments in zip(weights, gradients, moments, strict=True):
            direction = _update_adam_moments(array_moments, gradient, step)
            array -= learning_rate * (direction + config.prior_list_count / list_count * array)
    return weights


def _compute_gradients(
    weights: list[np.ndarray], inputs: np.ndarray, lengths: np.ndarray, gains: np.ndarray, offsets: np.ndarray
) -> list[np.ndarray]:
    """Return the gradient of the mean loss per list, for each of `weights`. `offsets` are added to the scores."""
    (hidden_weights, hidden_biases, output_weights, linear_weights), starts = weights, np.cumsum(lengths) - lengths
    hidden = np.maximum(inputs @ hidden_weights + hidden_biases, 0)
    scores = hidden @ output_weights + inputs @ linear_weights + offsets
    odds = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(lengths))
    expected_gains = odds * (np.add.reduceat(gains, starts) / np.add.reduceat(odds, starts)).repeat(lengths)
    errors = (expected_gains - gains) / len(lengths)
    unit_errors = errors[:, None] * (hidden > 0)
    hidden_gradients = inputs.T @ unit_errors * output_weights, unit_errors.sum(axis=0) * output_weights
    return [*hidden_gradients, errors @ hidden, errors @ inputs]


def _update_adam_moments(moments: np.ndarray, gradient: np.ndarray, step: int) -> np.ndarray:
    """Update the moving averages of `gradient` and its square in place, and return Adam's direction."""
    for moment, value, decay in zip(moments, (gradient, gradient**2), _ADAM_DECAYS, strict=True):
        moment += (1 - decay) * (value - moment)
    mean, mean_square = (moment / (1 - decay**step) for moment, decay in zip(moments, _ADAM_DECAYS, strict=True))
    return mean / (np.sqrt(mean_square) + 1e-8)


@vector_kernel
def _compute_scores(
    inputs: np.ndarray, hidden_weights: np.ndarray, hidden_biases: np.ndarray, output_weights: np.ndarray,
    linear_weights: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Unlike a matrix product, this rounds a row the same way in any batch."""
    scores, activations = np.empty(len(inputs)), np.empty_like(hidden_biases)
    for row in range(len(inputs)):
        score = np.float32(0)
        for unit in range(len(activations)):
            activations[unit] = hidden_biases[unit]
        for column in range(inputs.shape[1]):
            value = inputs[row, column]
            score += value * linear_weights[column]
            for unit in range(len(activations)):
                activations[unit] += value * hidden_weights[column, unit]
        for unit in range(len(activations)):
            score += output_weights[unit] * max(activations[unit], np.float32(0))
        scores[row] = score
    return scores
