MERGE (stored:TrustGraphStatistics)
SET stored = $statistics
