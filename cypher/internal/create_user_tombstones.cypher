// Also erases the ids that other records of ours hold: pair tombstones, the log, and the live writes of an interrupted load.
CALL () {
  MATCH (tombstone:TrustGraphTombstone)
  WHERE tombstone.hash IN $hashes OR normalize(toString(tombstone.source)) IN $ids
    OR tombstone.kind = 'links' AND normalize(toString(tombstone.target)) IN $ids
  DELETE tombstone
}
CALL () {
  MATCH (run:TrustGraphRun {job: 'load'})
  REMOVE run.written
}
CALL () {
  MATCH (log:TrustGraphLog)
  REMOVE log.users
}
UNWIND $hashes AS hash
CREATE (:TrustGraphTombstone {kind: 'user', hash: hash, time: timestamp() / 1000.0})
