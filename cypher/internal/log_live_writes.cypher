// Record whose edges a client's write changed, and how it changed the counts, which were $counts before it.
MERGE (log:TrustGraphLog)
WITH log, [COUNT { (:User) }, COUNT { (:Item) }, COUNT { ()-[:RATED]->() },
    COUNT { ()-[:TRUSTS]->() } + COUNT { ()-[:DISTRUSTS]->() },
    COUNT { ()-[:INFERRED_TRUST]->() }, COUNT { ()-[:DROPPED_TRUST]->() }] AS counts
SET log.sequence = coalesce(log.sequence, 0) + size($users),
  log.users = (coalesce(log.users, []) + $users)[-$max_length..],
  log.count_changes = [index IN range(0, size(counts) - 1) |
    coalesce(log.count_changes[index], 0) + counts[index] - $counts[index]]
