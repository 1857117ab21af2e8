OPTIONAL MATCH (source:TrustGraphReputation)
RETURN source.data_hash AS data_hash, COUNT { (source)-[:REPUTATION]->() } AS edge_count
