// `withdraw_trust` for each of $rows, which are [truster, trustee]. The caller holds the write lock.
MATCH (settings:TrustGraph)
UNWIND $rows AS row
WITH DISTINCT settings, row[0] AS truster_id, row[1] AS trustee_id
CALL (truster_id) {
  WITH truster_id AS key, normalize(toString(truster_id)) AS text
  UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
  WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
  MATCH (truster:User {id: spelling})
  WITH truster ORDER BY truster.id IS :: STRING, truster.id DESC
  WITH collect(truster) AS matches
  UNWIND matches[..1] AS truster
  RETURN truster
}
CALL (trustee_id) {
  WITH trustee_id AS key, normalize(toString(trustee_id)) AS text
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
