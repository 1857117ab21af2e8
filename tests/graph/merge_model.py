"""The rules of docs/graph.md for stated data, on plain dicts. An edge or a row is (value, time); a time may be None."""

from dataclasses import dataclass, field

LIVE_TIME = 1.7e9  # stands for the clock: later than the PAST_TIMES, and earlier than a time just ahead of the clock
PAST_TIMES = [1.5e9, 1.6e9]
FUTURE_TIME = 4e9


@dataclass
class EdgeModel:
    """The ratings or the links. A row whose value is None withdraws its pair."""

    edges: dict = field(default_factory=dict)
    base: dict = field(default_factory=dict)
    tombstones: set = field(default_factory=set)

    def withdraw(self, pair):
        if self.edges.pop(pair, None):
            self.tombstones.add(pair)

    def has_live_change(self, pair):
        if pair not in self.base:
            return pair in self.edges or pair in self.tombstones
        (value, time), (base_value, base_time) = self.edges.get(pair, (None, None)), self.base[pair]
        return value != base_value or (value is not None and base_time not in (None, time))

    def get_time(self, pair):
        if pair in self.edges:
            return drop_future(self.edges[pair][1])
        base_value, base_time = self.base.get(pair, (None, None))
        times = [LIVE_TIME if pair in self.tombstones else None, None if base_value else drop_future(base_time)]
        return max(filter(None, times), default=None)

    def file_wins(self, pair, time):
        row_time, graph_time = drop_future(time), self.get_time(pair)
        if None not in (row_time, graph_time) and row_time != graph_time:
            return row_time > graph_time
        return pair in self.base or not self.has_live_change(pair)

    def load(self, rows, blocked_pairs, sync, overwrite):
        if sync:
            for pair in self.edges.keys() - rows.keys():
                if overwrite or not self.has_live_change(pair):
                    del self.edges[pair]
            for pair in self.base.keys() - rows.keys() - self.edges.keys():
                if self.base.pop(pair)[1] is None:
                    self.tombstones.discard(pair)
        for pair in rows.keys() - blocked_pairs:
            value, time = row = rows[pair]
            equals_base = pair in self.base and implies(row, self.base[pair], overwrite)
            edge = self.edges.get(pair, (None, None))
            equals_graph = implies(row, edge, overwrite) or (value is None and pair not in self.edges)
            is_applied = not equals_graph and (overwrite or (not equals_base and self.file_wins(pair, time)))
            if is_applied and value is None:
                del self.edges[pair]
            elif is_applied:
                keeps_edge = edge[0] is not None and (edge[0] < 0) == (value < 0)
                self.edges[pair] = value, time or (edge[1] if keeps_edge else None)
            if is_applied or not equals_base:
                self.base[pair] = edge if equals_graph and pair in self.edges and time else row
        self.tombstones -= self.edges.keys()

    def remove_pairs(self, is_removed):
        self.edges, self.base = ({k: v for k, v in d.items() if not is_removed(k)} for d in (self.edges, self.base))
        self.tombstones = {pair for pair in self.tombstones if not is_removed(pair)}


def implies(row, edge, overwrite):
    is_earlier = row[1] and row[1] < (drop_future(edge[1]) or 0) and not overwrite
    return row[0] == edge[0] and bool(row[1] in (None, edge[1]) or is_earlier)


def drop_future(time):
    return None if time == FUTURE_TIME else time
