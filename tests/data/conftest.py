import pytest

import trustgraph as tg


@pytest.fixture
def read_dataset(tmp_path):
    """Returns a function that saves text or bytes to a file and reads it as a source of `kind`."""

    def save_and_read(content, kind="ratings", name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tg.Dataset(**{kind: path}, **options)

    return save_and_read


@pytest.fixture
def read_rows(read_dataset):
    """Returns a function that reads file content as a list of rows."""

    def save_and_read_rows(content, kind="ratings", **options):
        return getattr(read_dataset(content, kind, **options), kind).astype(object).to_numpy().tolist()

    return save_and_read_rows


@pytest.fixture
def get_error_message(read_dataset):
    """Returns a function that reads invalid file content and returns the error message."""

    def save_and_get_error(content, *arguments, **options):
        with pytest.raises(tg.TrustGraphError) as caught:
            read_dataset(content, *arguments, **options)
        return str(caught.value)

    return save_and_get_error
