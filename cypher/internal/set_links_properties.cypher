// Each row is the ids of a truster and a trustee, and the properties.
UNWIND $rows AS row
MATCH (user:User {id: row[0]}), (other:User {id: row[1]})
CALL (user, other, row) {
  MATCH (user)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(other)
  WHERE NOT coalesce(edge.origin = 'trustgraph' AND size(keys(edge)) = 1, false)
  SET edge += row[2]
}
