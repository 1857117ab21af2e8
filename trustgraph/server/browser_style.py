"""Renders the Browser style for one graph."""

import json
import re
from importlib.resources import files

from trustgraph.graph_schema import DEFAULT_SCHEMA, GraphSchema, get_names

_NAME_PROPERTIES = ("name", "title")


def render_style(schema: GraphSchema, redundant_captions: dict[str, list[str]]) -> str:
    """Return the style under the names of `schema`. Browser keeps a space in a name only in a style that is JSON.

    `redundant_captions` maps "user" and "item" to the properties that repeat the id, which captions then omit.
    """
    text = files("trustgraph.cypher").joinpath("browser", "trustgraph.grass").read_text(encoding="utf-8")
    if schema == DEFAULT_SCHEMA and not any(redundant_captions.values()):
        return text
    names = get_names(schema)
    fields = {name: field for field, name in get_names(DEFAULT_SCHEMA).items()}
    style = {}
    for selector, body in re.findall(r"(\S+) \{\n(.*?)\n\}", text, re.DOTALL):
        element, _, name = selector.partition(".")
        rules = {key: value.strip('"') for key, value in re.findall(r"(\S+): (.*);", body)}
        if name in ("User", "Item"):
            id_property = names[f"{name.lower()}_id"]
            omitted = [id_property, *redundant_captions.get(name.lower(), [])]
            properties = [*(each for each in _NAME_PROPERTIES if each not in omitted), id_property]
            rules["caption"] = " ".join(f"{{{each}}}" for each in properties)
        elif name == "RATED":
            rules["caption"] = schema.rating_type + " {" + names["rating_property"] + "}"
        style[f"{element}." + names[fields[name]].replace(".", "\\.") if name in fields else selector] = rules
    return json.dumps(style, indent=2)
