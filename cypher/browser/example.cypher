// Set the guide's parameters to an example from this graph. No query that writes can run on these alone.
// It prefers a user for whom rewiring dropped a link, and an item recommended to them.
:param [{user, item, n, k, depth, alpha, beta, min_shared}] => {
  OPTIONAL MATCH (user:User)
  WITH user LIMIT 1000
  WITH user, COLLECT {
    MATCH (user)-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS]->(other:User) WHERE other <> user
    WITH other, collect(CASE
      WHEN edge:INFERRED_TRUST THEN 'added'
      WHEN edge:TRUSTS THEN
        CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
          THEN 'added' ELSE 'stated' END
      WHEN edge:DROPPED_TRUST THEN
        CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
          THEN 'marker' ELSE 'moved' END
      WHEN edge:DISTRUSTS THEN 'distrust'
    END) AS kinds
    WITH other, CASE
      WHEN 'distrust' IN kinds THEN 'distrust'
      WHEN 'stated' IN kinds THEN CASE WHEN 'marker' IN kinds THEN 'dropped' ELSE 'stated' END
      WHEN 'moved' IN kinds THEN 'dropped'
      WHEN 'added' IN kinds AND NOT 'marker' IN kinds THEN 'added'
    END AS link
    RETURN {other: other, link: link}
  } AS pairs
  WITH user, [pair IN pairs WHERE pair.link IN ['stated', 'added'] | pair.other] AS trusted
  ORDER BY any(pair IN pairs WHERE pair.link = 'dropped') DESC, trusted <> [] DESC, user.id
  LIMIT 1
  WITH user.id AS user,
    COLLECT { MATCH (user)-[published:RECOMMENDED]->(item:Item) RETURN item.id ORDER BY published.rank }
    + COLLECT { UNWIND trusted AS other MATCH (other)-[:RATED]->(item:Item) RETURN item.id LIMIT 1 } AS items
  RETURN user, items[0] AS item, 10 AS n, null AS k, null AS depth, null AS alpha, null AS beta, null AS min_shared
}
