MATCH (record:TrustGraph|TrustGraphRun|TrustGraphLog|TrustGraphStatistics)
DETACH DELETE record
