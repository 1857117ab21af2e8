"""TrustAssessor: should one user trust another?"""

from typing import ClassVar

import numpy as np
import pandas as pd
from propcache import cached_property

from trustgraph.data.dataset import Dataset, validate_dataset_type
from trustgraph.data.ids import Id, Ids, broadcast_id_pairs
from trustgraph.models.assessment import features as columns
from trustgraph.models.assessment.evidence import Assessment, build_trust_explanation
from trustgraph.models.assessment.features import StatementGraph, compute_features
from trustgraph.models.assessment.training import AssessmentConfig, fit_coefficients
from trustgraph.models.base import ArrayDict, Model
from trustgraph.models.explanation import Explanation, validate_single_id
from trustgraph.models.timeline import find_windows, sort_times
from trustgraph.models.validation import validate_array

SOURCES = np.array(["stated", "unknown", "unverified", "fallback", "evidence"], object)  # by precedence


class TrustAssessor(Model):
    """A logistic regression on the stated links of two users. Links from users who are not admitted do not count."""

    name = "assessor"
    config: ClassVar[AssessmentConfig] = AssessmentConfig()

    def __init__(self) -> None:
        super().__init__()

    def assess_trust(self, trusters: Ids, trustees: Ids, *, own: Dataset | None = None) -> pd.DataFrame:
        """Assess each (truster, trustee) pair.

        Args:
            trusters: One id, or one per pair.
            trustees: One id, or one per pair.
            own: The current links from and to both users of each pair, to use instead of those in the training data.

        Returns:
            One row per pair, in input order: `truster`, `trustee`, `score`, `stated`, `support_for`,
            `support_against` and `source`.

        Raises:
            InputError: The model is not fitted, an id is invalid, or the lengths differ.
        """
        truster_ids, trustee_ids = broadcast_id_pairs(trusters, trustees, parameters=("trusters", "trustees"))
        assessment = self._assess(truster_ids, trustee_ids, own)
        stated, support_for, support_against = assessment.evidence.T[: columns.CREDIBLE_FOR]
        table = {
            "truster": truster_ids,
            "trustee": trustee_ids,
            "score": assessment.scores,
            "stated": np.where(stated == 0, np.nan, stated),
            "support_for": support_for.astype(np.int64),
            "support_against": support_against.astype(np.int64),
            "source": assessment.sources,
        }
        return pd.DataFrame(table)

    def explain_trust(self, truster: Id, trustee: Id, *, own: Dataset | None = None) -> Explanation:
        """Decompose the score of one pair into the statements of both users and of the truster's contacts.

        Args:
            truster: The truster's id.
            trustee: The trustee's id.
            own: The current links from and to both users, to use instead of those in the training data.

        Returns:
            An explanation whose `baseline` and contributions sum to the score.

        Raises:
            InputError: The model is not fitted, or `truster` or `trustee` is not a single id.
        """
        truster_ids, trustee_ids = validate_single_id(truster, "truster"), validate_single_id(trustee, "trustee")
        assessment = self._assess(truster_ids, trustee_ids, own)
        return build_trust_explanation(assessment, truster_ids.item(), trustee_ids.item(), self.data.names)

    def _assess(self, truster_ids: np.ndarray, trustee_ids: np.ndarray, query_data: Dataset | None) -> Assessment:
        self._require_fitted()
        if query_data is None:
            user_ids, graph = self.data.user_ids, self._graph
        else:
            validate_dataset_type(query_data, "own")
            user_ids, graph = query_data.user_ids, self._build_graph(query_data.as_stated())
        trusters, trustees = user_ids.get_indices(truster_ids), user_ids.get_indices(trustee_ids)
        features, evidence = compute_features(graph, trusters, trustees, np.ones(len(trusters)))
        stated = evidence[:, columns.STATED]
        is_unverified = evidence[:, columns.CREDIBLE_FOR] == 0
        is_unknown = is_unverified & (evidence[:, columns.CREDIBLE_AGAINST] == 0)
        is_fallback = ~graph.has_links(trusters)
        source_indices = np.argmax(
            [stated != 0, is_unknown, is_unverified, is_fallback, np.ones(len(stated), bool)], axis=0
        )
        max_scores = np.where(is_unknown, np.nan, np.where(is_unverified, self.config.max_unverified_score, 1))
        terms = features * self.fitted_params["coefficients"]
        return Assessment(user_ids, graph, terms, evidence, max_scores, SOURCES[source_indices])

    def _fit_params(self) -> ArrayDict:
        from trustgraph.models.sybil.config import SybilConfig  # a saved model's queries need no SciPy
        from trustgraph.models.sybil.detection import partition_users

        has_history = bool(find_windows(self.data.stated, 20, self.config.windows))
        self.fitted_params = {
            "is_admitted": partition_users(self.data, SybilConfig()).is_admitted,
            "has_history": np.array([has_history]),
        }
        return self.fitted_params | {"coefficients": fit_coefficients(self._graph, has_history, self.config)}

    def _validate_fitted_params(self) -> None:
        validate_array("is_admitted", self.fitted_params["is_admitted"], np.bool_, len(self.data.user_ids))
        validate_array("has_history", self.fitted_params["has_history"], np.bool_, 1)
        validate_array("coefficients", self.fitted_params["coefficients"], np.float64, columns.FEATURE_COUNT)

    @cached_property
    def _graph(self) -> StatementGraph:
        return self._build_graph(self.data)

    @cached_property
    def _timeline(self) -> np.ndarray:
        return sort_times(self.data.stated.times) if self.fitted_params["has_history"][0] else np.empty(0)

    @cached_property
    def _weight_scale(self) -> float:
        return 2 * float(np.abs(self.data.stated.value).mean()) if len(self.data.stated) else 1.0

    def _build_graph(self, data: Dataset) -> StatementGraph:
        is_admitted = np.append(self.fitted_params["is_admitted"], False)[
            self.data.user_ids.get_indices(data.user_ids.ids)
        ]
        return StatementGraph.from_dataset(data, is_admitted, self._timeline, self._weight_scale)
