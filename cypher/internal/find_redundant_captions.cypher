// For users and for items, which of `name` and `title` equal the id on most sampled nodes that have them.
MATCH (node:User)
WITH node LIMIT 1000
UNWIND ['name', 'title'] AS property
WITH property, toLower(toStringOrNull(node[property])) = toLower(toStringOrNull(node.id)) AS is_equal
WITH property, avg(toInteger(is_equal)) AS fraction WHERE fraction > 0.5
WITH collect(property) AS properties
RETURN 'user' AS kind, properties
UNION ALL
MATCH (node:Item)
WITH node LIMIT 1000
UNWIND ['name', 'title'] AS property
WITH property, toLower(toStringOrNull(node[property])) = toLower(toStringOrNull(node.id)) AS is_equal
WITH property, avg(toInteger(is_equal)) AS fraction WHERE fraction > 0.5
WITH collect(property) AS properties
RETURN 'item' AS kind, properties
