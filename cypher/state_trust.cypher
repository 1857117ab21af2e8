// State that one user trusts another, safely. New users are created.
// It replaces distrust, brings back a dropped link, and makes an added link the user's own.
// A plain MERGE would do none of that. The weight may be null.
// :param {truster: 'ann', trustee: 'bob', weight: null}
OPTIONAL MATCH (settings:TrustGraph)
SET settings.format = settings.format  // the lock that every write takes first
WITH settings WHERE toString($truster) <> toString($trustee) AND coalesce($weight, 1) > 0
CALL () {
  OPTIONAL MATCH (found:User)
  WHERE found.id IN [toString($truster), toIntegerOrNull($truster), toString(toIntegerOrNull($truster))]
    AND (toString(found.id) = toString($truster) OR toIntegerOrNull(found.id) = $truster)
  MERGE (truster:User {id: coalesce(found.id, $truster)})
  RETURN truster
}
CALL () {
  OPTIONAL MATCH (found:User)
  WHERE found.id IN [toString($trustee), toIntegerOrNull($trustee), toString(toIntegerOrNull($trustee))]
    AND (toString(found.id) = toString($trustee) OR toIntegerOrNull(found.id) = $trustee)
  MERGE (trustee:User {id: coalesce(found.id, $trustee)})
  RETURN trustee
}
OPTIONAL MATCH (truster)-[old:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(trustee)
WITH settings, truster, trustee, collect(old) AS links
FOREACH (dropped IN [old IN links WHERE old:DROPPED_TRUST AND none(link IN links WHERE link:TRUSTS)] |
  CREATE (truster)-[moved:TRUSTS]->(trustee) SET moved = properties(dropped))
FOREACH (old IN [old IN links WHERE NOT old:TRUSTS] | DELETE old)
MERGE (truster)-[link:TRUSTS]->(trustee)
SET link.weight = coalesce($weight, link.weight),
  link.time = CASE WHEN settings.timed THEN timestamp() / 1000.0 ELSE link.time END,
  link.origin = CASE WHEN link.origin <> 'trustgraph' THEN link.origin END
RETURN DISTINCT truster.id AS truster, trustee.id AS trustee, 'stated' AS link
