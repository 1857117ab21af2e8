"""The base classes of all models. They map ids to indices, run queries in blocks of users, and map indices back."""

import copy
import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from os import PathLike
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from propcache import cached_property

from trustgraph.data.dataset import Dataset, validate_dataset_type
from trustgraph.data.ids import IdMap, Ids, broadcast_id_pairs, to_id_array
from trustgraph.data.selection import IdSelection
from trustgraph.errors import InputError
from trustgraph.models.algorithms.csr import get_degrees
from trustgraph.models.algorithms.item_cosine import ItemCosine
from trustgraph.models.algorithms.top_similar import RatingMatrix, find_similar
from trustgraph.models.query import QueryBatch
from trustgraph.models.runtime.parallel import map_blocks, split_into_blocks
from trustgraph.models.serialization import save_model
from trustgraph.settings import DEFAULT_LIST_LENGTH, validate_list_length

ArrayDict = dict[str, np.ndarray]


def concatenate_arrays(array_dicts: Sequence[ArrayDict]) -> ArrayDict:
    """Concatenate the arrays of each key."""
    return {key: np.concatenate([arrays[key] for arrays in array_dicts]) for key in array_dicts[0]}


class _QueryContext(NamedTuple):
    """What all blocks of one call share."""

    model: "Model"
    method: Callable[..., ArrayDict]  # bound to `model`
    query_data: Dataset | None
    arguments: tuple


def _execute_query(context: _QueryContext, block: tuple) -> ArrayDict:
    user_ids, *block_arguments = block
    queries = context.model._build_queries(user_ids, context.query_data)
    return context.method(queries, *block_arguments, *context.arguments)


def _concatenate_frames(frames: Iterator[pd.DataFrame]) -> pd.DataFrame:
    first, *remaining = frames
    return pd.concat([first, *remaining], ignore_index=True) if remaining else first


class Model:
    """The base class of all models. Queries modify nothing, so threads may share a model.

    Attributes:
        options: The constructor's arguments, as JSON values.
        data: The training data. Set by `fit`.
        fitted_params: The fitted arrays, under their keys in a model file. Set by `fit`. All other state is a
            cached property of these three attributes.
    """

    name: ClassVar[str]
    follows_rewiring: ClassVar[bool] = False  # whether it uses effective trust, rather than only stated trust
    is_cacheable: ClassVar[bool] = True  # whether fitting is slow enough for the client to cache and refresh it
    has_stable_lists: ClassVar[bool] = False  # whether scores are probabilities, so that a nearly best list may be kept

    data: Dataset
    fitted_params: ArrayDict

    def __init__(self, **options: float | None) -> None:
        self.options: dict[str, Any] = options

    def __repr__(self) -> str:
        """Return the constructor call. It is the client's cache key, so it must not depend on the fitted state."""
        parameters = inspect.signature(type(self)).parameters
        subclass_arguments = {name: vars(self)[name] for name in parameters if name in vars(self) and name != "options"}
        arguments = ", ".join(f"{name}={value!r}" for name, value in (self.options | subclass_arguments).items())
        return f"{type(self).__name__}({arguments})"

    def fit(self, data: Dataset) -> Self:
        """Fit this model, replacing any earlier fit.

        Args:
            data: The ratings and trust to train on.

        Returns:
            This model.

        Raises:
            InputError: `data` is not a Dataset, or an option is invalid for it. The model is then unchanged.
        """
        validate_dataset_type(data, "fit")
        model = self._clone_with_data(data)
        model.fitted_params = model._fit_params()
        self.__dict__ = vars(model)
        return self

    def refreshed(self, data: Dataset) -> Self:
        """Return a new model for slightly changed data, reusing the fitted parameters that are slow to compute.

        Args:
            data: All current ratings and trust.

        Returns:
            A fitted model of the same class. This model is unchanged.

        Raises:
            InputError: This model is not fitted, or `data` is not a Dataset.
        """
        self._require_fitted()
        validate_dataset_type(data, "refreshed")
        if type(self).fit is not Model.fit:  # only that override can update the state that it sets
            model = self.clone()
            model.fit(data)
            return model
        model = self._clone_with_data(data)
        model.fitted_params = model._update_params(self)
        return model

    def clone(self) -> Self:
        """Return an unfitted model of the same class, with the same options and any attributes of a subclass."""
        model = copy.copy(self)
        for name in list(vars(model)):
            is_cached_property = hasattr(getattr(type(self), name, None), "__get__")
            if is_cached_property or name in ("data", "fitted_params"):
                del vars(model)[name]
        model.options = copy.deepcopy(self.options)
        return model

    def save(self, path: str | PathLike[str]) -> None:
        """Write this model, including its training data, to a file that `tg.load_model` reads.

        Args:
            path: The file to create or to replace atomically. Only its owner may read it.

        Raises:
            InputError: The model is not fitted, it is an instance of a subclass, or `path` is not writable.
        """
        self._require_fitted()
        save_model(self, path)

    def _clone_with_data(self, data: Dataset) -> Self:
        model = self.clone()
        model.data = data if self.follows_rewiring else data.as_stated()
        return model

    def _fit_params(self) -> ArrayDict:
        return {}

    def _update_params(self, previous_model: Self) -> ArrayDict:
        return self._fit_params()

    def _validate_fitted_params(self) -> None:
        """Raise ValueError or KeyError unless the arrays loaded from a file are safe for the kernels to index."""

    def _require_fitted(self) -> None:
        if "fitted_params" not in vars(self):
            raise InputError(f"This {type(self).__name__} is not fitted yet. Call fit(data) first.")

    def _build_queries(self, user_ids: np.ndarray, query_data: Dataset | None) -> QueryBatch:
        data, time_fields = self.data, self._time_fields
        if query_data is None:
            return QueryBatch.from_dataset(data, data.user_ids.get_indices(user_ids)).with_times(time_fields, data)
        validate_dataset_type(query_data, "own")
        queries = QueryBatch.from_query_data(data, user_ids, query_data)
        return queries.with_query_times(time_fields, data, user_ids, query_data)

    @property
    def _time_fields(self) -> tuple[str, ...]:
        """The fields of `QueryBatch.times` that the fitted model reads."""
        return ()

    def _label_sources(self, is_fallback: np.ndarray) -> np.ndarray:
        """Return the `source` column: "fallback" or the model's name."""
        return np.array([self.name, "fallback"], object)[is_fallback.astype(int)]

    def _query_pairs(
        self, method: Callable[..., ArrayDict], user_ids: np.ndarray, target_indices: np.ndarray,
        query_data: Dataset | None, *arguments: Any,
    ) -> ArrayDict:  # fmt: skip
        """Call `method(queries, indptr, target_indices, *arguments)` per block. Return its columns in input order."""
        query_indices, distinct_ids = pd.factorize(user_ids)
        order = np.argsort(query_indices, kind="stable")
        indptr = np.searchsorted(query_indices[order], np.arange(len(distinct_ids) + 1))
        sorted_targets = target_indices[order]
        blocks = []
        for block in split_into_blocks(len(distinct_ids)):
            start, end = indptr[block.start], indptr[block.stop]
            blocks.append(
                (distinct_ids[block], indptr[block.start : block.stop + 1] - start, sorted_targets[start:end])
            )
        results = list(map_blocks(_execute_query, _QueryContext(self, method, query_data, arguments), blocks))
        inverse_order = np.empty_like(order)
        inverse_order[order] = np.arange(len(order))
        return {name: column[inverse_order] for name, column in concatenate_arrays(results).items()}

    def _iter_rankings(
        self, method: Callable[..., ArrayDict], users: Ids | None, n: int, id_columns: tuple[str, str],
        target_ids: IdMap, query_data: Dataset | None, *arguments: Any,
    ) -> Iterator[ArrayDict]:  # fmt: skip
        """Call `method(queries, n, *arguments)` per block, and yield the columns of each block's rankings."""
        n = min(validate_list_length(n), max(len(target_ids), 1))
        user_ids = self.data.user_ids.ids if users is None else pd.unique(to_id_array(users, "users"))
        blocks = [(user_ids[block],) for block in split_into_blocks(len(user_ids))]
        results = map_blocks(_execute_query, _QueryContext(self, method, query_data, (n, *arguments)), blocks)
        user_column, target_column = id_columns
        for (block_ids,), columns in zip(blocks, results, strict=True):
            query_indices, targets = columns.pop("query_index"), columns.pop("target")
            ranks = np.arange(1, len(query_indices) + 1) - np.searchsorted(query_indices, query_indices)
            keys = {user_column: block_ids[query_indices], target_column: target_ids.ids[targets], "rank": ranks}
            yield keys | columns


class RatingModel(Model):
    """A model that predicts ratings and recommends items."""

    def predict(self, users: Ids, items: Ids, *, own: Dataset | None = None) -> pd.DataFrame:
        """Predict the rating of each (user, item) pair.

        Args:
            users: One id, or one per pair.
            items: One id, or one per pair.
            own: The users' current ratings and links, to use instead of those in the training data.

        Returns:
            One row per pair, in input order: `user`, `item`, `rating`, `support` (the number of other users'
            ratings used) and `source` (the model's name, or "fallback"). RatingBlend adds `low` and `high`.

        Raises:
            InputError: The model is not fitted or has no ratings, an id is invalid, or the lengths differ.
        """
        self._require_ratings()
        user_ids, item_ids = broadcast_id_pairs(users, items, parameters=("users", "items"))
        columns = self._query_pairs(self._predict, user_ids, self.data.item_ids.get_indices(item_ids), own)
        return pd.DataFrame({"user": user_ids, "item": item_ids} | columns)

    def recommend(
        self, users: Ids | None = None, n: int = DEFAULT_LIST_LENGTH, *,
        among: Ids | None = None, exclude: Ids | None = None, own: Dataset | None = None, include_rated: bool = False,
    ) -> pd.DataFrame:  # fmt: skip
        """Rank the best items that each user has not rated.

        Args:
            users: One id or many. By default, all users.
            n: The maximum number of items per user.
            among: The only items that may be recommended. By default, all items.
            exclude: Items that must not be recommended.
            own: The users' current ratings and links, to use instead of those in the training data.
            include_rated: Whether a list may contain items that its user has already rated or liked.

        Returns:
            The columns `user`, `item`, `rank` (from 1) and `score`, followed by those of `predict`.

        Raises:
            InputError: The model is not fitted, or `n` or an id is invalid.
        """
        return _concatenate_frames(
            self.recommend_in_blocks(users, n, among=among, exclude=exclude, own=own, include_rated=include_rated)
        )

    def recommend_in_blocks(
        self, users: Ids | None = None, n: int = DEFAULT_LIST_LENGTH, *,
        among: Ids | None = None, exclude: Ids | None = None, own: Dataset | None = None, include_rated: bool = False,
    ) -> Iterator[pd.DataFrame]:  # fmt: skip
        """Compute the result of `recommend` one block of users at a time, in bounded memory.

        Args:
            users: One id or many. By default, all users.
            n: The maximum number of items per user.
            among: The only items that may be recommended. By default, all items.
            exclude: Items that must not be recommended.
            own: The users' current ratings and links, to use instead of those in the training data.
            include_rated: Whether a list may contain items that its user has already rated or liked.

        Returns:
            An iterator of tables with the columns of `recommend`.

        Raises:
            InputError: The model is not fitted, or `n` or an id is invalid.
        """
        self._require_fitted()
        is_allowed = self._find_allowed_items(among, exclude)
        if not isinstance(include_rated, bool | np.bool_):
            raise InputError(f"include_rated must be True or False, not {include_rated!r}.")
        method = self._recommend_including_rated if include_rated else self._recommend
        rankings = self._iter_rankings(method, users, n, ("user", "item"), self.data.item_ids, own, is_allowed)
        return map(pd.DataFrame, rankings)

    def recommend_with_contributors(
        self, users: Ids | None, n: int, contributor_count: int, among: Ids | None = None
    ) -> Iterator[ArrayDict]:
        """Compute blocks of lists, and for each entry the rows of `explain` with the largest absolute contributions.

        Args:
            users: One id or many, or None for all users.
            n: The maximum number of items per user.
            contributor_count: The maximum number of contributors per entry.
            among: The only items that may be recommended. By default, all items.

        Returns:
            An iterator of the columns of `recommend`, and the arrays of `TopContributors` if there is an `explain`.

        Raises:
            InputError: The model is not fitted, or `n` or an id is invalid.
        """
        self._require_fitted()
        method, is_allowed = self._recommend, self._find_allowed_items(among, None)
        if self._has_ratings:
            method = partial(self._recommend_with_contributors, contributor_count=contributor_count)
        return self._iter_rankings(method, users, n, ("user", "item"), self.data.item_ids, None, is_allowed)

    def _find_allowed_items(self, among: Ids | None, exclude: Ids | None) -> np.ndarray:
        item_ids = self.data.item_ids
        is_allowed = np.full(len(item_ids), among is None)
        if isinstance(among, IdSelection):
            is_allowed, among = among.get_mask(item_ids).copy(), None
        for parameter, items, allow in (("among", among, True), ("exclude", exclude, False)):
            if items is not None:
                item_indices = item_ids.get_indices(to_id_array(items, parameter))
                is_allowed[item_indices[item_indices >= 0]] = allow
        return is_allowed

    def similar_users(self, users: Ids | None = None, n: int = DEFAULT_LIST_LENGTH) -> pd.DataFrame:
        """Rank the users whose ratings are most similar to each user's.

        Args:
            users: One id or many. By default, all users.
            n: The maximum number of similar users per user.

        Returns:
            The columns `user`, `similar`, `rank`, `similarity` and `shared` (the number of items that both rated).

        Raises:
            InputError: The model is not fitted, or `n` or an id is invalid.
        """
        self._require_fitted()
        data = self.data
        return find_similar(RatingMatrix("user", data.user_ids, data.by_user, data.by_item, data.likes), users, n)

    def similar_items(self, items: Ids | None = None, n: int = DEFAULT_LIST_LENGTH) -> pd.DataFrame:
        """Rank the items whose ratings are most similar to each item's.

        Where the ratings give fewer than `n`, the items with the most similar raters and attributes follow.

        Args:
            items: One id or many. By default, all items.
            n: The maximum number of similar items per item.

        Returns:
            The columns `item`, `similar`, `rank`, `similarity` and `shared` (the number of users who rated both).

        Raises:
            InputError: The model is not fitted, or `n` or an id is invalid.
        """
        self._require_fitted()
        data = self.data
        matrix = RatingMatrix("item", data.item_ids, data.by_item, data.by_user, data.likes, self._item_cosine)
        return find_similar(matrix, items, n)

    @cached_property
    def _item_cosine(self) -> ItemCosine:
        return ItemCosine(self.data)

    @property
    def _has_ratings(self) -> bool:
        return len(self.data.rated) > 0 and not self.data.likes

    def _require_ratings(self) -> None:
        self._require_fitted()
        if not self._has_ratings:
            raise InputError("There are no ratings to predict from. With likes alone, use recommend.")

    def _predict(self, queries: QueryBatch, indptr: np.ndarray, items: np.ndarray) -> ArrayDict:
        """Return rating, support and source for each of `items[indptr[q]:indptr[q + 1]]`, which may be UNKNOWN."""
        raise NotImplementedError

    def _recommend(self, queries: QueryBatch, n: int, is_allowed: np.ndarray) -> ArrayDict:
        """Return query_index, target, score and the columns of `_predict`, sorted by query and descending score."""
        raise NotImplementedError

    def _recommend_with_contributors(
        self, queries: QueryBatch, n: int, is_allowed: np.ndarray, contributor_count: int
    ) -> ArrayDict:
        """Return the columns of `_recommend` and, if the model can explain a rating, those of `TopContributors`."""
        return self._recommend(queries, n, is_allowed)

    def _recommend_including_rated(self, queries: QueryBatch, n: int, is_allowed: np.ndarray) -> ArrayDict:
        return self._recommend(queries._replace(include_rated=True), n, is_allowed)


class LinkModel(Model):
    """A model that predicts trust links and their signs."""

    def score(self, trusters: Ids, trustees: Ids, *, own: Dataset | None = None) -> pd.DataFrame:
        """Score how likely each (truster, trustee) link is.

        Args:
            trusters: One id, or one per pair.
            trustees: One id, or one per pair.
            own: The trusters' current ratings and links, to use instead of those in the training data.

        Returns:
            One row per pair, in input order: `truster`, `trustee`, `score` (higher is more likely) and `source`
            (the model's name, or "fallback" if either user is unknown or has no edges).

        Raises:
            InputError: The model is not fitted, an id is invalid, or the lengths differ.
        """
        return self._query_links(self._score, trusters, trustees, own)

    def predict_sign(self, trusters: Ids, trustees: Ids, *, own: Dataset | None = None) -> pd.DataFrame:
        """Predict whether each (truster, trustee) link is trust rather than distrust, given that it exists.

        Args:
            trusters: One id, or one per pair.
            trustees: One id, or one per pair.
            own: The trusters' current ratings and links, to use instead of those in the training data.

        Returns:
            One row per pair, in input order: `truster`, `trustee`, `score` (from 0 for distrust to 1 for trust)
            and `source` (the model's name, or "fallback" if either user is unknown or has no edges).

        Raises:
            InputError: The model is not fitted, an id is invalid, or the lengths differ.
        """
        return self._query_links(self._predict_sign, trusters, trustees, own)

    def suggest_trust(
        self, users: Ids | None = None, n: int = DEFAULT_LIST_LENGTH, *, own: Dataset | None = None
    ) -> pd.DataFrame:
        """Rank whom each user is most likely to trust next, among those whom they neither trust nor distrust.

        Args:
            users: One id or many. By default, all users.
            n: The maximum number of suggestions per user.
            own: The users' current ratings and links, to use instead of those in the training data.

        Returns:
            The columns `truster`, `trustee`, `rank` (from 1) and `score`.

        Raises:
            InputError: The model is not fitted, or `n` or an id is invalid.
        """
        return _concatenate_frames(self.suggest_trust_in_blocks(users, n, own=own))

    def suggest_trust_in_blocks(
        self, users: Ids | None = None, n: int = DEFAULT_LIST_LENGTH, *, own: Dataset | None = None
    ) -> Iterator[pd.DataFrame]:
        """Compute the result of `suggest_trust` one block of users at a time, in bounded memory.

        Args:
            users: One id or many. By default, all users.
            n: The maximum number of suggestions per user.
            own: The users' current ratings and links, to use instead of those in the training data.

        Returns:
            An iterator of tables with the columns of `suggest_trust`.

        Raises:
            InputError: The model is not fitted, or `n` or an id is invalid.
        """
        self._require_fitted()
        rankings = self._iter_rankings(self._suggest, users, n, ("truster", "trustee"), self.data.user_ids, own)
        return map(pd.DataFrame, rankings)

    def _query_links(
        self, method: Callable[..., ArrayDict], trusters: Ids, trustees: Ids, query_data: Dataset | None
    ) -> pd.DataFrame:
        self._require_fitted()
        truster_ids, trustee_ids = broadcast_id_pairs(trusters, trustees, parameters=("trusters", "trustees"))
        columns = self._query_pairs(method, truster_ids, self.data.user_ids.get_indices(trustee_ids), query_data)
        return pd.DataFrame({"truster": truster_ids, "trustee": trustee_ids} | columns)

    def _get_sources(self, queries: QueryBatch, indptr: np.ndarray, trustees: np.ndarray) -> np.ndarray:
        """Return the `source` of each pair: "fallback" if either user has no edges, else the model's name."""
        adjacencies = self.data.by_user, self.data.by_truster, self.data.by_trustee
        trustee_degrees = sum(get_degrees(adjacency, trustees) for adjacency in adjacencies)
        return self._label_sources(~queries.has_edges.repeat(np.diff(indptr)) | (trustee_degrees == 0))

    def _score(self, queries: QueryBatch, indptr: np.ndarray, trustees: np.ndarray) -> ArrayDict:
        """Return score and source for each of `trustees[indptr[q]:indptr[q + 1]]`, which may be UNKNOWN."""
        raise NotImplementedError

    def _predict_sign(self, queries: QueryBatch, indptr: np.ndarray, trustees: np.ndarray) -> ArrayDict:
        """Return the same columns as `_score`, for the sign."""
        raise NotImplementedError

    def _suggest(self, queries: QueryBatch, n: int) -> ArrayDict:
        """Return query_index, target and score, sorted by query and descending score, for unlinked users only."""
        raise NotImplementedError
