"""Assessments of pairs, and the explanation of one as signed paths."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustgraph.data.dataset import add_name_column, seconds_to_datetimes
from trustgraph.data.ids import Id, IdMap, to_id_array
from trustgraph.models.assessment import features as columns
from trustgraph.models.assessment.features import DatedLinks, StatementGraph
from trustgraph.models.explanation import Explanation


class Assessment(NamedTuple):
    """Each array has a row for each pair."""

    user_ids: IdMap  # of `graph`
    graph: StatementGraph
    terms: np.ndarray  # of the log-odds, by feature
    evidence: np.ndarray
    max_scores: np.ndarray  # NaN for an unknown trustee
    sources: np.ndarray

    def estimate_scores(self, terms: np.ndarray) -> np.ndarray:
        """Return the probabilities of trust that these terms give, whatever the trusters have stated."""
        return np.minimum((1 + np.tanh(terms.sum(axis=1) / 2)) / 2, self.max_scores)

    @property
    def scores(self) -> np.ndarray:
        """The probabilities of trust, which are certain where a truster has stated a link."""
        stated = self.evidence[:, columns.STATED]
        return np.where(stated == 0, self.estimate_scores(self.terms), stated > 0)


def build_trust_explanation(
    assessment: Assessment, truster: Id, trustee: Id, names: tuple[Mapping[Id, str], Mapping[Id, str]]
) -> Explanation:
    """Explain an assessment of one pair. Each kind of statement is added in turn, and its rows share the change."""
    table, terms = _tabulate_statements(assessment, truster, trustee), assessment.terms.copy()
    columns_by_reason = {
        "reverse": [columns.REVERSE_FOR, columns.REVERSE_AGAINST],
        "for": [columns.CONTACTS_FOR],
        "against": [columns.CONTACTS_AGAINST],
    }
    terms[:, np.concatenate(list(columns_by_reason.values()))] = 0
    baseline = estimate = assessment.estimate_scores(terms).item()
    changes = {}
    for reason, feature_columns in columns_by_reason.items():
        terms[:, feature_columns] = assessment.terms[:, feature_columns]
        previous_estimate, estimate = estimate, assessment.estimate_scores(terms).item()
        changes[reason] = estimate - previous_estimate
    score, reasons = assessment.scores.item(), table["reason"]
    if np.isnan(estimate):  # the truster's own statement, if any, is the whole score
        baseline, changes = np.nan if np.isnan(score) else 0.0, dict.fromkeys(changes, 0.0)
    contributions = reasons.map(changes | {"own": score - np.nan_to_num(estimate)}) / reasons.map(
        reasons.value_counts()
    )
    table.insert(table.columns.get_loc("path"), "contribution", contributions.astype(float))
    sentence = _summarize(assessment, estimate, *(names[0].get(user, user) for user in (truster, trustee)))
    table = add_name_column(table, "person", names[0])
    return Explanation(truster, table, sentence, baseline, trustee=trustee, score=score, names=names)


def _get_statements(dated: DatedLinks, user: int) -> dict[int, tuple[float, float]]:
    """Return the weight and time of each link of one row, by the index of its other user."""
    row = slice(*dated.links.indptr[[user, user + 1]]) if user >= 0 else slice(0)
    return dict(
        zip(dated.links.indices[row].tolist(), zip(dated.links.values[row], dated.times[row], strict=True), strict=True)
    )


def _tabulate_statements(assessment: Assessment, truster_id: Id, trustee_id: Id) -> pd.DataFrame:
    """Return the rows of the library query `trust_evidence`, in its order."""
    ids, graph = assessment.user_ids.ids, assessment.graph
    truster, trustee = assessment.user_ids.get_indices(to_id_array([truster_id, trustee_id])).tolist()
    given, received = _get_statements(graph.outgoing, truster), _get_statements(graph.incoming, trustee)
    rows = [
        (reason, *statement, np.nan, np.nan, path)
        for reason, statement, path in (
            ("own", given.get(trustee), [truster, trustee]),
            ("reverse", _get_statements(graph.outgoing, trustee).get(truster), [trustee, truster]),
        )
        if statement
    ]
    contacts = [user for user in received if truster != trustee and user in given and given[user][0] > 0]
    for contact in sorted(contacts, key=lambda user: (received[user][0] > 0, -abs(received[user][0]))):
        reason = "for" if received[contact][0] > 0 else "against"
        rows.append((reason, *received[contact], *given[contact], [truster, contact, trustee]))
    table = pd.DataFrame(rows, columns=["reason", "weight", "time", "contact_weight", "contact_time", "path"])
    table.insert(0, "person", ids[[path[-2] for path in table["path"]]])
    return table.assign(
        **{name: seconds_to_datetimes(table[name].to_numpy(float)) for name in ("time", "contact_time")},
        path=[ids[path].tolist() for path in table["path"]],
        links=[
            ["stated"] * (len(path) - 2) + ["stated" if weight > 0 else "distrust"]
            for path, weight in zip(table["path"], table["weight"], strict=True)
        ],
    )


def _summarize(assessment: Assessment, estimate: float, truster: Id, trustee: Id) -> str:
    source = assessment.sources.item()
    stated, support_for, support_against, credible_for, credible_against = assessment.evidence[0]
    if source == "unknown":
        return f"{trustee} is unknown: no credible user has stated trust or distrust, so there is no score."
    if source == "stated":
        verdict = (
            f"{truster} has stated {'trust in' if stated > 0 else 'distrust of'} {trustee}, with weight {stated:g}."
        )
        if np.isnan(estimate):
            return f"{verdict} No other credible user has stated trust or distrust."
        verdict += f" The other evidence alone gives a probability of trust of {estimate:.2f}."
    else:
        verdict = f"The probability that {truster} would trust rather than distrust {trustee} is {estimate:.2f}."
    sentence = (
        f"{verdict} Of the users whom {truster} trusts, {support_for:.0f} trust {trustee} and {support_against:.0f} "
        f"distrust them. Of all other credible users, those included, {credible_for:.0f} trust {trustee} and "
        f"{credible_against:.0f} distrust them."
    )
    if source == "unverified":
        sentence += f" No credible user trusts {trustee}, so the score is at most {assessment.max_scores.item():g}."
    if source == "fallback":
        sentence += f" {truster} has no stated link, so this is the result for a new user."
    return sentence
