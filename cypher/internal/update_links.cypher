// Change or remove statements, unless someone has changed them since they were read as `previous_value`.
// A dropped link is updated where it is, and keeps its marker. Trust replaces distrust, and the reverse.
UNWIND range(0, size($users) - 1) AS row
MATCH (user:User {id: $users[row]})
UNWIND range($indptr[row], $indptr[row + 1] - 1) AS index
MATCH (other:User {id: $targets[index]})
WITH user, other, index, $is_distrust[index] AS is_distrust, COLLECT {
  MATCH (user)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS|INFERRED_TRUST]->(other)
  WHERE NOT edge:INFERRED_TRUST OR edge.origin = 'trustgraph'
  RETURN edge
} AS edges
WITH *, [edge IN edges
  WHERE NOT coalesce(edge.origin = 'trustgraph' AND (edge:INFERRED_TRUST OR size(keys(edge)) = 1), false)] AS stated
WHERE any(link IN stated
  WHERE abs(coalesce(link.weight, 1)) * CASE WHEN link:DISTRUSTS THEN -1 ELSE 1 END = $previous_value[index])
WITH *, [link IN stated WHERE NOT $is_deleted[index] AND link:DISTRUSTS = is_distrust] AS kept
WITH *, [edge IN edges WHERE NOT edge IN kept AND (is_distrust OR kept = [] OR NOT edge:DROPPED_TRUST)] AS replaced
FOREACH (link IN kept |
  SET link.weight = coalesce($value[index], link.weight), link.time = coalesce($time[index], link.time))
FOREACH (edge IN replaced | DELETE edge)
WITH * WHERE kept = [] AND NOT $is_deleted[index]
CREATE (user)-[:$(CASE WHEN is_distrust THEN 'DISTRUSTS' ELSE 'TRUSTS' END)
  {weight: $value[index], time: $time[index]}]->(other)
