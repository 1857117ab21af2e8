"""Under any sequence of loads, live writes and jobs, the stated data equals an in-memory model of the rules.

For a long run, set TRUSTGRAPH_STATEFUL_STEPS to the number of steps that each variant should take.
"""

import os
import time

import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

import trustgraph as tg
from tests.graph.merge_model import FUTURE_TIME, LIVE_TIME, PAST_TIMES, EdgeModel, drop_future
from tests.graphs import clear_graph, make_two_cluster_ratings, read_edges

STEP_COUNT = int(os.environ.get("TRUSTGRAPH_STATEFUL_STEPS", 60))
STEPS_PER_EXAMPLE = 30
STARTED = time.time()
AHEAD_OF_CLOCK = float(int(STARTED) + 80_000)  # valid, and later than any live write

users, items, scores = st.sampled_from("abcd"), st.sampled_from("wx"), st.integers(1, 5)
user_pairs = st.sampled_from([("a", "b"), ("a", "c"), ("b", "d"), ("c", "d"), ("d", "a")])
times = st.sampled_from([None, None, *PAST_TIMES, AHEAD_OF_CLOCK, FUTURE_TIME])
weights = st.sampled_from([0.5, 2, -1])
# A change to a file: a new (value, time) for the pair, or None, which deletes its row.
rating_changes = st.dictionaries(st.tuples(users, items), st.none() | st.tuples(scores, times), max_size=3)
link_changes = st.dictionaries(user_pairs, st.none() | st.tuples(st.none() | weights, times), max_size=2)


def to_frame(rows, columns):
    frame = pd.DataFrame([(*pair, value or 0, at) for pair, (value, at) in rows.items()], columns=[*columns, "time"])
    return frame.astype({"time": float}) if frame["time"].notna().any() else frame.drop(columns="time")


def to_model_time(stored):
    if pd.isna(stored):
        return None
    return LIVE_TIME if LIVE_TIME <= stored < AHEAD_OF_CLOCK else stored


class Machine(RuleBasedStateMachine):
    step_count = 0

    def __init__(self, graph, in_place):
        super().__init__()
        self.graph, self.in_place = graph, in_place
        clear_graph(graph)
        self.ratings, self.links, self.forgotten, self.has_metadata = EdgeModel(), EdgeModel(), set(), True
        # The ratings of item v are never changed, so those of a user who remains keep the graph timed.
        self.rating_file = {
            (u, i): (rating, PAST_TIMES[0] if i == "v" else None)
            for u, i, rating in make_two_cluster_ratings().to_numpy()
        }
        self.link_file = {("a", "b"): (2, None), ("c", "d"): (0.5, PAST_TIMES[1]), ("b", "c"): (2, None)}
        self.is_timed = False
        self.load({}, {}, False, False)
        self.rewire(0.1, 0.3)

    def initialize(self):
        """The first job or client write after a reset takes the graph's content as the base."""
        if not self.has_metadata:
            self.has_metadata = True
            self.ratings.base, self.links.base = dict(self.ratings.edges), dict(self.links.edges)
            self.is_timed = any(at for model in (self.ratings, self.links) for _, at in model.edges.values())

    @property
    def now(self):
        """Each live write has a time of its own."""
        return LIVE_TIME + Machine.step_count if self.is_timed else None

    @rule(
        rating_changes=rating_changes,
        link_changes=link_changes,
        sync=st.booleans(),
        overwrite=st.sampled_from([0, 0, 1]),
    )
    def load(self, rating_changes, link_changes, sync, overwrite):
        self.initialize()
        self.rating_file = {pair: row for pair, row in (self.rating_file | rating_changes).items() if row}
        self.link_file = {pair: row for pair, row in (self.link_file | link_changes).items() if row}
        self.graph.load(
            to_frame(self.rating_file, ["user", "item", "rating"]),
            to_frame(self.link_file, ["truster", "trustee", "weight"]),
            sync=sync,
            force=True,
            overwrite=bool(overwrite),
        )
        self.is_timed = True
        for model, rows in ((self.ratings, self.rating_file), (self.links, self.link_file)):
            blocked = {
                pair
                for pair, (_, at) in rows.items()
                if self.forgotten & {*pair} and (drop_future(at) or 0) < LIVE_TIME
            }
            model.load(rows, blocked, sync, overwrite)

    @rule(sync=st.booleans())
    def reload(self, sync):
        self.load({}, {}, sync, False)

    @rule(user=users, item=items, rating=scores)
    def rate(self, user, item, rating):
        self.initialize()
        self.graph.rate(user, item, rating)
        self.ratings.edges[user, item] = rating, self.now

    @rule(user=users, item=items)
    def unrate(self, user, item):
        self.initialize()
        assert self.graph.unrate(user, item) == ((user, item) in self.ratings.edges)
        self.ratings.withdraw((user, item))

    @rule(pair=user_pairs, weight=st.none() | weights, by_library=st.booleans())
    def state(self, pair, weight, by_library):
        self.graph.configure()  # a library query alone does not initialize a graph
        self.initialize()
        method, query = ("trust", "state_trust") if weight and weight > 0 else ("distrust", "state_distrust")
        method, query, value = (method, query, {"weight": weight}) if weight else ("untrust", "withdraw_trust", {})
        if by_library:
            self.graph.cypher(query, truster=pair[0], trustee=pair[1], **value)
        else:
            getattr(self.graph, method)(*pair, **value)
        if weight:
            self.links.edges[pair] = weight, self.now
        else:
            self.links.withdraw(pair)

    @rule(user=users, item=items, rating=st.none() | scores)
    def write_rating_in_plain_cypher(self, user, item, rating):
        if rating:
            self.graph.query(
                "MERGE (u:User {id: $u}) MERGE (i:Item {id: $i}) MERGE (u)-[r:RATED]->(i) SET r.rating = $rating",
                u=user, i=item, rating=rating,
            )  # fmt: skip
            self.ratings.edges[user, item] = rating, self.ratings.edges.get((user, item), (None, None))[1]
        else:
            self.graph.query("MATCH (:User {id: $u})-[r:RATED]->(:Item {id: $i}) DELETE r", u=user, i=item)
            self.ratings.edges.pop((user, item), None)

    @precondition(lambda self: not self.in_place)
    @rule(pair=user_pairs, action=st.sampled_from(["merge", "set", "delete"]))
    def write_link_in_plain_cypher(self, pair, action):
        weight, at = self.links.edges.get(pair, (None, None))
        if action == "delete":
            self.graph.query("MATCH (:User {id: $p[0]})-[r:TRUSTS|DISTRUSTS]->(:User {id: $p[1]}) DELETE r", p=pair)
            self.links.edges.pop(pair, None)
        elif weight is None or weight > 0:
            self.graph.query(
                "MERGE (a:User {id: $p[0]}) MERGE (b:User {id: $p[1]}) MERGE (a)-[r:TRUSTS]->(b) "
                f"{'ON CREATE' if action == 'merge' else ''} SET r.weight = 7",
                p=pair,
            )
            self.links.edges[pair] = weight if weight and action == "merge" else 7, at

    @rule(user=users)
    def forget(self, user):
        has_node = len(self.graph.query("MATCH (u:User {id: $id}) RETURN 1", id=user))
        is_in_base = any(user in pair for model in (self.ratings, self.links) for pair in model.base)
        assert self.graph.forget(user) == has_node
        if has_node or is_in_base:
            self.initialize()
            self.forgotten.add(user)
            for model in (self.ratings, self.links):
                model.remove_pairs(lambda pair: user in pair)

    @precondition(lambda self: self.forgotten)
    @rule(user=users)
    def remove_tombstone(self, user):
        assert self.graph.remove_tombstone(user) == (user in self.forgotten)
        self.forgotten.discard(user)

    @rule(alpha=st.sampled_from([-1, 0.1]), beta=st.sampled_from([0.3, 1]))
    def rewire(self, alpha, beta):
        self.initialize()
        self.graph.rewire(alpha, beta, min_shared=2, in_place=self.in_place)
        expected = tg.rewire(self.graph.pull(), alpha, beta, min_shared=2)
        assert self.graph.pull(rewired=True).fingerprint == expected.fingerprint
        if self.in_place:
            assert len(read_edges(self.graph, "TRUSTS")) == (expected.trust["weight"] > 0).sum()

    @rule(beta=st.sampled_from([0.3, 1]))
    def rewire_in_cypher(self, beta):
        self.graph.cypher("rewire_in_place" if self.in_place else "rewire", beta=beta)

    @rule()
    def publish(self):
        self.initialize()
        self.graph.publish(2, "trust", "rrmc", allow_shrink=True)
        assert not read_edges(self.graph, "RECOMMENDED").keys() & self.ratings.edges.keys()
        assert not read_edges(self.graph, "PREDICTED_TRUST").keys() & self.links.edges.keys()

    @rule()
    def restore(self):
        self.graph.restore()
        assert self.graph.pull(rewired=True).fingerprint == self.graph.pull().fingerprint

    @rule(everything=st.sampled_from([False, False, False, True]))
    def reset(self, everything):
        everything = everything and self.graph.schema == tg.GraphSchema()  # which any other schema refuses
        self.graph.reset(everything)
        self.ratings, self.links = (EdgeModel({} if everything else each.edges) for each in (self.ratings, self.links))
        self.forgotten, self.has_metadata = set(), False

    @invariant()
    def stated_data_equals_the_model(self):
        Machine.step_count += 1
        data = self.graph.pull()
        for frame, model in ((data.ratings, self.ratings), (data.trust, self.links)):
            seconds = [None if pd.isna(at) else at.timestamp() for at in frame.get("time", [None] * len(frame))]
            expected = {pair: (value, to_model_time(at)) for pair, (value, at) in model.edges.items()}
            rows = zip(frame.iloc[:, :3].to_numpy(object), map(to_model_time, seconds), strict=True)
            assert {(source, target): (value, at) for (source, target, value), at in rows} == expected
        if not self.in_place:  # plain Cypher sees exactly what was stated
            trusts = {pair: properties["weight"] for pair, properties in read_edges(self.graph, "TRUSTS").items()}
            assert trusts == {pair: weight for pair, (weight, _) in self.links.edges.items() if weight > 0}


@pytest.mark.parametrize("in_place", [False, True], ids=["default", "in_place"])
def test_stated_data_follows_the_model(graph, in_place, record_property):
    Machine.step_count = 0
    example_count = STEP_COUNT // STEPS_PER_EXAMPLE * 5 // 4 + 2  # some examples end early
    run_state_machine_as_test(
        lambda: Machine(graph, in_place),
        settings=settings(max_examples=example_count, stateful_step_count=STEPS_PER_EXAMPLE),
    )
    record_property("step_count", Machine.step_count)
    assert Machine.step_count >= STEP_COUNT
