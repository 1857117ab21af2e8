"""The model file format: a NumPy archive of plain arrays with a JSON header, and no pickle.

The string keys in this module define the format, and must not change when a Python name does.
"""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from os import PathLike
from typing import Any, ClassVar, Protocol, get_type_hints

import numpy as np
import pandas as pd

from trustgraph.data.arguments import to_path
from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, Edges
from trustgraph.data.ids import IdMap
from trustgraph.data.io.atomic import atomic_write
from trustgraph.errors import InputError, TrustGraphError
from trustgraph.models.mapped_archive import map_archive, write_archive
from trustgraph.models.validation import validate_dataset
from trustgraph.version import __version__

FORMAT_VERSION = 2
_FITTED_PARAMS_PREFIX = "learned/"
_DERIVED_PREFIX = "derived/"  # only the release that wrote these keys reads them, and only when it maps the file
_ADJACENCY_KEYS = ("starts", "targets", "values")  # of the CSR indptr, indices and values, in that order
# Each of these maps a stored key to a Python attribute.
_EDGE_FIELDS = {name: name for name in ("source", "target", "value", "time", "count", "first_time")}
_DATASET_IDS = {"user_ids": "user_ids", "item_ids": "item_ids"}
_DATASET_EDGES = {"rated": "rated", "stated": "stated", "links": "links"}
_DATASET_ADJACENCIES = {  # redundant, but stored so that loading sorts nothing
    "by_user": "by_user",
    "by_item": "by_item",
    "by_truster": "by_truster",
    "by_trustee": "by_trustee",
}


class SerializableModel(Protocol):
    """The attributes of a model that its file contains."""

    name: ClassVar[str]
    options: dict[str, Any]
    data: Dataset
    fitted_params: dict[str, np.ndarray]


def convert_adjacency_to_arrays(adjacency: Adjacency, prefix: str) -> dict[str, np.ndarray]:
    """Return the arrays of `adjacency` under their keys in a model file."""
    return {prefix + key: array for key, array in zip(_ADJACENCY_KEYS, adjacency, strict=True)}


def read_adjacency(arrays: Mapping[str, np.ndarray], prefix: str) -> Adjacency:
    """Invert `convert_adjacency_to_arrays`."""
    return Adjacency(*(arrays[prefix + key] for key in _ADJACENCY_KEYS))


def _get_mapped_properties(model: Any) -> dict[str, type]:
    """Return the types of the cached properties that take a pass over the data: named tuples of arrays, by name."""
    return getattr(model, "_mapped_properties", {})


def _flatten_tuple(value: Any, key: str) -> dict[str, np.ndarray]:
    if isinstance(value, np.ndarray):
        return {key: value}
    parts = (_flatten_tuple(field, f"{key}/{name}") for name, field in value._asdict().items())
    return {name: array for part in parts for name, array in part.items()}


def _read_tuple(arrays: Mapping[str, np.ndarray], key: str, value_type: type) -> Any:
    """Invert `_flatten_tuple`."""
    if key in arrays:
        return arrays[key]
    return value_type(
        *(_read_tuple(arrays, f"{key}/{name}", each) for name, each in get_type_hints(value_type).items())
    )


def save_model(
    model: SerializableModel, path: str | PathLike[str], metadata: dict | None = None, for_mapping: bool = False
) -> None:
    """Write a fitted model atomically, with any JSON `metadata`. Only the owner may read it: it contains all data.

    `for_mapping` adds the derived arrays that a first query would otherwise compute.
    """
    if not type(model).__module__.startswith(f"{__package__}."):
        raise InputError(
            f"Cannot save {type(model).__name__}: a model file contains no code, so it can store only the "
            "built-in model classes, not a subclass. Use pickle for a subclass."
        )
    header = {"format": FORMAT_VERSION, "model": model.name, "options": model.options, "note": metadata}
    arrays: dict[str, Any] = {_FITTED_PARAMS_PREFIX + key: array for key, array in model.fitted_params.items()}
    arrays |= _convert_dataset_to_arrays(model.data) | {"header": _encode_json(header)}
    for name in _get_mapped_properties(model) if for_mapping else ():
        arrays |= _flatten_tuple(getattr(model, name), _DERIVED_PREFIX + name)
    path = to_path(path)
    try:
        with atomic_write(path) as temporary_path, temporary_path.open("wb") as file:
            temporary_path.chmod(0o600)
            write_archive(file, arrays)
            file.flush()
            os.fsync(file.fileno())  # or a power loss could leave an intact name over missing data
    except OSError as error:
        raise InputError(f"Cannot write the model to {path}: {error.strerror}.") from error


def _convert_dataset_to_arrays(data: Dataset) -> dict[str, np.ndarray]:
    id_maps = {key: getattr(data, attribute) for key, attribute in _DATASET_IDS.items()}
    arrays = {f"{key}/integers": ids.integers for key, ids in id_maps.items()}
    for key, attribute in _DATASET_EDGES.items():
        if key != "links" or data.links is not data.stated:
            columns = {
                f"{key}/{name}": getattr(getattr(data, attribute), field) for name, field in _EDGE_FIELDS.items()
            }
            arrays |= {name: column for name, column in columns.items() if column is not None}
    for key, attribute in _DATASET_ADJACENCIES.items():
        arrays |= convert_adjacency_to_arrays(getattr(data, attribute), f"{key}/")
    texts = {key: ids.texts for key, ids in id_maps.items()} | {"names": [list(names.items()) for names in data.names]}
    if data.items is not None:
        item_columns = [[name, column.tolist()] for name, column in data.items.items()]
        arrays["item_attributes"] = _encode_json(item_columns, default=_encode_cell)
    return arrays | {"texts": _encode_json(texts)}


class ModelFile:
    """An open model file. Each array is read on demand, which also verifies its checksum, unless `is_mapped`."""

    def __init__(self, header: dict[str, Any], archive: Mapping[str, np.ndarray], is_mapped: bool) -> None:
        self.model_name, self.options, self.metadata = header["model"], header["options"], header["note"]
        self._archive, self._is_mapped = archive, is_mapped

    def read_fitted_params(self) -> dict[str, np.ndarray]:
        """Read the model's fitted arrays, which the caller must validate."""
        return self._read_arrays(_FITTED_PARAMS_PREFIX)

    def read_model(self, model_class: Callable[..., Any]) -> Any:
        """Read and validate the model, whose class `model_name` names."""
        model = model_class(**self.options)
        model.data, model.fitted_params = self.read_dataset(), self.read_fitted_params()
        if not self._is_mapped:
            model._validate_fitted_params()
        elif derived := self._read_arrays(_DERIVED_PREFIX):
            for name, value_type in _get_mapped_properties(model).items():
                vars(model)[name] = _read_tuple(derived, name, value_type)  # fills the cached property
        return model

    def read_dataset(self) -> Dataset:
        """Read and validate the training data."""
        archive, texts = self._archive, _decode_json(self._archive["texts"])
        fields: dict[str, Any] = {
            attribute: IdMap(archive[f"{key}/integers"], texts[key]) for key, attribute in _DATASET_IDS.items()
        }
        for key, attribute in _DATASET_EDGES.items():
            if columns := self._read_arrays(f"{key}/"):
                fields[attribute] = Edges(**{_EDGE_FIELDS[name]: column for name, column in columns.items()})
        data = Dataset.from_edges(**fields)
        data.users, data.items = (
            pd.DataFrame(names, columns=["id", "name"], dtype=object) if names else None for names in texts["names"]
        )
        if "item_attributes" in archive:
            item_columns = json.loads(archive["item_attributes"].tobytes(), object_hook=_decode_cell)
            data.items = pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in item_columns})
        for key, attribute in _DATASET_ADJACENCIES.items():
            vars(data)[attribute] = read_adjacency(archive, f"{key}/")  # fills the cached property
        if not self._is_mapped:
            validate_dataset(data)
        return data

    def _read_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {key.removeprefix(prefix): self._archive[key] for key in self._archive if key.startswith(prefix)}


def compute_signature(status: os.stat_result) -> str:
    """Return a text that changes with any write to the file of `status`, its replacement, or an upgrade."""
    return f"{__version__} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


@contextmanager
def open_model_file(path: str | PathLike[str], signature: str | None = None) -> Iterator[ModelFile]:
    """Open a model file. An unexpected exception in the `with` block is reported as a corrupt file.

    A file that still has the `signature` that it had after `save_model` is memory-mapped, and not validated.
    """
    try:
        file = to_path(path).open("rb")
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
    try:
        with file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            header = _decode_json(archive["header"])
            if header["format"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} is a model in format {header['format']}, and this trustgraph reads format "
                    f"{FORMAT_VERSION}. Upgrade trustgraph, or fit the model again."
                )
            is_mapped = signature == compute_signature(os.fstat(file.fileno()))
            yield ModelFile(header, map_archive(file) if is_mapped else archive, is_mapped)
    except TrustGraphError:
        raise
    except Exception as error:  # zipfile, NumPy and json raise nearly any exception type on corrupt input
        raise InputError(f"{path} is corrupt or is not a trustgraph model. Fit and save it again.") from error


def load_dataset(path: str | PathLike[str], signature: str | None = None) -> Dataset:
    """Load only the training data of a saved model."""
    with open_model_file(path, signature) as file:
        return file.read_dataset()


def read_metadata(path: str | PathLike[str]) -> dict | None:
    """Read the `metadata` that was passed to `save_model`, without loading the model."""
    with open_model_file(path) as file:
        return file.metadata


def _encode_json(value: Any, default: Callable[[Any], Any] = str) -> np.ndarray:
    return np.frombuffer(json.dumps(value, default=default).encode(), np.uint8)


def _encode_cell(cell: Any) -> Any:
    """Convert an attribute value that JSON lacks."""
    if isinstance(cell, np.ndarray | np.generic):
        return cell.tolist()
    if cell is pd.NA or cell is pd.NaT:
        return None
    if isinstance(cell, date):
        return {"datetime" if isinstance(cell, datetime) else "date": cell.isoformat()}
    return str(cell)


def _decode_cell(cell: dict[str, Any]) -> Any:
    """Invert `_encode_cell`."""
    for key, date_class in (("datetime", datetime), ("date", date)):
        if cell.keys() == {key}:
            return date_class.fromisoformat(cell[key])
    return cell


def _decode_json(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())
