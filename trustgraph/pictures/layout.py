"""Edge selection and a layered layout: columns by hops from the focus, so that no names overlap."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import networkx as nx

from trustgraph.data.ids import Id

MAX_NODE_COUNT = 70
MAX_EDGE_COUNT = 120

Position = tuple[int, float]  # column, row


class Node(NamedTuple):
    id: Id
    is_item: bool
    name: str


class Edge(NamedTuple):
    source: Node
    target: Node
    kind: str
    label: str


def select_edges(edges: list[Edge], focus: Node) -> list[Edge]:
    """Select edges round-robin by kind, each with its path from `focus`, up to the node and edge limits."""
    graph = _build_graph(edges, focus)
    paths = nx.shortest_path(graph, focus)
    group_counts: Counter[tuple[str, bool]] = Counter()

    def get_rank_in_group(edge: Edge) -> int:
        group = edge.kind, edge.target == focus
        group_counts[group] += 1
        return group_counts[group]

    selected: set[Edge] = set()
    for edge in sorted(edges, key=get_rank_in_group):
        extended = selected | {edge} | {graph.edges[hop]["edge"] for hop in pairwise(paths.get(edge.source, []))}
        if len(extended) > MAX_EDGE_COUNT or len({node for edge in extended for node in edge[:2]}) > MAX_NODE_COUNT:
            break
        selected = extended
    return [edge for edge in dict.fromkeys(edges) if edge in selected]


def compute_layout(edges: list[Edge], focus: Node) -> tuple[dict[Node, Position], dict[Edge, list[Position]]]:
    """Return each node's position and each edge's route, which has its own row in every column that it crosses."""
    columns = _assign_columns(edges, focus)
    vertices_by_column: defaultdict[int, dict[Hashable, None]] = defaultdict(dict, {0: {focus: None}})
    routes: dict[Edge, list[Hashable]] = {}
    adjacency = nx.empty_graph([focus])
    for edge in edges:
        first, last = columns[edge.source], columns[edge.target]
        crossed = range(first, last, 1 if first < last else -1)[1:]
        routes[edge] = [edge.source, *((edge, column) for column in crossed), edge.target]
        nx.add_path(adjacency, routes[edge])
        for vertex, column in zip(routes[edge], [first, *crossed, last], strict=True):
            vertices_by_column[column][vertex] = None

    positions: dict[Hashable, Position] = {}

    def get_barycenter(vertex: Hashable) -> float:
        return fmean([positions[other][1] for other in adjacency[vertex] if other in positions] or [0])

    for column in sorted(vertices_by_column, key=abs):
        for row, vertex in enumerate(sorted(vertices_by_column[column], key=get_barycenter)):
            positions[vertex] = column, row - (len(vertices_by_column[column]) - 1) / 2
    return (
        {node: positions[node] for node in columns},
        {edge: [positions[vertex] for vertex in route] for edge, route in routes.items()},
    )


def _build_graph(edges: list[Edge], focus: Node) -> nx.DiGraph:
    graph = nx.DiGraph((edge.source, edge.target, {"edge": edge}) for edge in reversed(edges))
    graph.add_node(focus)
    return graph


def _assign_columns(edges: list[Edge], focus: Node) -> dict[Node, int]:
    """Put users reachable from `focus` to its right, then their items, and all other nodes to its left."""
    graph = _build_graph(edges, focus)
    users = graph.subgraph(node for node in graph if not node.is_item)
    hops = nx.shortest_path_length(users, focus)
    item_column = max(hops.values()) + 1
    items = {edge.target: item_column for edge in edges if edge.target.is_item and edge.source != focus}
    return dict.fromkeys(graph, -1) | hops | items
