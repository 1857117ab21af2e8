// With `$is_probe`, one rating with a property that a load would not restore from its value and time. Else, all ratings.
MATCH (user:User)-[edge:RATED]->(item:Item)
WHERE NOT $is_probe OR any(key IN keys(edge) WHERE NOT key IN $repeat_properties
  AND NOT (key IN ['rating', 'time'] AND edge[key] IS :: FLOAT AND edge[key] < 1e11))
RETURN user.id AS source, item.id AS target, properties(edge) AS properties
LIMIT CASE WHEN $is_probe THEN 1 ELSE 9223372036854775807 END
