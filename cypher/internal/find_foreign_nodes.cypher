MATCH (node:!TrustGraph&!TrustGraphRun&!TrustGraphLog&!TrustGraphStatistics&!TrustGraphReputation) RETURN true AS found LIMIT 1
