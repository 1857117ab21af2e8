// A picture of one published sybil group: the trust between its members, and the trust that it gets from other users.
// A null group means the first, which is the most suspicious. It draws at most 30 links in, and 100 links inside,
// between the members with the highest reputation. `total` is the number of links of the row's kind.
// :param group => null
MATCH (:TrustGraphReputation)-[published:REPUTATION]->(member:User) WHERE published.sybil_group IS NOT NULL
WITH member, published ORDER BY published.rank
WITH published.sybil_group AS group, max(published.sybil_score) AS score, collect(member) AS members
WHERE group = coalesce($group, group)
WITH * ORDER BY group LIMIT 1
CALL (members) {
  UNWIND members AS member
  MATCH path = (other:User)-[edge:TRUSTS|DROPPED_TRUST]->(member)
  WHERE other <> member AND (edge:DISTRUSTS OR NOT CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END)
    AND NOT EXISTS { (other)-[:DISTRUSTS]->(member) }
  WITH member, other, head(collect(path)) AS path, max(edge.time) AS time
  WITH *, other IN members AS is_inside
  WITH * ORDER BY member IN members[..25] AND other IN members[..25] DESC, member.id, other.id
  RETURN CASE WHEN is_inside THEN 'inside' ELSE 'in' END AS kind, collect(path) AS paths
}
UNWIND paths[..CASE kind WHEN 'inside' THEN 100 ELSE 30 END] AS path
RETURN group, kind, size(paths) AS total, path
