"""Fits the logistic regression of TrustAssessor, around priors that suit a graph with few links."""

from typing import NamedTuple

import numpy as np

from trustgraph.models.assessment import features as columns
from trustgraph.models.assessment.features import StatementGraph, compute_features
from trustgraph.models.timeline import WindowConfig


class AssessmentConfig(NamedTuple):
    """Positions, lags and half-lives are fractions of the links, in time order."""

    windows: WindowConfig = WindowConfig()  # decides whether the times are a history
    max_example_count: int = 30_000
    min_position: float = 0.2  # of an example
    max_lag: float = 0.05  # an example's features omit a random span of the links just before it, up to this
    example_half_life: float = 0.5
    regularization: float = 10.0  # of the distance from the priors
    max_unverified_score: float = 0.5


# In log-odds. Each coefficient but the intercept keeps the sign of its prior.
PRIORS = {
    columns.INTERCEPT: 0.5,
    columns.REVERSE_FOR: 0.5,
    columns.REVERSE_AGAINST: -1.5,
    columns.CONTACTS_FOR: 1.0,
    columns.CONTACTS_AGAINST: -2.0,
    columns.TRUSTEE_INCOMING: 0.5,
    columns.TRUSTEE_INCOMING + 1: -1.0,
}


def fit_coefficients(graph: StatementGraph, has_history: bool, config: AssessmentConfig) -> np.ndarray:
    """Predict the sign of each link from earlier links or, without a history, from all others."""
    from scipy.optimize import Bounds, minimize
    from scipy.special import expit

    links, positions, random = graph.outgoing.links, graph.outgoing.positions, np.random.default_rng(0)
    examples = np.flatnonzero(positions >= config.min_position * has_history)
    examples = np.sort(random.permutation(examples)[: config.max_example_count])
    cutoffs, weights = np.ones((2, len(examples)))
    if has_history:
        cutoffs = positions[examples] - random.uniform(0, config.max_lag, len(examples))
        weights = 0.5 ** ((1 - positions[examples]) / config.example_half_life)
    features, evidence = compute_features(graph, links.sources[examples], links.indices[examples], cutoffs)
    # Those about whom nothing credible is stated get no score.
    weights *= evidence[:, columns.CREDIBLE_FOR] + evidence[:, columns.CREDIBLE_AGAINST] > 0
    labels, priors = links.values[examples] > 0, np.zeros(columns.FEATURE_COUNT)
    priors[list(PRIORS)] = list(PRIORS.values())

    def compute_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, offsets = features @ coefficients, coefficients - priors
        loss = weights @ (np.logaddexp(0, log_odds) - labels * log_odds) + config.regularization * offsets @ offsets / 2
        return loss, (weights * (expit(log_odds) - labels)) @ features + config.regularization * offsets

    bounds = Bounds(np.where(priors > 0, 0, -np.inf), np.where(priors < 0, 0, np.inf))
    bounds.lb[columns.INTERCEPT] = -np.inf
    return minimize(compute_loss, priors, jac=True, method="L-BFGS-B", bounds=bounds).x
