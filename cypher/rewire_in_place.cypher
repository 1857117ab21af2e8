// Rewire the TRUSTS relationships themselves: drop stated links below alpha, and add links above beta.
// An added link is a TRUSTS with `origin`. A dropped one moves, with all its properties, to a DROPPED_TRUST.
// Later jobs, and rewire, also work in place until restore. The parameters are those of rewire.
// :param alpha => 0.1; :param beta => 0.3; :param min_shared => null; :param users => null
:auto
OPTIONAL MATCH (settings:TrustGraph)
WITH settings, coalesce($alpha, settings.alpha) AS alpha, coalesce($beta, settings.beta) AS beta,
  toInteger(coalesce($min_shared, settings.min_shared)) AS min_shared, true AS in_place
WITH *, CASE
  WHEN settings.format <> 2
    THEN 'Nothing changed: this query needs graph format 2. Any job, such as `trustgraph rewire`, migrates format 1.'
  WHEN settings.compared IS NULL
    THEN 'Nothing changed: no similarity has been computed. Run compute_similar, or `trustgraph rewire`.'
  WHEN NOT coalesce(-1 <= alpha <= beta <= 1 AND min_shared >= 2, false)
    THEN 'Nothing changed: it needs -1 <= alpha <= beta <= 1, and min_shared of at least 2.'
END AS error
CALL (settings, alpha, beta, min_shared, in_place, error) {
  WITH * WHERE error IS NULL
  SET settings.format = settings.format  // the lock that every write takes first
  SET settings += {alpha: toFloat(alpha), beta: toFloat(beta), min_shared: min_shared, in_place: in_place}
} IN TRANSACTIONS
OPTIONAL CALL (error) {
  WITH * WHERE error IS NULL
  CALL () {
    UNWIND CASE WHEN $users IS NULL THEN [true] END AS is_for_all_users
    MATCH (user:User) RETURN user
    UNION
    UNWIND $users AS id
    CALL (id) {
      WITH id AS key, normalize(toString(id)) AS text
      UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
      WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
      MATCH (user:User {id: spelling})
      WITH user ORDER BY user.id IS :: STRING, user.id DESC
      WITH collect(user) AS matches
      UNWIND matches[..1] AS user
      RETURN user
    }
    RETURN user
  }
  RETURN user
}
CALL (settings, user, alpha, beta, min_shared, in_place) {
  SET settings.format = settings.format  // the lock that every write takes first
  WITH user, CASE WHEN in_place THEN 'added' ELSE 'inferred' END AS added_kind
  MATCH (user)-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS|SIMILAR]->(other:User)
  WITH other, edge, added_kind, CASE
    WHEN edge:DISTRUSTS THEN 'distrust'
    WHEN edge.origin = 'trustgraph' THEN CASE
      WHEN edge:SIMILAR THEN CASE
        WHEN edge.similarity > beta AND edge.best THEN 'high'
        WHEN edge.similarity < alpha AND edge.shared >= min_shared THEN 'low'
      END
      WHEN edge:INFERRED_TRUST THEN 'inferred'
      WHEN edge:TRUSTS THEN CASE WHEN size(keys(edge)) = 1 THEN 'added' ELSE 'stated' END
      ELSE CASE WHEN size(keys(edge)) = 1 THEN 'marker' ELSE 'moved' END
    END
    WHEN edge:TRUSTS THEN 'stated'
    WHEN edge:DROPPED_TRUST THEN 'moved'
  END AS kind
  WHERE kind IS NOT NULL
  WITH other, added_kind, collect(kind) AS kinds, collect(edge) AS edges
  // Most pairs are one of these, and need no change.
  WHERE NOT kinds IN [['high', added_kind], [added_kind, 'high'], ['stated']]
  WITH *, [index IN range(0, size(kinds) - 1) WHERE kinds[index] = 'stated' | edges[index]] AS stated,
    [index IN range(0, size(kinds) - 1) WHERE kinds[index] = 'moved' | edges[index]] AS moved,
    [index IN range(0, size(kinds) - 1) WHERE kinds[index] = 'marker' | edges[index]] AS markers,
    [index IN range(0, size(kinds) - 1) WHERE kinds[index] = added_kind | edges[index]] AS added,
    [index IN range(0, size(kinds) - 1) WHERE kinds[index] IN ['added', 'inferred'] AND kinds[index] <> added_kind
      | edges[index]] AS added_in_other_form
  WITH *, 'low' IN kinds AND NOT 'distrust' IN kinds AND stated + moved <> [] AS should_drop,
    'high' IN kinds AND NOT 'distrust' IN kinds AND stated + moved = [] AS should_add
  WITH other, stated, moved,
    CASE WHEN should_drop AND in_place THEN stated ELSE [] END AS to_move,
    CASE WHEN should_drop AND in_place OR stated <> [] THEN [] ELSE moved END AS to_return,
    CASE WHEN stated <> [] THEN moved ELSE [] END AS restated,
    CASE WHEN should_drop AND NOT in_place AND markers = [] THEN [other] ELSE [] END AS to_mark,
    CASE WHEN should_drop AND NOT in_place THEN tail(markers) ELSE markers END AS to_unmark,
    CASE WHEN should_add AND added = [] THEN [other] ELSE [] END AS to_add,
    CASE WHEN should_add THEN tail(added) ELSE added END + added_in_other_form AS to_remove
  // A link that was stated again beside its moved copy inherits the properties that it lacks.
  FOREACH (link IN stated | FOREACH (copy IN restated | FOREACH (current IN [properties(link)] |
    SET link += properties(copy) SET link += current)))
  FOREACH (link IN to_move |
    CREATE (user)-[copy:DROPPED_TRUST]->(other) SET copy = properties(link))
  FOREACH (link IN to_return |
    CREATE (user)-[copy:TRUSTS]->(other) SET copy = properties(link))
  FOREACH (trustee IN to_mark | CREATE (user)-[:DROPPED_TRUST {origin: 'trustgraph'}]->(trustee))
  FOREACH (trustee IN CASE WHEN in_place THEN to_add ELSE [] END |
    CREATE (user)-[:TRUSTS {origin: 'trustgraph'}]->(trustee))
  FOREACH (trustee IN CASE WHEN in_place THEN [] ELSE to_add END |
    CREATE (user)-[:INFERRED_TRUST {origin: 'trustgraph'}]->(trustee))
  FOREACH (link IN to_move + to_return + restated + to_unmark + to_remove | DELETE link)
  RETURN sum(size(to_move + to_mark)) AS dropped, sum(size(to_return + to_unmark)) AS returned,
    sum(size(to_add)) AS added, sum(size(to_remove)) AS removed
} IN TRANSACTIONS OF 500 ROWS
RETURN coalesce(error, 'Rewired.') AS outcome, alpha, beta, sum(dropped) AS dropped,
  sum(returned) AS returned, sum(added) AS added, sum(removed) AS removed,
  duration.inSeconds(settings.compared, datetime()).minutes AS minutes_since_similarity
