// As pull_ratings_properties. A load gives each link a signed weight if any has one.
MATCH (user:User)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(other:User)
WHERE NOT coalesce(edge.origin = 'trustgraph' AND size(keys(edge)) = 1, false)
  AND (NOT $is_probe OR coalesce((edge.weight < 0) XOR edge:DISTRUSTS, $has_values) OR any(key IN keys(edge)
    WHERE NOT (key IN ['weight', 'time'] AND edge[key] IS :: FLOAT AND edge[key] < 1e11)))
RETURN user.id AS source, other.id AS target, properties(edge) AS properties
LIMIT CASE WHEN $is_probe THEN 1 ELSE 9223372036854775807 END
