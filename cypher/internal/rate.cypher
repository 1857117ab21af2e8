// Writes each of $rows, which are [user, item, rating], in order. The caller holds the write lock.
// A null rating is a like. Returns no row if that would mix likes with ratings.
MATCH (settings:TrustGraph)
WITH settings WHERE all(is_like IN COLLECT {
  MATCH (:User)-[sample:RATED]->(:Item) RETURN sample.rating IS NULL LIMIT 1
} WHERE is_like = ($rows[0][2] IS NULL))
// The write keeps the type and unit that each property has in the graph.
WITH *, COLLECT { MATCH ()-[sample:RATED]->() RETURN {value: sample.rating, time: sample.time} LIMIT 100 } AS samples
UNWIND $rows AS row
WITH settings, samples, row[0] AS user_key, row[1] AS item_key, row[2] AS rating
CALL (settings, samples, user_key, item_key, rating) {
  CALL (user_key) {
    OPTIONAL CALL (user_key) {
      WITH user_key AS key, normalize(toString(user_key)) AS text
      UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
      WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
      MATCH (existing:User {id: spelling})
      WITH existing ORDER BY existing.id IS :: STRING, existing.id DESC
      WITH collect(existing) AS matches
      UNWIND matches[..1] AS existing
      RETURN existing
    }
    MERGE (user:User {id: coalesce(existing.id, user_key)})
    RETURN user
  }
  CALL (item_key) {
    OPTIONAL CALL (item_key) {
      WITH item_key AS key, normalize(toString(item_key)) AS text
      UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
      WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
      MATCH (existing:Item {id: spelling})
      WITH existing ORDER BY existing.id IS :: STRING, existing.id DESC
      WITH collect(existing) AS matches
      UNWIND matches[..1] AS existing
      RETURN existing
    }
    MERGE (item:Item {id: coalesce(existing.id, item_key)})
    RETURN item
  }
  MERGE (user)-[rated:RATED]->(item)
  // Of parallel ratings, the earlier ones are past events.
  WITH * WHERE NOT EXISTS { (user)-[later:RATED]->(item)
    WHERE later.time > rated.time OR later.time IS NOT NULL AND rated.time IS NULL }
  WITH *,
    coalesce(rated.rating, head([sample IN samples WHERE sample.value IS NOT NULL | sample.value])) AS value_example,
    coalesce(rated.time, head([sample IN samples WHERE sample.time IS NOT NULL | sample.time]), settings.rating_time_example)
      AS time_example
  SET rated.rating = CASE
      WHEN rating IS NULL THEN rated.rating
      WHEN value_example IS :: INTEGER NOT NULL AND rating = toInteger(rating)
        THEN toInteger(rating)
      ELSE toFloat(rating)
    END,
    rated.time = CASE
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
}
WITH count(*) AS row_count WHERE row_count > 0
RETURN row_count
