"""LinkBlend: boosted trees over path features and factors, trained on held-out links."""

from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from propcache import cached_property
from scipy.special import expit

from trustgraph.data.dataset import Dataset
from trustgraph.data.ids import Id
from trustgraph.models.algorithms.als import WarmStart, fit_factors
from trustgraph.models.algorithms.csr import build_unit_adjacency
from trustgraph.models.algorithms.gradient_boosting import TreeEnsemble, has_trees
from trustgraph.models.algorithms.top_k import select_top_k_per_query
from trustgraph.models.base import ArrayDict, LinkModel
from trustgraph.models.drift import build_warm_start, compute_changed_fraction
from trustgraph.models.explanation import Explanation, build_link_explanation, find_trust_paths, validate_single_id
from trustgraph.models.feature_groups import encode_group_names, read_group_names
from trustgraph.models.link_blend.config import LinkBlendConfig
from trustgraph.models.link_blend.link_features import (
    COMMON_NEIGHBORS,
    LINK_GROUP_WIDTHS,
    RECIPROCITY,
    SIMILAR_BY_NEIGHBORS,
    SIMILAR_RATERS,
    SIMILAR_TRUSTERS,
    LinkFeatureExtractor,
    LinkFeatureGraph,
    compute_fallback_link_log_odds,
    select_all_users,
    select_trust,
)
from trustgraph.models.link_blend.recency import (
    RECENCY_GROUP_WIDTHS,
    RECENT_NEIGHBORS,
    RECENT_RECIPROCITY,
    LinkRecencyGraph,
)
from trustgraph.models.link_blend.sign_features import SignFeatureGraph, get_sign_group_widths
from trustgraph.models.link_blend.training import (
    Examples,
    Task,
    build_link_examples,
    build_sign_examples,
    calibrate_sign_trees,
    concatenate_examples,
    find_task_windows,
    fit_trees,
    iter_holdout_splits,
    predict_log_odds,
)
from trustgraph.models.query import LINK_TIMES, QueryBatch
from trustgraph.models.rrmc.model import complete_signs
from trustgraph.models.runtime.parallel import map_blocks
from trustgraph.models.timeline import Window
from trustgraph.models.validation import require_valid, validate_array
from trustgraph.progress import track
from trustgraph.settings import validate_integer


class LinkBlend(LinkModel):
    """The default link model. It ranks whom to trust next, and gives the calibrated probability of a link's sign.

    Args:
        seed: The random seed.

    Raises:
        InputError: `seed` is not a non-negative integer.
    """

    name = "link-blend"
    has_stable_lists = True
    config: ClassVar[LinkBlendConfig] = LinkBlendConfig()

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed=validate_integer("seed", seed, minimum=0))

    def explain(self, user: Id, *, trustee: Id, own: Dataset | None = None) -> Explanation:
        """Decompose the `score` of one link into the contributions of other users.

        The feature groups are added one at a time, and each change of the score is divided among that group's
        users in proportion to their weights.

        Args:
            user: The truster's id.
            trustee: The trustee's id.
            own: The truster's current ratings and links, to use instead of those in the training data.

        Returns:
            An explanation whose `baseline` and contributions sum to the score.

        Raises:
            InputError: The model is not fitted, or `user` or `trustee` is not a single id.
        """
        self._require_fitted()
        user_ids, trustee_ids = validate_single_id(user, "user"), validate_single_id(trustee, "trustee")
        query = self._build_queries(user_ids, own)
        extractor = LinkFeatureExtractor(self._link_graph, query)
        pair = build_unit_adjacency(np.array([0, 1]), self.data.user_ids.get_indices(trustee_ids))
        features, contributors = extractor.compute_features(pair), extractor.get_contributors(pair)
        partial_features = features | {group: 0 * features[group] for group in contributors}
        baseline = score = self._predict_link_probabilities(partial_features).item()
        group_tables = []
        for group, (users, weights) in contributors.items():
            partial_features[group] = features[group]
            previous_score, score = score, self._predict_link_probabilities(partial_features).item()
            table = pd.DataFrame({"user_index": users, "reason": group, "weight": weights})
            group_tables.append(table.assign(contribution=(score - previous_score) * table["weight"] / weights.sum()))
        table = pd.concat(group_tables).query("weight > 0 and contribution != 0")
        table = table.sort_values("contribution", key=np.abs, ascending=False, kind="stable", ignore_index=True)
        paths = find_trust_paths(self.data, user_ids.item(), query, table.pop("user_index").to_numpy(), query_data=own)
        table = paths.join(table)[["person", *table, "path", "links"]]
        summary, source = _summarize_contributions(baseline, table), self._get_sources(query, pair.indptr, pair.indices)
        if (recency := self._link_graph.recency) and recency.is_trending(pair.indices[0]):
            summary += " The trustee is trending: they are among the users with the most recent trust links."
        return build_link_explanation(
            self.data, user_ids.item(), trustee_ids.item(), score, baseline, table, summary, source.item()
        )

    def _fit_params(self) -> ArrayDict:
        params = {"drift": np.zeros(1)} | self._fit_factors(self._trainable_tasks)
        for task in self._trainable_tasks:
            with track(f"Training the {task} classifier"):
                features, labels = concatenate_examples(self._iter_training_examples(task))
                trees = fit_trees(task, features, labels, self.config)
                if task is Task.SIGN and self._windows[task]:
                    trees = calibrate_sign_trees(trees, features, labels, self.config)
                params |= trees | encode_group_names(task, features)
        return params

    def _update_params(self, previous_model: Self) -> ArrayDict:
        drift = previous_model.fitted_params["drift"] + compute_changed_fraction(previous_model.data, self.data)
        if (
            drift > self.config.max_drift
            or len(self.data.links) < self.config.full_refit_max_edge_count
            or self._trainable_tasks != previous_model._trainable_tasks
            or any(
                bool(self._windows[task]) != previous_model._has_recency_groups(task) for task in self._trainable_tasks
            )
        ):
            return self._fit_params()
        old, new, trust_factors = previous_model.data, self.data, previous_model.fitted_params["trust_factors"]
        warm_start = build_warm_start(
            trust_factors, old.user_ids, select_trust(old.by_trustee), new.user_ids, select_trust(new.by_trustee)
        )
        return previous_model.fitted_params | {"drift": drift} | self._fit_factors(self._trainable_tasks, warm_start)

    def _validate_fitted_params(self) -> None:
        params, user_count = self.fitted_params, len(self.data.user_ids)
        validate_array("drift", params["drift"], np.float64, 1)
        validate_array("trust_factors", params["trust_factors"], np.float32, user_count, None)
        if has_trees(params, Task.LINK):
            self._validate_trees(Task.LINK, LINK_GROUP_WIDTHS)
        if has_trees(params, Task.SIGN):
            validate_array("sign_factors", params["sign_factors"], np.float64, user_count + 1, None)
            require_valid("sign_factors", params["sign_factors"].size > 0)
            self._validate_trees(Task.SIGN, get_sign_group_widths(params["sign_factors"].shape[1]))

    def _validate_trees(self, task: Task, widths: dict[str, int]) -> None:
        names, widths = read_group_names(self.fitted_params, task, default=widths), widths | RECENCY_GROUP_WIDTHS
        TreeEnsemble.from_arrays(self.fitted_params, task).validate(sum(widths[name] for name in names))

    def _fit_factors(self, tasks: list[Task], warm_start: WarmStart | None = None) -> ArrayDict:
        data, seed = self.data, self.options["seed"]
        trusts, trusted_by = select_trust(data.by_truster), select_trust(data.by_trustee)
        factors = {"trust_factors": fit_factors(trusts, trusted_by, self.config.als, seed, warm_start)}
        if Task.SIGN in tasks:
            _, factors["sign_factors"] = complete_signs(data, None, seed, self.config.rrmc)
        return factors

    def _iter_training_examples(self, task: Task) -> Iterator[Examples]:
        """Yield the features of held-out links, computed by a model that was fitted without them."""
        random = np.random.default_rng(self.options["seed"])
        windows = self._windows[task]
        recency_groups = encode_group_names(task, RECENCY_GROUP_WIDTHS if windows else ())
        for training_data, held_out_blocks in iter_holdout_splits(self.data, task, windows, self.config, random):
            fold_model = self._clone_with_data(training_data)
            fold_model.fitted_params = fold_model._fit_factors([task]) | recency_groups
            if task is Task.SIGN:
                yield from map_blocks(build_sign_examples, (training_data, fold_model._sign_graph), held_out_blocks)
            else:
                yield from map_blocks(build_link_examples, (training_data, fold_model._link_graph), held_out_blocks)

    @cached_property
    def _trainable_tasks(self) -> list[Task]:
        distrust_count = int(np.sum(self.data.links.value < 0))
        trust_count = len(self.data.links) - distrust_count
        example_counts = {Task.LINK: trust_count, Task.SIGN: min(trust_count, distrust_count)}
        return [task for task, count in example_counts.items() if count >= self.config.min_examples_per_class]

    @cached_property
    def _link_graph(self) -> LinkFeatureGraph:
        recency = self._recency_graph if self._has_recency_groups(Task.LINK) else None
        return LinkFeatureGraph(self.data, self.fitted_params["trust_factors"], self.config, recency)

    @cached_property
    def _sign_graph(self) -> SignFeatureGraph:
        recency = self._recency_graph if self._has_recency_groups(Task.SIGN) else None
        return SignFeatureGraph(self.data, self.fitted_params, self.config, recency)

    @cached_property
    def _recency_graph(self) -> LinkRecencyGraph:
        return LinkRecencyGraph(self.data, select_all_users(self.data), self.config.recency)

    @cached_property
    def _windows(self) -> dict[Task, list[Window]]:
        return {task: find_task_windows(self.data, task, self.config) for task in Task}

    @cached_property
    def _time_fields(self) -> tuple[str, ...]:
        return LINK_TIMES if any(map(self._has_recency_groups, Task)) else ()

    def _has_recency_groups(self, task: Task) -> bool:
        return not RECENCY_GROUP_WIDTHS.keys().isdisjoint(read_group_names(self.fitted_params, task, default=()))

    def _predict_link_probabilities(self, features: ArrayDict) -> np.ndarray:
        if not has_trees(self.fitted_params, Task.LINK):
            return expit(compute_fallback_link_log_odds(features, self.config))
        return expit(predict_log_odds(Task.LINK, self.fitted_params, features, self.config))

    def _score(self, queries: QueryBatch, indptr: np.ndarray, trustees: np.ndarray) -> ArrayDict:
        pairs = build_unit_adjacency(indptr, trustees)
        scores = self._predict_link_probabilities(
            LinkFeatureExtractor(self._link_graph, queries).compute_features(pairs)
        )
        return {"score": scores, "source": self._get_sources(queries, indptr, trustees)}

    def _predict_sign(self, queries: QueryBatch, indptr: np.ndarray, trustees: np.ndarray) -> ArrayDict:
        graph, pairs = self._sign_graph, build_unit_adjacency(indptr, trustees)
        if has_trees(self.fitted_params, Task.SIGN):
            log_odds = predict_log_odds(
                Task.SIGN, self.fitted_params, graph.compute_features(queries, pairs), self.config
            )
        else:
            log_odds = graph.compute_fallback_log_odds(queries, pairs)
        return {"score": expit(log_odds), "source": self._get_sources(queries, indptr, trustees)}

    def _suggest(self, queries: QueryBatch, n: int) -> ArrayDict:
        extractor = LinkFeatureExtractor(self._link_graph, queries)
        candidates = extractor.generate_candidates(n)
        scores = self._predict_link_probabilities(extractor.compute_features(candidates))
        columns = {"query_index": candidates.sources, "target": candidates.indices, "score": scores}
        return select_top_k_per_query(columns, n)


def _summarize_contributions(baseline: float, table: pd.DataFrame) -> str:
    descriptions = {
        RECIPROCITY: "the link in the other direction",
        COMMON_NEIGHBORS: "neighbours in common ({})",
        SIMILAR_TRUSTERS: "people who trust the same users ({})",
        SIMILAR_BY_NEIGHBORS: "people with the same neighbours ({})",
        SIMILAR_RATERS: "similar ratings",
        RECENT_NEIGHBORS: "recent neighbours in common ({})",
        RECENT_RECIPROCITY: "how recent the link in the other direction is",
    }
    clauses = [
        f"{rows['contribution'].sum():+.3f} from {descriptions[reason].format(len(rows))}"
        for reason, rows in table.groupby("reason", sort=False)
    ]
    baseline_clause = f"{baseline:.3f} comes from how both trust and are trusted in general"
    return f"Of that, {baseline_clause}, and {', '.join(clauses) or 'nothing from particular people'}."
