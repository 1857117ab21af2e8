"""Detects graphs that the models would misread, or read only in part."""

import logging
from collections.abc import Collection

from trustgraph.errors import GraphError
from trustgraph.graph_schema import DEFAULT_SCHEMA, DERIVED_TYPES, get_names
from trustgraph.store.database import Database
from trustgraph.store.schema_proposal import describe_graph

logger = logging.getLogger(__name__)


def validate_likes(database: Database) -> None:
    """Raise GraphError if edges without a rating have another property that could be one."""
    schema = database.schema
    if candidates := database.read("internal/find_foreign_ratings"):
        raise GraphError(
            f"No {schema.rating_type} edge has the property {schema.rating_property!r}, but "
            f"{candidates[0]['edge_count']:,} have {', '.join(repr(record['property']) for record in candidates)}. "
            "If that is the rating, name it as rating_property in a schema (--schema, or tg.GraphSchema). If the "
            "edges are likes, run `trustgraph run --likes` once (run(likes=True) in Python)."
        )


def validate_unweighted_links(database: Database) -> None:
    """Raise GraphError if links without a weight have another property that could state distrust."""
    schema = database.schema
    if candidates := database.read("internal/find_foreign_weights"):
        raise GraphError(
            f"No {schema.trust_type} edge has the property {schema.weight_property!r}, but "
            f"{candidates[0]['edge_count']:,} have a negative {candidates[0]['property']!r}. If that means distrust, "
            "give those edges the distrust type. Otherwise use a schema that has no weight_property."
        )


def validate_not_empty(database: Database) -> None:
    """Raise GraphError, with a proposed schema, if the graph has edges but none of a type in the schema."""
    ((labels, types, properties),) = database.read("internal/read_tokens")
    schema = database.schema
    foreign_types = [name for name in types if name not in DERIVED_TYPES]
    if foreign_types and not {schema.rating_type, schema.trust_type, schema.distrust_type} & set(types):
        raise GraphError(
            f"The graph has no (:{schema.user_label})-[:{schema.rating_type}]->(:{schema.item_label}) and no "
            f"{schema.trust_type} edge. {describe_graph(database, labels, foreign_types)}"
        )
    if not foreign_types or schema == DEFAULT_SCHEMA:
        return
    if schema.rating_type not in [*types, DEFAULT_SCHEMA.rating_type]:
        description = describe_graph(database, labels, foreign_types)
        raise GraphError(f"The schema's rating_type {schema.rating_type!r} matches no edge. {description}")
    for parameter, known in (("trust_type", types), ("time_property", properties), ("weight_property", properties)):
        if (name := getattr(schema, parameter)) not in [*known, None, getattr(DEFAULT_SCHEMA, parameter)]:
            logger.warning("The schema's %s %r matches nothing in the graph.", parameter, name)


def warn_if_empty(database: Database) -> None:
    """As `validate_not_empty`, for work that is also valid beside unrelated data."""
    try:
        validate_not_empty(database)
    except GraphError as error:
        logger.warning("%s", error)


def validate_first_write(database: Database) -> None:
    """Raise GraphError if the graph looks like an application's, and the client was given no schema.

    The write would add users under our names beside the application's, and store those names as the graph's schema.
    """
    if database.is_schema_explicit:
        warn_if_empty(database)
        return
    try:
        validate_not_empty(database)
    except GraphError as error:
        raise GraphError(
            f"{error}\n\nNothing was written. To write under the default names beside this data, pass "
            "schema=tg.GraphSchema(), or an empty file as --schema."
        ) from None


def validate_edge_labels(database: Database, loaded_types: Collection[str] = ()) -> None:
    """Warn of stated edges that the models ignore because of their nodes' labels.

    Raises GraphError if that is every rating that starts at a user, or if nothing is left to read. `loaded_types`
    are the schema's fields for the types of which the job is about to load valid edges.
    """
    if not loaded_types:
        validate_not_empty(database)
    schema, names = database.schema, get_names(database.schema)
    target_labels = {
        "rating_type": schema.item_label,
        "trust_type": schema.user_label,
        "distrust_type": schema.user_label,
    }
    (counts,) = database.read("internal/count_stated_edges")
    ignored_groups = {
        field: database.read("internal/find_ignored_edges", type=names[field], label=label)
        for field, label in target_labels.items()
        if len(set(counts[field])) > 1
    }
    ignored_counts = {
        field: sum(group["edge_count"] for group in ignored_groups.get(field, [])) for field in target_labels
    }
    read_types = {*loaded_types, *(field for field, count in ignored_counts.items() if count < counts[field][0])}
    for field, groups in ignored_groups.items():
        if not groups:
            continue
        source, target = ("".join(f":{label}" for label in labels) for labels in groups[0][:2])
        message = (
            f"{ignored_counts[field]:,} of {counts[field][0]:,} {names[field]} edges are ignored, such as "
            f"({source})-[:{names[field]}]->({target}). Only "
            f"(:{schema.user_label})-[:{names[field]}]->(:{target_labels[field]}) is read."
        )
        if not read_types or (field == "rating_type" and field not in read_types and counts[field][1]):
            raise GraphError(f"{message} {describe_graph(database, *database.read('internal/read_tokens')[0][:2])}")
        logger.warning(message)
