"""Formats that their first bytes identify: Matrix Market, KONECT, and those that are not supported."""

import io
import re
from collections.abc import Callable

from trustgraph.data.io.decoding_limits import DecodingBudget
from trustgraph.data.io.formats.delimited import read_delimited
from trustgraph.data.io.formats.frames import sparse_to_table
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.table import Table
from trustgraph.errors import InputError

_MATRIX_MARKET_BANNER = re.compile(rb"(?i)\s*%+ ?MatrixMarket")  # many published files have a single %
_KONECT_HEADER = re.compile(rb"\s*%[ \t]*(sym|asym|bip)[ \t,;]+(\w+)")
_SAVE_AS_TABLE = "Save the table as CSV, .xlsx or Parquet."
_READ_WITH_NETWORKX = "Read it with NetworkX and pass the graph, or save its edges as CSV."
_READ_IN_PYTHON = "Read it in Python and pass the frame or sparse matrix, or save the table as CSV or Parquet."
# The name, suffixes, first bytes and remedy of each unsupported format.
_UNSUPPORTED_FORMATS = (
    ("GraphML", ".graphml", rb"(?s)\s*<.*<graphml", _READ_WITH_NETWORKX),
    ("GEXF", ".gexf", rb"(?s)\s*<.*<gexf", _READ_WITH_NETWORKX),
    ("GML", ".gml", rb"(Creator .*\s+)?graph\s+\[\s", _READ_WITH_NETWORKX),
    ("Pajek", ".paj", rb"(?i)\*(vertices|network) ", _READ_WITH_NETWORKX),
    ("Graphviz DOT", ".dot .gv", rb"(strict )?(di)?graph\b[^\n,]*\{", _READ_WITH_NETWORKX),
    ("MATLAB", ".mat", rb"MATLAB \d", _READ_IN_PYTHON),
    ("NumPy", ".npy .npz", rb"\x93NUMPY", _READ_IN_PYTHON),
    ("pickle", ".pkl .pickle .gpickle .pt", rb"\x80[\x02-\x05]", _READ_IN_PYTHON),
    ("HDF5", ".h5 .hdf5", rb"\x89HDF", _READ_IN_PYTHON),
    ("Arrow IPC (Feather)", ".arrow .feather .ipc", rb"ARROW1", _READ_IN_PYTHON),
    ("ORC", ".orc", rb"ORC[\x00-\x08\x11]", _READ_IN_PYTHON),
    ("Avro", ".avro", rb"Obj\x01", _READ_IN_PYTHON),
    ("R data", ".rds .rdata .rda", rb"RDX\d\n", _SAVE_AS_TABLE),
    ("SQLite", ".sqlite .sqlite3", rb"SQLite format 3", _SAVE_AS_TABLE),
    ("DuckDB", ".duckdb", rb"(?s).{8}DUCK[\x00-\x7f]\x00", _SAVE_AS_TABLE),
    ("SQL or Cypher", ".sql .cypher", rb"PGDMP|--\s+(--\s+)?\w+ (database )?dump", _SAVE_AS_TABLE),
    ("HTML or XML", ".html .htm .xml", rb"(?i)\s*<(\?xml|!doctype|html)", _SAVE_AS_TABLE),
    ("PDF", ".pdf", rb"%PDF-", _SAVE_AS_TABLE),
    ("Excel 97", ".xls", rb"\xd0\xcf\x11\xe0", _SAVE_AS_TABLE),
    ("OpenDocument, Numbers or binary Excel", ".ods .numbers .xlsb", rb"(?!)", _SAVE_AS_TABLE),
    ("archive", ".tar .tgz .7z .rar", rb"(?s).{257}ustar", "Extract it, and pass the file to read."),
    ("Parquet", "", rb"PAR1\x15", "End its name in .parquet."),
    ("gzip", "", rb"\x1f\x8b", "End its name in .gz."),
    ("ZIP", "", rb"PK\x03\x04", "End its name in .xlsx for a workbook, or else in .zip."),
)


def validate_supported_format(source: str, content: bytes, suffix: str) -> None:
    matches = [entry for entry in _UNSUPPORTED_FORMATS if suffix in entry[1].split()]
    matches += [entry for entry in _UNSUPPORTED_FORMATS if re.match(entry[2], content[:1000])]
    for name, _, _, remedy in matches[:1]:
        raise InputError(f"Cannot read {source}: its format is {name}. {remedy}")
    if suffix not in (".json", ".jsonl", ".ndjson") and re.match(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', content[:1000]):
        raise InputError(f"Cannot read {source}: its format is JSON. End its name in .json.")


def find_reader(text: bytes) -> Callable[[str, bytes, SourceSpec, DecodingBudget], Table] | None:
    """Return the reader of the format that the first line of `text` declares, if any."""
    if _MATRIX_MARKET_BANNER.match(text):
        return _read_matrix_market
    return _read_konect if _KONECT_HEADER.match(text) else None


def _read_matrix_market(source: str, text: bytes, spec: SourceSpec, budget: DecodingBudget) -> Table:
    from scipy.io import mminfo, mmread
    from scipy.sparse import coo_array

    text = _MATRIX_MARKET_BANNER.sub(b"%%MatrixMarket", text, 1).rstrip() + b"\n"
    try:
        if b"\0" in text:  # SciPy's parser would read past the end of its buffer
            raise ValueError("it contains a NUL byte")
        row_count, column_count, entry_count, layout, field, _ = mminfo(io.BytesIO(text))
        # SciPy allocates the declared size before it reads an entry.
        entry_count = entry_count if layout == "coordinate" else row_count * column_count // 2
        if entry_count > text.count(b"\n") or not row_count * column_count:
            raise ValueError(f"its header declares {entry_count:,} entries, which it does not have")
        # SciPy would silently truncate `4,5`, or `4.5` in a matrix of integers, to 4.
        invalid_pattern = rb"(?m)^[^%\n]*?[^-+\d\s%]" if field == "integer" else rb"(?m)^[^%\n]*?[^-+\d\s%.eE]"
        if invalid := re.search(invalid_pattern, text):
            line = text.count(b"\n", 0, invalid.end()) + 1
            raise ValueError(f"line {line} has a value that is not {field}")
        budget.consume_cells(entry_count, 3, 16)
        matrix = coo_array(mmread(io.BytesIO(text)))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{source} is not a valid Matrix Market file: {str(error).rstrip('.')}.") from None
    return sparse_to_table(source, "Matrix Market", matrix.astype(bool) if field == "pattern" else matrix, spec, 1)


def _read_konect(source: str, text: bytes, spec: SourceSpec, budget: DecodingBudget) -> Table:
    """Read a file whose first line gives the network's structure and the meaning of its third column."""
    structure, weights = (group.decode() for group in next(_KONECT_HEADER.finditer(text)).groups())
    if structure == "bip" and spec.kind == "trust":
        raise InputError(
            f"{source} is a bipartite KONECT network, whose columns are not both users. Pass it as ratings."
        )
    table = read_delimited(source, text, spec, budget)
    table.format_name, table.is_symmetric = f"KONECT {structure} {weights}", structure == "sym"
    if table.header or len(spec.id_roles) == 1:
        return table
    # Without weights, the third column is a placeholder or the number of parallel edges.
    value_name = ":IGNORE" if weights in ("unweighted", "positive") else spec.roles[2]
    names = [*spec.id_roles, value_name, "time"]
    table.header = [names[index] if index < len(names) else "" for index in table.cells]
    if weights == "dynamic" and spec.kind == "trust" and 2 in table.cells:  # -1 removes an edge
        table.cells[2] = table.cells[2].replace("-1", "0")
    return table
