MATCH (tombstone:TrustGraphTombstone {kind: 'user'})
RETURN collect(tombstone.hash) AS hashes, collect(tombstone.time) AS times
