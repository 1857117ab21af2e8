// The suspected sybil groups, as last published, with their links as they are now.
// `links_inside` counts stated trust between members, and `links_in` stated trust in members from other users.
// `first_time` and `last_time` are those of the links inside. `users` lists up to 10 members.
// :param n => 10
MATCH (:TrustGraphReputation)-[published:REPUTATION]->(member:User) WHERE published.sybil_group IS NOT NULL
WITH member, published ORDER BY published.rank
WITH published.sybil_group AS group, max(published.sybil_score) AS score, collect(member) AS members
ORDER BY group LIMIT toInteger($n)
CALL (members) {
  UNWIND members AS member
  MATCH path = (other:User)-[edge:TRUSTS|DROPPED_TRUST]->(member)
  WHERE other <> member AND (edge:DISTRUSTS OR NOT CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END)
    AND NOT EXISTS { (other)-[:DISTRUSTS]->(member) }
  WITH member, other, head(collect(path)) AS path, max(edge.time) AS time
  WITH *, other IN members AS is_inside
  RETURN count(CASE WHEN is_inside THEN 1 END) AS links_inside, count(CASE WHEN NOT is_inside THEN 1 END) AS links_in,
    min(CASE WHEN is_inside THEN time END) AS first, max(CASE WHEN is_inside THEN time END) AS last
}
RETURN group, score, size(members) AS size, links_inside, links_in,
  CASE
    WHEN NOT first IS :: INTEGER | FLOAT THEN first
    WHEN abs(first) < 1e11 THEN datetime({epochMillis: toInteger(first * 1000)})
    WHEN abs(first) < 1e14 THEN datetime({epochMillis: toInteger(first)})
    ELSE first
  END AS first_time,
  CASE
    WHEN NOT last IS :: INTEGER | FLOAT THEN last
    WHEN abs(last) < 1e11 THEN datetime({epochMillis: toInteger(last * 1000)})
    WHEN abs(last) < 1e14 THEN datetime({epochMillis: toInteger(last)})
    ELSE last
  END AS last_time,
  [member IN members[..10] | member.id] AS users
ORDER BY group
