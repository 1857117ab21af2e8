// Rewire trust by taste: drop stated links below alpha, and add links above beta.
// It reads SIMILAR, so the result never depends on earlier runs. A dropped link is kept, with all its
// properties, as DROPPED_TRUST. The thresholds become the graph's active settings; null keeps the active one.
// `users` limits the work to a list of ids.
// :param {alpha: 0.1, beta: 0.3, min_shared: null, users: null}
:auto
OPTIONAL MATCH (settings:TrustGraph)
WITH settings, coalesce($alpha, settings.alpha) AS alpha, coalesce($beta, settings.beta) AS beta,
  toInteger(coalesce($min_shared, settings.min_shared)) AS min_shared
WITH *, CASE
  WHEN NOT coalesce(settings.owns_trust, false)
    THEN 'Nothing changed: this trust is not ours to move. Allow it with `trustgraph rewire --in-place`.'
  WHEN settings.compared IS NULL
    THEN 'Nothing changed: no similarity has been computed. Run compute_similar, or `trustgraph rewire`.'
  WHEN NOT coalesce(-1 <= alpha <= beta <= 1 AND min_shared >= 2, false)
    THEN 'Nothing changed: it needs -1 <= alpha <= beta <= 1, and min_shared of at least 2.'
END AS refusal
CALL (settings, alpha, beta, min_shared, refusal) {
  WITH * WHERE refusal IS NULL
  SET settings += {alpha: toFloat(alpha), beta: toFloat(beta), min_shared: min_shared}
} IN TRANSACTIONS
OPTIONAL MATCH (user:User) WHERE refusal IS NULL AND ($users IS NULL OR user.id IN $users)
CALL (settings, user, alpha, beta, min_shared) {
  SET settings.format = settings.format  // the lock that every write takes first
  WITH user
  MATCH (user)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS|SIMILAR]->(other:User)
  WITH other, edge, CASE
    WHEN edge:SIMILAR THEN CASE
      WHEN edge.origin IS NULL OR edge.origin <> 'trustgraph' THEN null
      WHEN edge.similarity > beta AND edge.best THEN 'high'
      WHEN edge.similarity < alpha AND edge.shared >= min_shared THEN 'low'
    END
    WHEN edge:TRUSTS AND edge.origin = 'trustgraph' AND size(keys(edge)) = 1 THEN 'added'
    ELSE type(edge)
  END AS kind
  WHERE kind IS NOT NULL
  WITH other, collect(kind) AS kinds, collect(edge) AS edges
  // Most pairs are one of these, and need no change.
  WHERE NOT kinds IN [['high', 'added'], ['added', 'high'], ['TRUSTS']]
  WITH other, kinds, 'low' IN kinds AND NOT 'DISTRUSTS' IN kinds AS low,
    'TRUSTS' IN kinds OR 'DISTRUSTS' IN kinds AS restated,
    [at IN range(0, size(kinds) - 1) WHERE kinds[at] = 'TRUSTS' | edges[at]] AS stated,
    [at IN range(0, size(kinds) - 1) WHERE kinds[at] = 'DROPPED_TRUST' | edges[at]] AS dropped,
    [at IN range(0, size(kinds) - 1) WHERE kinds[at] = 'added' | edges[at]] AS added
  WITH *, 'high' IN kinds AND NOT restated AND dropped = [] AS wanted
  WITH other,
    CASE WHEN low THEN stated ELSE [] END AS dropping,
    CASE WHEN low OR restated THEN [] ELSE dropped END AS returning,
    CASE WHEN restated THEN dropped ELSE [] END AS replaced,
    CASE WHEN wanted AND added = [] THEN [other] ELSE [] END AS adding,
    CASE WHEN wanted THEN tail(added) ELSE added END AS removing
  FOREACH (link IN dropping | CREATE (user)-[moved:DROPPED_TRUST]->(other) SET moved = properties(link))
  FOREACH (link IN returning | CREATE (user)-[moved:TRUSTS]->(other) SET moved = properties(link))
  FOREACH (trustee IN adding | CREATE (user)-[:TRUSTS {origin: 'trustgraph'}]->(trustee))
  FOREACH (link IN dropping + returning + replaced + removing | DELETE link)
  RETURN sum(size(dropping)) AS dropped, sum(size(returning)) AS returned,
    sum(size(adding)) AS added, sum(size(removing)) AS removed
} IN TRANSACTIONS OF 500 ROWS
RETURN coalesce(refusal, 'Rewired.') AS outcome, alpha, beta, sum(dropped) AS dropped,
  sum(returned) AS returned, sum(added) AS added, sum(removed) AS removed,
  duration.inSeconds(settings.compared, datetime()).minutes AS minutes_since_similarity
