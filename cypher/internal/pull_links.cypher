// As pull_ratings. The kinds are those of `store.snapshot.LinkKind`; derived ones come only with `$rewired`.
MATCH (user:User)
WITH collect(user) AS users
UNWIND range(0, size(users) - 1, $chunk_size) AS first
CALL (users, first) {
  UNWIND users[first..first + $chunk_size] AS user
  WITH user, user.id AS source
  CALL (user) {
    MATCH (user)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(other:User)
    RETURN other, edge.weight AS weight, edge.time AS time, CASE
      WHEN edge:DISTRUSTS THEN 5
      WHEN edge.origin = 'trustgraph' AND size(keys(edge)) = 1 THEN CASE WHEN edge:TRUSTS THEN 2 ELSE 0 END
      WHEN edge:TRUSTS THEN 4
      ELSE 3
    END AS kind
    UNION ALL
    UNWIND CASE WHEN $rewired THEN [1] END AS kind
    MATCH (user)-[:INFERRED_TRUST]->(other:User)
    RETURN other, null AS weight, null AS time, kind
  }
  WITH * WHERE kind >= 3 OR $rewired
  RETURN collect(source) AS sources, collect(other.id) AS targets, collect(coalesce(weight, NaN)) AS values,
    collect(coalesce(time, NaN)) AS times, count(time) AS time_count, collect(kind) AS kinds
}
RETURN sources, targets, values, CASE WHEN time_count > 0 THEN times END AS times, kinds
