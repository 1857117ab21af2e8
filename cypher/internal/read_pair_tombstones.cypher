MATCH (tombstone:TrustGraphTombstone {kind: $kind})
RETURN collect(elementId(tombstone)) AS elements, collect(tombstone.source) AS sources,
  collect(tombstone.target) AS targets, collect(tombstone.time) AS times
