// At most $limit of our edges of one type that have an end which is no longer a user or an item. A link that
// in-place rewiring had moved goes back, since `restore` no longer reaches it.
MATCH (user)-[edge:$($type)]->(target)
WHERE NOT (user:User AND user.id IS NOT NULL AND $label IN labels(target) AND target[$id_property] IS NOT NULL)
WITH user, edge, target,
  coalesce(edge.origin = 'trustgraph' AND (NOT edge:TRUSTS|DROPPED_TRUST OR size(keys(edge)) = 1), false) AS derived
WHERE derived OR edge:DROPPED_TRUST
WITH * LIMIT $limit
FOREACH (moved IN CASE WHEN derived THEN [] ELSE [edge] END |
  CREATE (user)-[copy:TRUSTS]->(target) SET copy = properties(moved))
DELETE edge
RETURN count(*) AS deleted
