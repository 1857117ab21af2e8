"""Rings of fake accounts in the trust graph, and their effect on reputation and sybil detection."""

from typing import NamedTuple

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges
from trustgraph.data.ids import IdMap
from trustgraph.errors import InputError

DEFAULT_RING_DEGREE = 3
MAX_RING_LINK_COUNT = 20_000_000


class RingShape(NamedTuple):
    """The links of a ring."""

    density: float | None  # the fraction of the other members that each trusts; None for DEFAULT_RING_DEGREE of them
    attack_link_count: int  # from distinct, uniformly random real users to random members
    camouflage_link_count: int  # from each member to real users


def add_ring(data: Dataset, size: int, shape: RingShape, rng: np.random.Generator) -> Dataset:
    """Add `size` users at the last indices, with links of the median weight. Every member also trusts the first."""
    real_count = len(data.user_ids)
    members = real_count + np.arange(size)
    degree = DEFAULT_RING_DEGREE if shape.density is None else max(round(shape.density * (size - 1)), 1)
    if (link_count := size * (degree + shape.camouflage_link_count)) > MAX_RING_LINK_COUNT:
        raise InputError(
            f"The ring would have {link_count:,} links, and the limit is {MAX_RING_LINK_COUNT:,}. "
            "Lower ring_density, camouflage_links or fake_share."
        )
    # The same offsets for all members give each the same numbers of links in and out, and offset 1 connects them.
    offsets = np.append(1, 2 + rng.permutation(max(size - 2, 0)))[:degree]
    victims = rng.permutation(real_count)[: shape.attack_link_count]
    pairs = [
        *((members, np.roll(members, -offset)) for offset in offsets),
        (members, np.full(size, real_count)),
        (victims, rng.choice(members, len(victims))),
        (
            members.repeat(shape.camouflage_link_count),
            rng.integers(real_count, size=size * shape.camouflage_link_count),
        ),
    ]
    sources, targets = (np.concatenate(ends).astype(np.int32) for ends in zip(*pairs, strict=True))
    trust_weights = data.stated.value[data.stated.value > 0]
    weight = np.median(trust_weights) if len(trust_weights) else 1.0
    links = Edges(sources, targets, np.full(len(sources), weight))[sources != targets]

    # These ids sort after all others, so they are unique and the real users keep their indices.
    prefix = max(data.user_ids.texts, default="")
    user_ids = IdMap(data.user_ids.integers, data.user_ids.texts + [f"{prefix}~fake-{each:09}" for each in range(size)])
    attacked_data = Dataset.from_edges(user_ids, data.item_ids, data.rated, append_attack_edges(data.stated, links))
    attacked_data.items = data.items
    return attacked_data


def append_attack_edges(real_edges: Edges, *attack_edges: Edges) -> Edges:
    """Concatenate the edges, keeping the first of each pair. Attack edges get the latest real time."""
    edges = Edges.concatenate(real_edges, *attack_edges)
    if edges.time is not None:
        edges.time[len(real_edges) :] = np.fmax.reduce(real_edges.times, initial=0)
    if edges.first_time is not None:
        edges.first_time[len(real_edges) :] = edges.times[len(real_edges) :]
    return edges[np.sort(np.unique(edges.pairs, return_index=True)[1])]


def measure_ring(data: Dataset, real_count: int) -> dict[str, float]:
    """Return the best rank of a member as a fraction of all users, and how well one sybil group matches the ring."""
    from trustgraph.models.reputation import compute_reputation, compute_reputation_with_groups

    default, plain = compute_reputation_with_groups(data), compute_reputation(data, method="pagerank")
    is_member, is_plain_member = (
        data.user_ids.get_indices(table["user"].to_numpy()) >= real_count for table in (default, plain)
    )
    hit_counts = default["sybil_group"][is_member].value_counts()
    hit_count = hit_counts.max() if len(hit_counts) else 0
    return {
        "reputation_rank": default["rank"][is_member].min() / len(default),
        "pagerank_rank": plain["rank"][is_plain_member].min() / len(plain),
        "ring_precision": hit_count / (default["sybil_group"] == hit_counts.idxmax()).sum() if hit_count else 0.0,
        "ring_recall": hit_count / is_member.sum(),
    }
