// With $if_stated, only those whose pair has a statement now: a live write may have removed it since it was read.
UNWIND $elements AS element
MATCH (tombstone:TrustGraphTombstone) WHERE elementId(tombstone) = element
WITH tombstone WHERE NOT $if_stated OR CASE tombstone.kind
  WHEN 'ratings' THEN EXISTS { (:User {id: tombstone.source})-[:RATED]->(:Item {id: tombstone.target}) }
  ELSE EXISTS { (:User {id: tombstone.source})-[:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(:User {id: tombstone.target}) }
END
DELETE tombstone
