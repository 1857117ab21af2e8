// The log's users after $sequence, and the counts. It takes constant time.
OPTIONAL MATCH (log:TrustGraphLog)
WITH log, coalesce(log.sequence, 0) AS sequence
RETURN sequence, CASE WHEN sequence > $sequence THEN log.users[($sequence - sequence)..] END AS users,
  log.count_changes AS count_changes, [COUNT { (:User) }, COUNT { (:Item) }, COUNT { ()-[:RATED]->() },
    COUNT { ()-[:TRUSTS]->() } + COUNT { ()-[:DISTRUSTS]->() },
    COUNT { ()-[:INFERRED_TRUST]->() }, COUNT { ()-[:DROPPED_TRUST]->() }] AS counts,
  COLLECT { MATCH (run:TrustGraphRun) WHERE run.job <> 'publish' RETURN toString(run.finished) ORDER BY run.job } AS jobs
