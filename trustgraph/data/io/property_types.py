"""The text form of each Neo4j property type, for columns whose header declares a type."""

import json
import re
from datetime import UTC, date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytz

_INTEGER_TYPES = ("int", "integer", "long", "short", "byte")
_TEMPORAL_TYPES = ("date", "time", "localtime", "datetime", "localdatetime", "duration")
_SCALAR_TYPES = (*_INTEGER_TYPES, *_TEMPORAL_TYPES, "float", "double", "boolean", "char", "string", "point")
_SRID_BY_CRS = {"cartesian": 7203, "cartesian-3d": 9157, "wgs-84": 4326, "wgs-84-3d": 4979}


def is_property_type(type_name: str) -> bool:
    return type_name == "json" or type_name.removesuffix("[]") in _SCALAR_TYPES


def is_driver_value(value: Any) -> bool:
    """Return whether `value` is one of the driver's temporal or spatial values, without importing the driver."""
    return type(value).__module__.startswith("neo4j.")


def parse_value(text: str, type_name: str, has_decimal_comma: bool = False) -> Any:
    """Parse `text` as the type that neo4j-admin calls `type_name`, or as `json`. Raises ValueError if it is not."""
    try:
        if type_name == "json":
            return _decode_json(json.loads(text))
        if type_name.endswith("[]"):
            return [_parse_scalar(part, type_name[:-2]) for part in text.split(";")]
        is_float = type_name in ("float", "double")
        return _parse_scalar(text.replace(",", ".") if is_float and has_decimal_comma else text, type_name)
    except (ValueError, LookupError, TypeError, OverflowError):
        raise ValueError(f"does not have the type {type_name}, which the header declares") from None


def _parse_scalar(text: str, type_name: str) -> Any:
    if type_name in ("string", "char"):
        return text
    text = text.strip()
    if type_name in _INTEGER_TYPES:
        return int(np.int64(int(text)))  # raises OverflowError past 64 bits
    if type_name in ("float", "double"):
        return float(text)
    if type_name == "boolean":
        return {"true": True, "false": False}[text.lower()]
    if type_name == "bytes":
        return bytes.fromhex(text)
    if type_name == "date":
        return date.fromisoformat(text.removesuffix(" 00:00:00"))  # openpyxl returns a date as a datetime
    if type_name in ("datetime", "localdatetime"):
        return _parse_datetime(text, is_local=type_name == "localdatetime")
    return _parse_driver_value(text, type_name)


def _parse_datetime(text: str, is_local: bool) -> datetime:
    text, _, zone_name = text.removesuffix("]").partition("[")
    moment = datetime.fromisoformat(text)
    if re.search(r"\.\d{6}0*[1-9]", text):  # only pandas keeps nanoseconds
        moment = pd.Timestamp(text)
    if zone_name:
        zone = ZoneInfo(zone_name)
        return convert_time_zone(moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone))
    return moment.replace(tzinfo=None if is_local else moment.tzinfo or UTC)


def convert_time_zone(moment: datetime) -> datetime:
    """Replace a ZoneInfo with the same zone of pytz. The driver crashes the interpreter on a ZoneInfo."""
    if not isinstance(moment.tzinfo, ZoneInfo):
        return moment
    is_named = moment.tzinfo.key in pytz.all_timezones_set
    return moment.astimezone(pytz.timezone(moment.tzinfo.key) if is_named else UTC)


def _parse_driver_value(text: str, type_name: str) -> Any:
    from neo4j.spatial import CartesianPoint, WGS84Point
    from neo4j.time import Time

    if type_name == "duration":
        return _parse_duration(text)
    if type_name in ("time", "localtime"):
        has_offset = time.fromisoformat(text).tzinfo is not None
        moment = Time.from_iso_format(text.replace("Z", "+00:00") if has_offset else f"{text}+00:00")
        return moment if type_name == "time" else moment.replace(tzinfo=None)
    if type_name != "point":
        raise ValueError(type_name)
    fields = {key.lower(): value for key, value in re.findall(r"""(\w+)["']?\s*:\s*["']?([-+.\w]+)""", text)}
    is_geographic = "latitude" in fields or fields.get("crs", "").lower().startswith("wgs")
    names = ("longitude", "latitude", "height") if "latitude" in fields else ("x", "y", "z")
    coordinates = [float(fields[name]) for name in names[: 3 if fields.get(names[2], "null") != "null" else 2]]
    return (WGS84Point if is_geographic else CartesianPoint)(coordinates)


def _parse_duration(text: str) -> Any:
    """Parse each component separately, since the driver writes negative ones but does not parse them."""
    from neo4j.time import Duration

    date_part, _, time_part = text.removeprefix("P").partition("T")
    total = Duration()
    for prefix, part in (("P", date_part), ("PT", time_part)):
        if not re.fullmatch(r"(-?[\d.]+[A-Z])*", part) or not text.startswith("P"):
            raise ValueError(text)
        for sign, component in re.findall(r"(-?)([\d.]+[A-Z])", part):
            duration = Duration.from_iso_format(prefix + component)
            total = total - duration if sign else total + duration
    return total


def _decode_json(value: Any, is_element: bool = False) -> Any:
    if isinstance(value, dict):
        ((type_name, text),) = value.items()
        return _parse_scalar(str(text), type_name)
    if isinstance(value, list) and not is_element:
        elements = [_decode_json(element, is_element=True) for element in value]
        if len({format_scalar(element)[0] for element in elements}) > 1 or None in value:
            raise ValueError("Neo4j stores only lists of one type")
        return elements
    if isinstance(value, list):
        raise ValueError("Neo4j stores no nested list")
    return _parse_scalar(str(value), "long") if type(value) is int else value


def format_scalar(value: Any) -> tuple[str, str]:
    """Return the type name and the text of a value that is not a list."""
    if isinstance(value, bytes | bytearray):
        return "bytes", value.hex()
    if isinstance(value, str | int | float):
        type_name = {str: "string", bool: "boolean", int: "long"}.get(type(value), "double")
        return type_name, str(value).lower() if type(value) is bool else str(value)
    if hasattr(value, "srid"):
        crs = next(name for name, srid in _SRID_BY_CRS.items() if srid == value.srid)
        coordinates = "".join(f"{name}: {number!r}, " for name, number in zip("xyz", value, strict=False))
        return "point", f"{{{coordinates}crs: '{crs}'}}"
    text = value.iso_format() if is_driver_value(value) else value.isoformat()
    if hasattr(value, "months"):
        return "duration", text
    if not hasattr(value, "hour"):
        return "date", text
    type_name = "local" * (value.tzinfo is None) + ("datetime" if hasattr(value, "year") else "time")
    zone_name = getattr(value.tzinfo, "zone", None) or getattr(value.tzinfo, "key", None)
    # The driver gives the offset Z as the zone UTC.
    return type_name, text + (f"[{zone_name}]" if type_name == "datetime" and zone_name not in (None, "UTC") else "")


def format_json(value: Any) -> str:
    """Return `value` as JSON. A type that JSON lacks is an object such as `{"date": "2024-01-31"}`."""

    def encode(element: Any) -> Any:
        is_plain = isinstance(element, str | int) or (isinstance(element, float) and abs(element) < float("inf"))
        return element if is_plain else dict([format_scalar(element)])

    return json.dumps(list(map(encode, value)) if isinstance(value, list) else encode(value), ensure_ascii=False)
