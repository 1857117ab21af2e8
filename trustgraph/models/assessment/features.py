"""The features of a pair, which need only the stated links from and to its two users."""

from typing import NamedTuple

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, pack_pair_keys
from trustgraph.models.runtime.jit import binary_search, get_row, kernel
from trustgraph.models.timeline import compute_ages

HALF_LIVES = (0.08, 0.01)  # as fractions of the links

# The columns. Those of a pair come first, then a record for each direction of each user's links.
INTERCEPT, REVERSE_FOR, REVERSE_AGAINST, CONTACTS_FOR, CONTACTS_AGAINST, ENEMIES_FOR, ENEMIES_AGAINST = range(7)
# Within a record: trust and distrust counts, without decay and at each half-life, the mean weight and the latest age.
MEAN_WEIGHT, LATEST_AGE, RECORD_WIDTH = 6, 7, 8
TRUSTEE_INCOMING, TRUSTER_OUTGOING, TRUSTEE_OUTGOING, TRUSTER_INCOMING, FEATURE_COUNT = range(7, 40, RECORD_WIDTH)
# The columns of the evidence.
STATED, SUPPORT_FOR, SUPPORT_AGAINST, CREDIBLE_FOR, CREDIBLE_AGAINST, EVIDENCE_COUNT = range(6)


class DatedLinks(NamedTuple):
    """One direction of the stated links."""

    links: Adjacency
    times: np.ndarray
    positions: np.ndarray  # on the training timeline, from 0 to below 1


class StatementGraph(NamedTuple):
    """The stated links of a Dataset, with an empty last row that UNKNOWN selects."""

    outgoing: DatedLinks
    incoming: DatedLinks
    is_admitted: np.ndarray
    weight_scale: float

    @classmethod
    def from_dataset(
        cls, data: Dataset, is_admitted: np.ndarray, timeline: np.ndarray, weight_scale: float
    ) -> "StatementGraph":
        """Index the links of `data`. With an empty `timeline`, all are equally old."""
        links, directions = data.stated, []
        positions = (1 - compute_ages(timeline, links.times).mean).clip(0, 1 - 1e-9) * (len(timeline) > 0)
        for rows, ends in (
            (data.by_truster, (links.source, links.target)),
            (data.by_trustee, (links.target, links.source)),
        ):
            order = np.argsort(pack_pair_keys(*ends))
            rows = rows._replace(indptr=np.append(rows.indptr, rows.indptr[-1]))
            directions.append(DatedLinks(rows, links.times[order], positions[order]))
        return cls(directions[0], directions[1], is_admitted, weight_scale)

    def has_links(self, users: np.ndarray) -> np.ndarray:
        """Return whether each user, who may be UNKNOWN, has a stated link in either direction."""
        outgoing, incoming = self.outgoing.links.indptr, self.incoming.links.indptr
        return (users >= 0) & ((outgoing[users + 1] > outgoing[users]) | (incoming[users + 1] > incoming[users]))


@kernel
def _find_weight(dated: DatedLinks, user: int, other: int, cutoff: float) -> float:
    """Return the signed weight of a link before `cutoff`, or 0."""
    others, weights = get_row(dated.links, user)
    index = binary_search(other, others)
    return weights[index] if index >= 0 and dated.positions[dated.links.indptr[user] + index] < cutoff else 0.0


@kernel
def _add_to_record(record: np.ndarray, weight: float, age: float) -> None:
    column = 1 if weight < 0 else 0
    record[column] += 1
    for index, half_life in enumerate(HALF_LIVES):
        if age < 20 * half_life:
            record[2 + 2 * index + column] += np.exp2(-age / half_life)
    record[MEAN_WEIGHT] += weight
    record[LATEST_AGE] = max(record[LATEST_AGE], -np.log10(age + 1e-3) / 3)


@kernel
def compute_features(
    graph: StatementGraph, trusters: np.ndarray, trustees: np.ndarray, cutoffs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and the evidence of each pair, from the other links before its cutoff.

    An incoming link is credible, and counts, only if its author is admitted or is trusted by the truster.
    """
    features, evidence = np.zeros((len(trusters), FEATURE_COUNT)), np.zeros((len(trusters), EVIDENCE_COUNT))
    row_count = len(graph.outgoing.links.indptr) - 1
    for pair in range(len(trusters)):
        truster, trustee, cutoff, row = (
            trusters[pair] % row_count,
            trustees[pair] % row_count,
            cutoffs[pair],
            features[pair],
        )
        for start in range(TRUSTEE_INCOMING, FEATURE_COUNT, RECORD_WIDTH):
            is_incoming, is_trustee = (
                start in (TRUSTEE_INCOMING, TRUSTER_INCOMING),
                start in (TRUSTEE_INCOMING, TRUSTEE_OUTGOING),
            )
            dated, record = graph.incoming if is_incoming else graph.outgoing, row[start : start + RECORD_WIDTH]
            user, counterpart = (trustee, truster) if is_trustee else (truster, trustee)
            for edge in range(dated.links.indptr[user], dated.links.indptr[user + 1]):
                other, weight = dated.links.indices[edge], dated.links.values[edge]
                if other == counterpart or dated.positions[edge] >= cutoff:
                    continue
                opinion = _find_weight(graph.outgoing, truster, other, cutoff) if start == TRUSTEE_INCOMING else 0.0
                if opinion != 0 and truster != trustee:
                    row[(CONTACTS_FOR if opinion > 0 else ENEMIES_FOR) + (weight < 0)] += 1
                if not is_incoming or opinion > 0 or graph.is_admitted[other]:
                    _add_to_record(record, weight / graph.weight_scale, 1 - dated.positions[edge] / cutoff)
            if start == TRUSTEE_INCOMING:
                evidence[pair, CREDIBLE_FOR], evidence[pair, CREDIBLE_AGAINST] = record[0], record[1]
            record[MEAN_WEIGHT] = np.tanh(record[MEAN_WEIGHT] / (record[0] + record[1] + 1))
            for column in range(MEAN_WEIGHT):
                record[column] = np.log1p(record[column])
        evidence[pair, STATED] = _find_weight(graph.outgoing, truster, trustee, cutoff)
        evidence[pair, SUPPORT_FOR], evidence[pair, SUPPORT_AGAINST] = row[CONTACTS_FOR], row[CONTACTS_AGAINST]
        for column in range(CONTACTS_FOR, ENEMIES_AGAINST + 1):
            row[column] = np.log1p(row[column])
        reverse_weight = _find_weight(graph.outgoing, trustee, truster, cutoff)
        row[INTERCEPT], row[REVERSE_FOR], row[REVERSE_AGAINST] = 1, reverse_weight > 0, reverse_weight < 0
    return features, evidence
