// Those of $ids, as text, that the log or a pair tombstone contains.
WITH COLLECT {
  MATCH (log:TrustGraphLog) UNWIND log.users AS user RETURN user
  UNION
  MATCH (tombstone:TrustGraphTombstone)
  UNWIND [tombstone.source, CASE tombstone.kind WHEN 'links' THEN tombstone.target END] AS key
  RETURN normalize(toString(key)) AS user
} AS recorded
RETURN [id IN $ids WHERE id IN recorded] AS ids
