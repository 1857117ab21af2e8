"""Escaping of text cells. As in a spreadsheet, a leading apostrophe marks text to be taken verbatim."""

import re

from trustgraph.data.ids import normalize_text

TOTALS_PATTERN = r"(?i:(grand )?totals?:?|sum)"
FLOAT_ID_PATTERN = r"-?(0|[1-9][0-9]*)\.0+|-?[0-9](\.[0-9]+)?[eE]\+[0-9]{1,2}"
FORMATTED_ID_PATTERN = "[1-9][0-9]{0,2}([,. \xa0\u202f][0-9]{3})+|[\uff10-\uff19]+"  # 1,031, or full-width digits
STRUCTURE_PATTERN = r"""(?s:[\[{](.*[,:"'].*|[0-9]+)[\]}]|\(:.*\))"""  # a list, a map, or a node as Cypher prints it
# Text that would be parsed as a formula, a comment, a totals row, an integer, a structure, a literal or SQL's NULL.
_AMBIGUOUS_TEXT = re.compile(
    rf'[-=+@#%]|({TOTALS_PATTERN}|{FLOAT_ID_PATTERN}|{FORMATTED_ID_PATTERN}|{STRUCTURE_PATTERN}|".*"|\\N)\Z'
)


def _needs_escaping(text: str) -> bool:
    text = text.lstrip("'")
    return bool(_AMBIGUOUS_TEXT.match(text)) or normalize_text(text) != text


def escape(text: str) -> str:
    return f"'{text}" if _needs_escaping(text) else text


def unescape(cell: str) -> str:
    """Decode a cell: `'=1+1` is `=1+1`, `'71` is unchanged, and unescaped text is stripped and normalized."""
    if cell.startswith("'") and _needs_escaping(cell):
        return cell[1:]
    return "" if cell == r"\N" else normalize_text(cell)
