"""Reads the papers' public datasets from a directory that the user provides."""

import logging
from pathlib import Path

from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError

logger = logging.getLogger(__name__)

SourcePaths = dict[str, str]  # relative paths, by Dataset argument


def read_datasets(directory: Path, paths_by_dataset: dict[str, SourcePaths]) -> dict[str, Dataset]:
    """Read each dataset whose files are in `directory`, plain or gzip-compressed, and warn about the others."""
    datasets, missing_messages = {}, []
    for name, files in paths_by_dataset.items():
        paths = {kind: _find_existing_path(directory / file) for kind, file in files.items()}
        if all(paths.values()):
            datasets[name] = Dataset(paths.get("ratings"), paths["trust"])
        else:
            missing_messages.append(f"{name} needs {' and '.join(str(directory / file) for file in files.values())}.")
    if not datasets:
        raise InputError(f"No data set was found. {' '.join(missing_messages)} See docs/papers.md for their sources.")
    for reason in missing_messages:
        logger.warning("Skipping a data set: %s", reason)
    return datasets


def _find_existing_path(path: Path) -> Path | None:
    return next((file for file in (path, path.with_name(f"{path.name}.gz")) if file.is_file()), None)
