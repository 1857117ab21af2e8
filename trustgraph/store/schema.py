"""What trustgraph keeps in a graph about itself: the (:TrustGraph) metadata node and the constraints."""

import json
import secrets
import uuid
from dataclasses import asdict, dataclass, field, fields
from functools import lru_cache
from typing import Any

from trustgraph.errors import GraphError
from trustgraph.graph_schema import DEFAULT_SCHEMA, GraphSchema, get_label_and_id
from trustgraph.settings import Settings
from trustgraph.store.database import Database

FORMAT_VERSION = 2


@dataclass(frozen=True)
class GraphMetadata:
    """The (:TrustGraph) node, whose properties have these names. The defaults describe a graph before any job."""

    settings: Settings = field(default_factory=Settings)
    format: int | None = None
    generation: str | None = None  # changes when saved models must be deleted, as after `forget`
    epoch: str | None = None  # changes, with the generation, when earlier models must not even rank items
    salt: str = field(default_factory=lambda: secrets.token_hex(16))  # of the id hashes; new until it is stored
    in_place: bool = False  # whether rewiring adds and drops the TRUSTS edges themselves
    likes: bool = False  # whether the user has said that RATED edges without a rating are likes
    migrating: bool = False  # whether links of format 1 are still to be converted
    has_repeats: bool = False  # whether a rating may have `count` and `first_time`
    published_counts: list[int] | None = None  # of the ratings, links and eligible items at the last publish
    published_where: str | None = None  # its item filter, as JSON
    published_options: str | None = None  # its models and list length
    published_hash: str | None = None  # of all its inputs
    compared: Any = None  # when a job or a query last computed the SIMILAR edges

    @property
    def exists(self) -> bool:
        return self.format is not None


def read_metadata(database: Database) -> GraphMetadata:
    return read_metadata_and_token(database)[0]


def read_metadata_and_token(database: Database) -> tuple[GraphMetadata, str]:
    """Read the metadata and the change token in one round trip."""
    records, change_token = database.read_with_change_token("internal/read_metadata")
    return parse_metadata(database, [record["settings"] for record in records]), change_token


def parse_metadata(database: Database, nodes: list[dict[str, Any]]) -> GraphMetadata:
    """Parse the properties of the metadata node, if there is one, and make `database` use the stored schema."""
    if not nodes:
        return GraphMetadata()
    stored = nodes[0]
    if stored.get("format") not in range(1, FORMAT_VERSION + 1):
        raise GraphError(
            f"This graph has format version {stored.get('format')}, and this release of trustgraph reads "
            f"versions up to {FORMAT_VERSION}. Upgrade trustgraph."
        )
    schema = parse_schema(stored.get("schema"))
    if database.is_schema_explicit and schema != database.schema:
        differences = [
            f"{name} is {value!r}, not {getattr(database.schema, name)!r}"
            for name, value in asdict(schema).items()
            if value != getattr(database.schema, name)
        ]
        raise GraphError(
            f"This graph was set up with another schema: its {'; '.join(differences)}. Leave the schema out to use "
            "the stored one, and `reset` to change it."
        )
    database.schema = schema
    values: dict[str, Any] = {setting.name: stored.get(setting.name) for setting in fields(Settings)}
    settings = Settings(**values | {"where": json.loads(values["where"] or "null")})
    known = {each.name: stored[each.name] for each in fields(GraphMetadata) if each.name in stored}
    return GraphMetadata(settings, **known)


@lru_cache(maxsize=8)
def parse_schema(stored: str | None) -> GraphSchema:
    return GraphSchema(**json.loads(stored or "{}"))


def serialize_metadata(properties: dict[str, Any]) -> dict[str, Any]:
    """Convert the values that are maps, which a property cannot be, to JSON."""
    return {name: json.dumps(value) if isinstance(value, dict) else value for name, value in properties.items()}


def create_generation(*, new_epoch: bool = False) -> dict[str, str]:
    """Return the metadata properties that invalidate saved models, and with `new_epoch` those in memory too."""
    generation = str(uuid.uuid4())
    return {"generation": generation} | ({"epoch": generation} if new_epoch else {})


def to_properties(metadata: GraphMetadata, schema: GraphSchema) -> dict[str, Any]:
    """Return the properties of a new metadata node in the current format."""
    return serialize_metadata(
        {
            "format": FORMAT_VERSION,
            "schema": None if schema == DEFAULT_SCHEMA else asdict(schema),
            "salt": metadata.salt,
            "in_place": metadata.in_place,
            **create_generation(new_epoch=True),
            **asdict(metadata.settings),
        }
    )


def _read_indexed_properties(database: Database) -> set[tuple[str, str]]:
    return {(record["label"], record["property"]) for record in database.write("internal/find_indexed_labels")}


def ensure_lock_constraint(database: Database) -> None:
    if ("TrustGraphLock", "id") not in _read_indexed_properties(database):
        database.write("internal/constrain_lock")


def ensure_id_indexes(database: Database) -> None:
    """Index the ids that are not indexed yet. Only under our own schema is that a uniqueness constraint."""
    indexed = _read_indexed_properties(database)
    for entity in ("user", "item"):
        if get_label_and_id(database.schema, f"{entity}s") in indexed:
            continue
        if database.schema == DEFAULT_SCHEMA:
            database.write(f"internal/constrain_{entity}")
        else:
            database.write(f"internal/index_{entity}")
            database.write("internal/await_index", name=f"trustgraph_{entity}_index")


def drop_id_indexes(database: Database) -> None:
    for entity in ("user", "item"):
        database.write("internal/drop_constraint", name=f"trustgraph_{entity}_id")
        database.write("internal/drop_index", name=f"trustgraph_{entity}_index")
