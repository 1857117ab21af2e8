// Convert links that were rewired in place to the default form. Effective trust stays the same, pair by pair.
:auto
MATCH (settings:TrustGraph)
MATCH (user:User)
CALL (settings, user) {
  SET settings.format = settings.format  // the lock that every write takes first
  WITH user
  MATCH (user)-[edge:TRUSTS|DROPPED_TRUST]->(other:User)
  WITH other, edge, coalesce(edge.origin = 'trustgraph' AND size(keys(edge)) = 1, false) AS derived
  WITH other, collect(CASE WHEN derived AND edge:TRUSTS THEN edge END) AS added,
    collect(CASE WHEN NOT derived AND edge:DROPPED_TRUST THEN edge END) AS moved,
    collect(CASE WHEN NOT derived AND edge:TRUSTS THEN edge END) AS stated
  WHERE added + moved <> []
  FOREACH (link IN stated | FOREACH (copy IN moved | FOREACH (current IN [properties(link)] |
    SET link += properties(copy) SET link += current)))
  FOREACH (link IN CASE WHEN stated = [] THEN moved ELSE [] END |
    CREATE (user)-[copy:TRUSTS]->(other) SET copy = properties(link))
  FOREACH (_ IN CASE WHEN stated = [] THEN [true] ELSE [] END |
    CREATE (user)-[:$(CASE WHEN moved = [] THEN 'INFERRED_TRUST' ELSE 'DROPPED_TRUST' END) {origin: 'trustgraph'}]->(other))
  FOREACH (link IN added + moved | DELETE link)
} IN TRANSACTIONS OF 500 ROWS
