import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from trustgraph.models.algorithms.gradient_boosting import BoostingConfig, TreeEnsemble
from trustgraph.models.algorithms.sklearn_adapter import fit_tree_ensemble

FEATURES = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)
LABELS = FEATURES[:, 0] * FEATURES[:, 1] + FEATURES[:, 2]
CONFIG = BoostingConfig(max_iter=10, max_depth=5, min_samples_leaf=10)


def test_regression_equals_scikit_learn():
    expected = HistGradientBoostingRegressor(random_state=0, **CONFIG._asdict()).fit(FEATURES, LABELS).predict(FEATURES)
    assert fit_tree_ensemble(FEATURES, LABELS, CONFIG).predict(FEATURES) == pytest.approx(expected)


def test_classifier_equals_scikit_learn_after_round_trip():
    expected = (
        HistGradientBoostingClassifier(random_state=0, **CONFIG._asdict())
        .fit(FEATURES, LABELS > 0)
        .decision_function(FEATURES)
    )
    fitted_params = fit_tree_ensemble(FEATURES, LABELS > 0, CONFIG).to_arrays("sign")
    assert TreeEnsemble.from_arrays(fitted_params, "sign").predict(FEATURES) == pytest.approx(expected)


def test_constant_ensemble_predicts_its_value():
    assert TreeEnsemble.from_constant(2).predict(FEATURES[:3]).tolist() == [2, 2, 2]
