// Leaves no node, but the uniqueness constraint keeps these ids locked until the transaction ends.
UNWIND $slots AS slot
CREATE (lock:TrustGraphLock {id: slot})
DELETE lock
WITH count(*) AS slot_count
MATCH (settings:TrustGraph)
RETURN settings.fencing_token AS fencing_token
