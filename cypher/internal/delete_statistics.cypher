// Nodes that are deleted at once still register their labels and keys. Browser warns of a query that names unknown ones.
CREATE (statistics:TrustGraphStatistics
  {mean: 0, min: 0, max: 0, popular_items: 0, rating_count: 0, total_counts: 0, surplus_counts: 0})
CREATE (tombstone:TrustGraphTombstone {kind: 'user'})
DELETE statistics, tombstone
WITH 1 AS once
MATCH (stored:TrustGraphStatistics)
DELETE stored
