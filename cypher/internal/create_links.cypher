// New statements, grouped by user. They replace added links and markers; a pair that someone stated meanwhile is left.
UNWIND range(0, size($users) - 1) AS row
MATCH (user:User {id: $users[row]})
CALL (user, row) {
  MATCH (user)-[derived:TRUSTS|INFERRED_TRUST|DROPPED_TRUST {origin: 'trustgraph'}]->(other)
  WHERE (derived:INFERRED_TRUST OR size(keys(derived)) = 1) AND other.id IN $targets[$indptr[row]..$indptr[row + 1]]
  DELETE derived
}
WITH user, row, COLLECT { MATCH (user)-[:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(other) RETURN other } AS linked
UNWIND range($indptr[row], $indptr[row + 1] - 1) AS index
MATCH (other) WHERE elementId(other) = $element[index] AND other.id = $targets[index] AND NOT other IN linked
CREATE (user)-[:$(CASE WHEN $is_distrust[index] THEN 'DISTRUSTS' ELSE 'TRUSTS' END)
  {weight: $value[index], time: $time[index]}]->(other)
