MERGE (source:TrustGraphReputation)
SET source.data_hash = $data_hash
