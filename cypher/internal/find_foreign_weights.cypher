// Properties of unweighted links that could be a weight, with a value that would mean distrust.
MATCH (:User)-[edge:TRUSTS]->(:User)
UNWIND keys(edge) AS property
WITH property WHERE property <> 'time' AND toFloatOrNull(edge[property]) < 0
RETURN property, count(*) AS edge_count ORDER BY edge_count DESC, property
