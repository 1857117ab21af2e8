// `state_trust` for each of $rows, which are [truster, trustee, weight]. The caller holds the write lock.
MATCH (settings:TrustGraph)
// The write keeps the type and unit that each property has in the graph.
WITH *, COLLECT { MATCH ()-[sample:TRUSTS]->() RETURN {value: sample.weight, time: sample.time} LIMIT 100 }
  + COLLECT { MATCH ()-[sample:DISTRUSTS]->() RETURN {value: sample.weight, time: sample.time} LIMIT 100 } AS samples
UNWIND $rows AS row
WITH settings, samples, row[0] AS truster_id, row[1] AS trustee_id, row[2] AS weight
CALL (settings, samples, truster_id, trustee_id, weight) {
  CALL (truster_id) {
    OPTIONAL CALL (truster_id) {
      WITH truster_id AS key, normalize(toString(truster_id)) AS text
      UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
      WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
      MATCH (existing:User {id: spelling})
      WITH existing ORDER BY existing.id IS :: STRING, existing.id DESC
      WITH collect(existing) AS matches
      UNWIND matches[..1] AS existing
      RETURN existing
    }
    MERGE (truster:User {id: coalesce(existing.id, truster_id)})
    RETURN truster
  }
  CALL (trustee_id) {
    OPTIONAL CALL (trustee_id) {
      WITH trustee_id AS key, normalize(toString(trustee_id)) AS text
      UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
      WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
      MATCH (existing:User {id: spelling})
      WITH existing ORDER BY existing.id IS :: STRING, existing.id DESC
      WITH collect(existing) AS matches
      UNWIND matches[..1] AS existing
      RETURN existing
    }
    MERGE (trustee:User {id: coalesce(existing.id, trustee_id)})
    RETURN trustee
  }
  CALL (truster, trustee) {
    MATCH (truster)-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS]->(trustee)
    WITH edge, coalesce(edge.origin = 'trustgraph' AND (edge:INFERRED_TRUST OR size(keys(edge)) = 1), false) AS derived
    WITH collect(CASE WHEN NOT derived AND edge:TRUSTS THEN edge END) AS stated,
      collect(CASE WHEN NOT derived AND edge:DROPPED_TRUST THEN edge END) AS moved,
      collect(CASE WHEN derived OR edge:DISTRUSTS THEN edge END) AS replaced
    FOREACH (link IN stated | FOREACH (copy IN moved | FOREACH (current IN [properties(link)] |
      SET link += properties(copy) SET link += current)))
    FOREACH (link IN CASE WHEN stated = [] THEN moved ELSE [] END |
      CREATE (truster)-[copy:TRUSTS]->(trustee) SET copy = properties(link))
    FOREACH (link IN moved + replaced | DELETE link)
  }
  MERGE (truster)-[link:TRUSTS]->(trustee)
  WITH *,
    coalesce(link.weight, head([sample IN samples WHERE sample.value IS NOT NULL | sample.value])) AS value_example,
    coalesce(link.time, head([sample IN samples WHERE sample.time IS NOT NULL | sample.time]), settings.link_time_example)
      AS time_example
  SET link.weight = CASE
      WHEN weight IS NULL THEN link.weight
      WHEN value_example IS :: INTEGER NOT NULL AND weight = toInteger(weight)
        THEN toInteger(weight)
      ELSE toFloat(weight)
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
    END,
    link.origin = CASE WHEN link.origin <> 'trustgraph' THEN link.origin END
}
RETURN count(*) AS row_count
