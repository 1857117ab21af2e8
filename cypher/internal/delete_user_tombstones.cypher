MATCH (tombstone:TrustGraphTombstone {kind: 'user'}) WHERE tombstone.hash IN $hashes
DELETE tombstone
RETURN count(*) AS deleted
