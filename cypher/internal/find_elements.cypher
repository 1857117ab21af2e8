// The users or items, or only those with one of $ids, as text. A scan, so that it finds any spelling of an id.
MATCH (node:$($label))
WITH node, node[$id_property] AS key
WHERE key IS NOT NULL AND ($ids IS NULL OR normalize(toStringOrNull(key)) IN $ids)
RETURN collect(elementId(node)) AS elements, collect(CASE WHEN $ids IS NOT NULL THEN key END) AS ids
