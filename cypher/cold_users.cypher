// Users with fewer than 5 ratings, and how much trust they have to fall back on.
// Those with the fewest ratings, and then the fewest stated links, come first.
// Once anyone is forgotten, it omits an application's nodes that have no rating, link or published edge.
// :param n => 10
WITH EXISTS { (:TrustGraphTombstone {kind: 'user'}) } AS has_forgotten_users
MATCH (user:User) WHERE user.id IS NOT NULL
  AND NOT (has_forgotten_users
    AND (size(labels(user)) > 1 OR EXISTS { (user)--() })
    AND NOT EXISTS { (user)-[:RATED]->(:Item) }
    AND NOT EXISTS { (user)-[:TRUSTS|DISTRUSTS|DROPPED_TRUST]-(:User) }
    AND NOT EXISTS { (user)-[{origin: 'trustgraph'}]->() })
WITH user, COUNT { MATCH (user)-[:RATED]->(item:Item) RETURN DISTINCT item LIMIT 5 } AS ratings
WHERE ratings < 5
CALL (user) {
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
  RETURN count(CASE WHEN link IN ['stated', 'dropped'] THEN 1 END) AS stated,
    count(CASE WHEN link = 'added' THEN 1 END) AS added
}
RETURN user.id AS user, [key IN ['name', 'title'] WHERE user[key] IS NOT NULL | user[key]][0] AS name, ratings, stated, added
ORDER BY ratings, stated, CASE WHEN NOT user =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(user) END,
  CASE WHEN user IS :: STRING THEN normalize(user) END
LIMIT toInteger($n)
