// State that one user distrusts another. New users are created.
// It replaces their trust, dropped or added too, and keeps rewiring from adding the link. The weight may be null.
// :param truster => 'ann'; :param trustee => 'bob'; :param weight => null
OPTIONAL MATCH (settings:TrustGraph)
SET settings.format = settings.format  // the lock that every write takes first
WITH settings WHERE normalize(toString($truster)) <> normalize(toString($trustee)) AND coalesce($weight, 1) <> 0
// The write keeps the type and unit that each property has in the graph.
WITH *, COLLECT { MATCH ()-[sample:TRUSTS]->() RETURN {value: sample.weight, time: sample.time} LIMIT 100 }
  + COLLECT { MATCH ()-[sample:DISTRUSTS]->() RETURN {value: sample.weight, time: sample.time} LIMIT 100 } AS samples
CALL () {
  OPTIONAL CALL () {
    WITH $truster AS key, normalize(toString($truster)) AS text
    UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
    WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
    MATCH (existing:User {id: spelling})
    WITH existing ORDER BY existing.id IS :: STRING, existing.id DESC
    WITH collect(existing) AS matches
    UNWIND matches[..1] AS existing
    RETURN existing
  }
  MERGE (truster:User {id: coalesce(existing.id, $truster)})
  RETURN truster
}
CALL () {
  OPTIONAL CALL () {
    WITH $trustee AS key, normalize(toString($trustee)) AS text
    UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
    WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
    MATCH (existing:User {id: spelling})
    WITH existing ORDER BY existing.id IS :: STRING, existing.id DESC
    WITH collect(existing) AS matches
    UNWIND matches[..1] AS existing
    RETURN existing
  }
  MERGE (trustee:User {id: coalesce(existing.id, $trustee)})
  RETURN trustee
}
CALL (truster, trustee) {
  MATCH (truster)-[edge:TRUSTS|DROPPED_TRUST|INFERRED_TRUST]->(trustee)
  WHERE NOT edge:INFERRED_TRUST OR edge.origin = 'trustgraph'
  DELETE edge
}
MERGE (truster)-[link:DISTRUSTS]->(trustee)
WITH *,
  coalesce(link.weight, head([sample IN samples WHERE sample.value IS NOT NULL | sample.value])) AS value_example,
  coalesce(link.time, head([sample IN samples WHERE sample.time IS NOT NULL | sample.time]), settings.link_time_example)
    AS time_example
SET link.weight = CASE
    WHEN -abs($weight) IS NULL THEN link.weight
    WHEN value_example IS :: INTEGER NOT NULL AND -abs($weight) = toInteger(-abs($weight))
      THEN toInteger(-abs($weight))
    ELSE toFloat(-abs($weight))
  END,
  link.time = CASE
    WHEN time_example IS NULL THEN null
    WHEN time_example IS :: ZONED DATETIME THEN datetime()
    WHEN time_example IS :: LOCAL DATETIME THEN localdatetime({timezone: 'UTC'})
    WHEN time_example IS :: DATE THEN date({timezone: 'UTC'})
    WHEN time_example IS :: STRING AND toIntegerOrNull(time_example) IS NOT NULL
      THEN toString(timestamp() / CASE WHEN toIntegerOrNull(time_example) >= 1e11 THEN 1 ELSE 1000 END)
    WHEN time_example IS :: STRING
      THEN left(toString(datetime({timezone: 'UTC'})), CASE size(time_example) WHEN 10 THEN 10 ELSE 40 END)
    WHEN time_example IS :: INTEGER | FLOAT THEN timestamp()
      * CASE WHEN time_example >= 1e17 THEN 1000000 WHEN time_example >= 1e14 THEN 1000 ELSE 1 END
      * CASE WHEN time_example IS :: FLOAT THEN 1.0 ELSE 1 END / CASE WHEN time_example >= 1e11 THEN 1 ELSE 1000 END
    ELSE time_example
  END
RETURN DISTINCT truster.id AS truster, trustee.id AS trustee, 'distrust' AS link
