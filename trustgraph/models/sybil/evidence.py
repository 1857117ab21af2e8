"""Scores the groups of a partition, and tabulates the evidence against each."""

import numpy as np
import pandas as pd

from trustgraph.data.dataset import Dataset, seconds_to_datetimes
from trustgraph.data.edges import pack_pair_keys
from trustgraph.models.sybil.config import SybilConfig
from trustgraph.models.sybil.detection import NO_GROUP, count_by_group, count_members, find_inside_links


def tabulate_groups(data: Dataset, groups: np.ndarray, min_score: float, config: SybilConfig) -> pd.DataFrame:
    """Return a row for each member of a group that scores at least `min_score`, by descending score.

        score = links_inside / (links_inside + links_in) * size / (size + half_score_size)
                * (1 - 0.5 ** (pairs / size)) * (1 - duration_weight * duration)

    `pairs` counts the pairs of members with trust in either direction: about `size` in a hub with its customers.
    `duration` is the fraction of the other dated links that were made while the middle 80% of the group's were.
    """
    user_count, links = len(groups), data.stated
    is_trust, is_inside = links.value > 0, find_inside_links(links, groups)
    inside, entering = links[is_trust & is_inside], links[is_trust & ~is_inside & (groups[links.target] != NO_GROUP)]
    counts = {
        "size": count_members(groups),
        "links_inside": count_by_group(groups[inside.target], user_count),
        "links_in": count_by_group(groups[entering.target], user_count),
        "links_out": count_by_group(groups[links.source[is_trust & ~is_inside]], user_count),
        "distrust_in": count_by_group(groups[links.target[~is_trust & ~is_inside]], user_count),
        "distrust_out": count_by_group(groups[links.source[~is_trust & ~is_inside]], user_count),
    }
    table = pd.DataFrame(counts)[counts["size"] > 0]
    inside_times, entering_times = (pd.Series(each.times).groupby(groups[each.target]) for each in (inside, entering))
    timeline = np.sort(links.times[~is_inside & ~np.isnan(links.times)])
    start, end = (np.searchsorted(timeline, inside_times.quantile(q).reindex(table.index)) for q in (0.1, 0.9))
    isolation = table["links_inside"] / (table["links_inside"] + table["links_in"])
    size_factor = table["size"] / (table["size"] + config.half_score_size)
    is_pair = (inside.source < inside.target) | ~np.isin(pack_pair_keys(inside.target, inside.source), inside.pairs)
    cohesion = 1 - 0.5 ** (count_by_group(groups[inside.target[is_pair]], user_count)[table.index] / table["size"])
    duration = (end - start) / max(len(timeline), 1)
    table.insert(0, "score", isolation * size_factor * cohesion * (1 - config.duration_weight * duration))
    times = {
        "first_time": inside_times.min(),
        "last_time": inside_times.max(),
        "first_in_time": entering_times.min(),
        "last_in_time": entering_times.max(),
    }
    for name, seconds in times.items():
        table[name] = seconds_to_datetimes(seconds.reindex(table.index).to_numpy(float))

    members = np.flatnonzero(np.isin(groups, table.index[table["score"] >= min_score]))
    member_scores, first_members = table["score"].loc[groups[members]], pd.factorize(groups[members])[0]
    members = members[np.lexsort((first_members, -member_scores.to_numpy()))]
    ids = pd.DataFrame({"group": pd.factorize(groups[members])[0] + 1, "user": data.user_ids.ids[members]})
    return ids.join(table.loc[groups[members]].reset_index(drop=True))
