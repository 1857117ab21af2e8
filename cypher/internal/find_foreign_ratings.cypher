// Properties of likes that could be a rating. A number as large as a time is not one.
MATCH (:User)-[edge:RATED]->(:Item)
UNWIND keys(edge) AS property
WITH property, edge[property] AS value
WHERE property <> 'time' AND (value IS :: BOOLEAN OR abs(toFloatOrNull(value)) < 1e7)
RETURN property, count(*) AS edge_count ORDER BY edge_count DESC, property
