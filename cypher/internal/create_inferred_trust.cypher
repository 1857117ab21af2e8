// Added links, grouped by user. A pair that has gained any link meanwhile is left.
UNWIND range(0, size($users) - 1) AS row
MATCH (user:User {id: $users[row]})
WITH user, row, COLLECT {
  MATCH (user)-[:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS]->(other) RETURN other
} AS linked
UNWIND $targets[$indptr[row]..$indptr[row + 1]] AS id
MATCH (other:User {id: id}) WHERE NOT other IN linked
CREATE (user)-[:INFERRED_TRUST {origin: 'trustgraph'}]->(other)
RETURN count(*) AS written_count
