// Change or remove ratings, unless someone has changed them since they were read as `previous_value`.
UNWIND range(0, size($users) - 1) AS row
MATCH (user:User {id: $users[row]})
UNWIND range($indptr[row], $indptr[row + 1] - 1) AS index
MATCH (item:Item {id: $targets[index]})
WITH index, user, item, COLLECT { MATCH (user)-[rated:RATED]->(item) RETURN rated } AS edges
WHERE any(rated IN edges WHERE rated.rating IS NULL OR rated.rating = $previous_value[index])
// Of parallel ratings, the earlier ones are past events.
WITH *, [rated IN edges WHERE size(edges) = 1 OR NOT EXISTS { (user)-[later:RATED]->(item)
  WHERE later.time > rated.time OR later.time IS NOT NULL AND rated.time IS NULL }] AS latest
FOREACH (rated IN CASE WHEN $is_deleted[index] THEN [] ELSE latest END |
  SET rated.rating = $value[index], rated.time = coalesce($time[index], rated.time))
FOREACH (rated IN CASE WHEN $is_deleted[index] THEN edges ELSE [] END | DELETE rated)
