// Withdraw what one user said of another: trust, distrust, or a dropped or added link.
// Unlike a plain DELETE, it also finds a link that in-place rewiring moved, and leaves a tombstone with the time, so
// that no older row of a file brings the link back. Rewiring may still add it by similarity; only distrust prevents that.
// :param truster => 'ann'; :param trustee => 'bob'
OPTIONAL MATCH (settings:TrustGraph)
SET settings.format = settings.format  // the lock that every write takes first
WITH settings
CALL () {
  WITH $truster AS key, normalize(toString($truster)) AS text
  UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
  WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
  MATCH (truster:User {id: spelling})
  WITH truster ORDER BY truster.id IS :: STRING, truster.id DESC
  WITH collect(truster) AS matches
  UNWIND matches[..1] AS truster
  RETURN truster
}
CALL () {
  WITH $trustee AS key, normalize(toString($trustee)) AS text
  UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
  WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
  MATCH (trustee:User {id: spelling})
  WITH trustee ORDER BY trustee.id IS :: STRING, trustee.id DESC
  WITH collect(trustee) AS matches
  UNWIND matches[..1] AS trustee
  RETURN trustee
}
CALL (settings, truster, trustee) {
  MATCH (truster)-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS]->(trustee)
  WITH edge, coalesce(edge.origin = 'trustgraph' AND (edge:INFERRED_TRUST OR size(keys(edge)) = 1), false) AS derived
  WHERE derived OR NOT edge:INFERRED_TRUST
  WITH collect(edge) AS edges, count(CASE WHEN NOT derived THEN 1 END) AS stated_count,
    count(CASE WHEN NOT (derived AND edge:DROPPED_TRUST) THEN 1 END) AS link_count
  FOREACH (edge IN edges | DELETE edge)
  FOREACH (_ IN CASE WHEN stated_count > 0 AND settings IS NOT NULL THEN [true] ELSE [] END |
    CREATE (:TrustGraphTombstone {kind: 'links', source: truster.id, target: trustee.id, time: timestamp() / 1000.0}))
  RETURN link_count
}
RETURN sum(link_count) AS withdrawn
