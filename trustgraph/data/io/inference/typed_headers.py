"""Column names with a type, as in neo4j-admin's and RecBole's files, or with a qualifier, as in a query's result."""

import re

PROPERTY_PREFIX = "properties."  # marks a column that is stored under the rest of its name, and has no other role
_TYPES = (
    "token|token_seq|float_seq|int|integer|long|short|byte|float|double|boolean|char|string|json|point|duration|"
    "date|time|localtime|datetime|localdatetime|id|start_id|end_id|type|label|ignore"
)
_TYPE_SUFFIX = re.compile(rf":((?:{_TYPES})(?:\[\])?)(?:\(([^()]*)\))?(?:\{{[^{{}}]*\}})?\Z", re.IGNORECASE)
_NAME_BY_FIELD_TYPE = {"id": "key_id", "start_id": "start_id", "end_id": "end_id", "type": "type", "ignore": ""}


def split_type_suffix(name: str) -> tuple[str, str]:
    """Split `weight:double` into the name and the lowercase type, which is "" if there is none."""
    match = _TYPE_SUFFIX.search(name := name.strip())
    return (name[: match.start()], match[1].lower()) if match else (name, "")


def list_name_forms(name: str, kind: str) -> list[str]:
    """Return the names that a column of a `kind` of source may stand for, the most specific first."""
    base_name, type_name = split_type_suffix(name)
    if name.startswith(PROPERTY_PREFIX):
        return [""]
    if type_name in _NAME_BY_FIELD_TYPE:
        # The id space in `:START_ID(Movie)` shows which end of a rating is the item.
        id_spaces = [f"{match[2]}_id" for match in _TYPE_SUFFIX.finditer(name) if match[2] and kind == "ratings"]
        return [*id_spaces, _NAME_BY_FIELD_TYPE[type_name], *[base_name] * (type_name != "ignore")]
    without_unit = re.sub(r"[(\[][^(\[]*[)\]]\Z", "", base_name)  # `Rating (1-5)` or `type(r)`
    is_qualified = re.fullmatch(r"[A-Za-z_]\w*\.\w+", base_name) and not name.startswith(("www.", "http"))
    return [base_name, without_unit, *[base_name.partition(".")[2]] * bool(is_qualified)]
