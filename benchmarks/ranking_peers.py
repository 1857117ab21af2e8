"""Other libraries' top-n recommenders, behind the interface of `tg.evaluate`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import trustgraph as tg

BLOCK_USER_COUNT = 256
Scorer = Callable[[np.ndarray], np.ndarray]  # returns the dense scores of some rows of the training matrix


def _fit_irspack(class_name: str, matrix: csr_matrix, **parameters: Any) -> Scorer:
    import irspack

    return getattr(irspack, class_name)(matrix, **parameters).learn().get_score


def _fit_implicit_als(matrix: csr_matrix, **parameters: Any) -> Scorer:
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(random_state=0, **parameters)
        model.fit(matrix.astype(np.float32), show_progress=False)
    return lambda rows: model.user_factors[rows] @ model.item_factors.T


def _fit_lenskit_item_knn(matrix: csr_matrix, **parameters: Any) -> Scorer:
    from lenskit.data import ItemList, RecQuery, from_interactions_df
    from lenskit.knn import ItemKNNScorer

    data = from_interactions_df(pd.DataFrame(dict(zip(("user_id", "item_id"), matrix.nonzero(), strict=True))))
    model = ItemKNNScorer(feedback="implicit", **parameters)
    model.train(data)
    items = ItemList(item_ids=np.arange(matrix.shape[1], dtype=np.int32), vocabulary=data.items)

    def score_row(row: int) -> np.ndarray:
        return model(RecQuery(history_items=ItemList(item_ids=matrix[row].indices)), items).scores()

    return lambda rows: np.nan_to_num([score_row(row) for row in rows])


class Peer(NamedTuple):
    package: str
    fit: Callable[..., Scorer]


PEERS = {
    "RP3beta": Peer("irspack", partial(_fit_irspack, "RP3betaRecommender")),
    "iALS": Peer("irspack", partial(_fit_irspack, "IALSRecommender")),
    "SLIM": Peer("irspack", partial(_fit_irspack, "SLIMRecommender")),
    "EASE": Peer("irspack", partial(_fit_irspack, "DenseSLIMRecommender")),
    "ALS": Peer("implicit", _fit_implicit_als),
    "ItemKNN": Peer("lenskit", _fit_lenskit_item_knn),
}


class PeerModel:
    """Fits a peer on the binary matrix of ratings, or of trust links if there are no ratings.

    A user with no entry in that matrix gets the list of the fitted `fallback_model`. With `max_items`, the matrix has
    only that many of the most frequent targets.
    """

    def __init__(self, name: str, fallback_model: Any, max_items: int | None = None, **parameters: Any) -> None:
        self.name, self.fallback_model, self.max_items, self.parameters = name, fallback_model, max_items, parameters

    def fit(self, data: tg.Dataset) -> "PeerModel":
        self.user_ids, has_ratings = data.user_ids, len(data.rated) > 0
        target_ids = data.item_ids if has_ratings else data.user_ids
        edges = data.rated if has_ratings else data.stated
        shape = len(data.user_ids), len(target_ids)
        excluded = csr_matrix((np.ones(len(edges)), (edges.source, edges.target)), shape)
        if not has_ratings:
            excluded.setdiag(1)
            edges = edges[edges.value > 0]
        degrees = np.bincount(edges.target)
        columns = np.sort(np.argsort(-degrees, kind="stable")[: np.count_nonzero(degrees)][: self.max_items])
        self.matrix = csr_matrix((np.ones(len(edges)), (edges.source, edges.target)), shape)[:, columns]
        self.excluded, self.targets = excluded[:, columns], target_ids.ids[columns]
        self.score = PEERS[self.name].fit(self.matrix, **self.parameters)
        self.rank_fallback = self.fallback_model.recommend if has_ratings else self.fallback_model.suggest_trust
        return self

    def recommend(self, users: np.ndarray, n: int) -> pd.DataFrame:
        rows = self.user_ids.get_indices(users)
        is_known = np.append(self.matrix.getnnz(axis=1), 0)[rows] > 0
        lists = [self.rank_fallback(users[~is_known], n).iloc[:, :2].set_axis(["user", "item"], axis=1)]
        for block in np.array_split(rows[is_known], 1 + is_known.sum() // BLOCK_USER_COUNT):
            costs = -np.asarray(self.score(block))
            costs[self.excluded[block].nonzero()] = np.inf
            top = np.argpartition(costs, n, axis=1)[:, :n]
            top = np.take_along_axis(top, np.take_along_axis(costs, top, 1).argsort(axis=1), 1)
            lists.append(pd.DataFrame({"user": self.user_ids.ids[block.repeat(n)], "item": self.targets[top.ravel()]}))
        return pd.concat(frame for frame in lists if len(frame))

    def suggest_trust(self, users: np.ndarray, n: int) -> pd.DataFrame:
        return self.recommend(users, n).set_axis(["truster", "trustee"], axis=1)
