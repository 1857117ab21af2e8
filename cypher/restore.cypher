// Undo rewiring, in either form: remove every added link and marker, and move dropped links back to TRUSTS.
// It also ends in-place mode. A link that was stated again beside its moved copy inherits the properties that it lacks.
:auto
MATCH (settings:TrustGraph)
CALL (settings) {
  SET settings.format = settings.format  // the lock that every write takes first
  SET settings.in_place = false
} IN TRANSACTIONS
MATCH (user:User)
CALL (settings, user) {
  SET settings.format = settings.format  // the lock that every write takes first
  WITH user
  MATCH (user)-[edge:TRUSTS|DROPPED_TRUST|INFERRED_TRUST]->(other:User)
  WITH other, edge, coalesce(edge.origin = 'trustgraph' AND (edge:INFERRED_TRUST OR size(keys(edge)) = 1), false) AS derived
  WITH other, collect(CASE WHEN derived AND NOT edge:DROPPED_TRUST THEN edge END) AS added,
    collect(CASE WHEN derived AND edge:DROPPED_TRUST THEN edge END) AS markers,
    collect(CASE WHEN NOT derived AND edge:DROPPED_TRUST THEN edge END) AS moved,
    collect(CASE WHEN NOT derived AND edge:TRUSTS THEN edge END) AS stated
  FOREACH (link IN stated | FOREACH (copy IN moved | FOREACH (current IN [properties(link)] |
    SET link += properties(copy) SET link += current)))
  FOREACH (link IN CASE WHEN stated = [] THEN moved ELSE [] END |
    CREATE (user)-[copy:TRUSTS]->(other) SET copy = properties(link))
  FOREACH (link IN added + markers + moved | DELETE link)
  RETURN sum(CASE WHEN stated = [] THEN size(moved) ELSE size(markers) END) AS returned, sum(size(added)) AS removed
} IN TRANSACTIONS OF 500 ROWS
RETURN sum(returned) AS returned, sum(removed) AS removed
