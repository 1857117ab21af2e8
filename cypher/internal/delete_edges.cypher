// At most $limit edges of these users: the derived ones, and with $stated their ratings and links too.
// With $incoming, also edges that end at them. The application's other edges stay.
UNWIND $elements AS element
MATCH (user:User) WHERE elementId(user) = element
CALL (user) {
  MATCH (user)-[edge]->(target) RETURN edge, target
  UNION ALL
  UNWIND CASE WHEN $incoming THEN [user] END AS target
  MATCH (target)<-[edge]-(:User|TrustGraphReputation) RETURN edge, target
}
WITH DISTINCT edge, target
WHERE edge:SIMILAR|RECOMMENDED|PREDICTED_TRUST|INFERRED_TRUST|REPUTATION AND edge.origin = 'trustgraph'
  OR $stated AND (edge:RATED AND target:Item OR edge:TRUSTS|DROPPED_TRUST|DISTRUSTS AND target:User)
WITH edge LIMIT $limit
DELETE edge
RETURN count(*) AS deleted
