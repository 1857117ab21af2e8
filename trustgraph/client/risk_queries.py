"""The queries about whether to trust an account: assessments, reputation and sybil groups."""

from typing import Any

import numpy as np
import pandas as pd

from trustgraph.client.base import ClientBase
from trustgraph.client.query_executor import ModelQuery, QueryExecutor
from trustgraph.data.dataset import Dataset, add_name_column
from trustgraph.data.ids import Id, Ids, broadcast_id_pairs, to_id_array
from trustgraph.models.explanation import Explanation, validate_single_id
from trustgraph.models.registry import ASSESSMENT_MODELS


class RiskQueryRunner:
    def __init__(self, client: ClientBase, executor: QueryExecutor) -> None:
        self._client, self._executor = client, executor

    def assess_trust(self, trusters: Ids, trustees: Ids) -> pd.DataFrame:
        truster_ids, trustee_ids = broadcast_id_pairs(trusters, trustees, parameters=("trusters", "trustees"))

        def compute(fitted: Any, query_data: Dataset | None) -> pd.DataFrame:
            frame = fitted.assess_trust(truster_ids, trustee_ids, own=query_data)
            return add_name_column(frame, "trustee", fitted.data.names[0])

        return self._execute(truster_ids, trustee_ids, compute)

    def explain_trust(self, truster: Id, trustee: Id) -> Explanation:
        def compute(fitted: Any, query_data: Dataset | None) -> Explanation:
            return fitted.explain_trust(truster, trustee, own=query_data)

        return self._execute(validate_single_id(truster, "truster"), validate_single_id(trustee, "trustee"), compute)

    def compute_reputation(self, seeds: Ids | None, method: str) -> pd.DataFrame:
        from trustgraph.models.reputation import compute_reputation  # other queries do not wait for SciPy

        data = self._get_stated_data()
        return add_name_column(compute_reputation(data, seeds, method), "user", data.names[0])

    def find_sybil_groups(self, seeds: Ids | None, min_score: float | None) -> pd.DataFrame:
        from trustgraph.models.reputation import find_sybil_groups

        data = self._get_stated_data()
        return add_name_column(find_sybil_groups(data, seeds, min_score), "user", data.names[0])

    def _execute(self, truster_ids: np.ndarray, trustee_ids: np.ndarray, compute: Any) -> Any:
        # A stale model reads the current links of both ends, so a new warning about the trustee counts at once.
        users = to_id_array(np.concatenate([truster_ids, trustee_ids]))
        return self._executor.execute("assessor", ModelQuery(ASSESSMENT_MODELS, users, compute, names_users=True))

    def _get_stated_data(self) -> Dataset:
        metadata, change_token = self._client.read_state()
        return self._client.models.get_stated_data(change_token, metadata.generation)
