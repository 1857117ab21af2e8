MERGE (chunk:TrustGraphBase {kind: $kind, start: $start})
SET chunk.digest = $digest, chunk.rows = $rows
