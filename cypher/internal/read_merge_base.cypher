MATCH (chunk:TrustGraphBase {kind: $kind})
RETURN chunk.start AS start, chunk.digest AS digest, CASE WHEN $with_rows THEN chunk.rows END AS rows
ORDER BY start
