"""Each feature as a Python call, a command, and a query of the library, where it has one."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import trustgraph as tg
from trustgraph.client.graph import Graph


class FeatureCalls(NamedTuple):
    python: Callable[[], Any] | None
    command: list[Any] | None
    cypher: Callable[[], Any] | None = None


def build_feature_calls(graph: Graph, user: Any, other_user: Any, item: Any) -> dict[str, FeatureCalls]:
    """The calls of each feature, with all queries ordered before the first write."""
    bind_query, output_directory, picture_file = (
        partial(partial, graph.cypher),
        graph.home / "out",
        graph.home / "picture.html",
    )
    ratings_file, trust_file = graph.home / "ratings.csv", graph.home / "trust.csv"
    evaluation_options = {"split": "holdout", "baselines": False}
    return {
        "predict": FeatureCalls(
            partial(graph.predict, user, item),
            ["predict", user, item],
            bind_query("predict_rating", user=user, items=[item]),
        ),
        "recommend": FeatureCalls(
            partial(graph.recommend, user), ["recommend", user], bind_query("recommend", user=user)
        ),
        "suggest trust": FeatureCalls(
            partial(graph.suggest_trust, user), ["suggest-trust", user], bind_query("published_trust", user=user)
        ),
        "score a link": FeatureCalls(partial(graph.score, user, other_user), ["score", user, other_user]),
        "predict a sign": FeatureCalls(
            partial(graph.predict_sign, user, other_user), ["predict-sign", user, other_user]
        ),
        "explain": FeatureCalls(
            partial(graph.explain, user, item),
            ["explain", user, item],
            bind_query("behind_recommendation", user=user, item=item),
        ),
        "trusted": FeatureCalls(partial(graph.trusted, user), ["trusted", user], bind_query("trusted", user=user)),
        "trust between": FeatureCalls(
            partial(graph.trust_between, user, other_user),
            ["trust-between", user, other_user],
            bind_query("trust_between", truster=user, trustee=other_user),
        ),
        "similar users": FeatureCalls(
            partial(graph.similar_users, user), ["similar-users", user], bind_query("most_similar", user=user)
        ),
        "similar items": FeatureCalls(partial(graph.similar_items, item), ["similar-items", item]),
        "picture": FeatureCalls(
            lambda: graph.neighbourhood(user).save(picture_file),
            ["picture", user, picture_file],
            bind_query("neighbourhood", user=user),
        ),
        "reputation": FeatureCalls(graph.reputation, ["reputation", "-n", 10]),
        "status": FeatureCalls(graph.status, ["status"], bind_query("summary")),
        "evaluate UpTrust": FeatureCalls(
            partial(tg.evaluate, graph, "uptrust", **evaluation_options),
            ["evaluate", "--task", "ratings", "--model", "uptrust", "--split", "holdout", "--no-baselines"],
        ),
        "export": FeatureCalls(
            partial(graph.export, output_directory, "parquet", overwrite=True),
            ["export", output_directory, "--format", "parquet", "--overwrite"],
        ),
        "load again": FeatureCalls(
            partial(graph.load, ratings_file, trust_file), ["load", "--ratings", ratings_file, "--trust", trust_file]
        ),
        "rewire again": FeatureCalls(graph.rewire, ["rewire"], bind_query("rewire")),
        "rate": FeatureCalls(partial(graph.rate, user, item, 3), ["rate", user, item, 3]),
        "trust": FeatureCalls(
            partial(graph.trust, user, other_user),
            ["trust", user, other_user],
            bind_query("state_trust", truster=user, trustee=other_user),
        ),
        "recommend after a write": FeatureCalls(partial(graph.recommend, user), None),
        "RETURN 1": FeatureCalls(None, None, partial(graph.query, "RETURN 1")),
    }
