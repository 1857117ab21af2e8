// Take these users out of at most $limit published lists, and close the gaps in the ranks.
UNWIND $elements AS element
MATCH (user:User) WHERE elementId(user) = element
MATCH (truster)-[:PREDICTED_TRUST {origin: 'trustgraph'}]->(user)
WITH DISTINCT truster LIMIT $limit
CALL (truster) {
  MATCH (truster)-[edge:PREDICTED_TRUST {origin: 'trustgraph'}]->(trustee)
  WITH edge, elementId(trustee) IN $elements AS is_deleted ORDER BY edge.rank
  WITH collect(CASE WHEN is_deleted THEN edge END) AS deleted, collect(CASE WHEN NOT is_deleted THEN edge END) AS kept
  FOREACH (edge IN deleted | DELETE edge)
  FOREACH (rank IN range(1, size(kept)) | FOREACH (edge IN [kept[rank - 1]] | SET edge.rank = rank))
}
RETURN count(*) AS deleted
