// Bring SIMILAR up to date in Cypher alone, for a list of users or for everyone (null).
// It keeps each user's best `max_similar`, as the active settings have it, and every stated link whose similarity
// is defined. Run `rewire` next. For everyone on a large graph, `trustgraph rewire` does both far faster.
// :param users => null
:auto
MATCH (settings:TrustGraph)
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
CALL (settings, user) {
  SET settings.format = settings.format  // the lock that every write takes first
  WITH user
  // Of parallel ratings, here and below, the latest counts, and then the highest.
  CALL (user) {
    MATCH (user)-[edge:RATED]->(item:Item)
    WITH item, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
    RETURN collect({item: item, rating: rating}) AS user_ratings
  }
  CALL (user, user_ratings) {
    UNWIND user_ratings AS rated
    WITH rated.item AS item, rated.rating - user_ratings[0].rating AS x, user_ratings[0].rating AS shift
    MATCH (item)<-[edge:RATED]-(other:User) WHERE other <> user
    WITH item, other, x, shift, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
    WITH other, x, rating - shift AS y
    WITH other, count(*) AS n, sum(x) AS sx, sum(y) AS sy, sum(x * x) AS xx, sum(y * y) AS yy, sum(x * y) AS xy
    WITH other, n, n * xy - sx * sy AS covariance, n * xx - sx * sx AS vx, n * yy - sy * sy AS vy
    WHERE vx > 1e-12 * n * xx AND vy > 1e-12 * n * yy
    WITH other, n AS shared, round(covariance / sqrt(vx * vy) * 1e9) / 1e9 AS similarity
    ORDER BY similarity * shared / (shared + 10) DESC,
      CASE WHEN NOT other.id =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(other.id) END,
      CASE WHEN other.id IS :: STRING THEN normalize(other.id) END
    RETURN collect({other: other, similarity: similarity, shared: shared}) AS ranked
  }
  WITH ranked, COLLECT {
    MATCH (user)-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS]->(other:User) WHERE other <> user
    WITH other, collect(CASE
      WHEN edge:INFERRED_TRUST THEN 'added'
      WHEN edge:TRUSTS THEN
        CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
          THEN 'added' ELSE 'stated' END
      WHEN edge:DROPPED_TRUST THEN
        CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
          THEN 'marker' ELSE 'moved' END
      WHEN edge:DISTRUSTS THEN 'distrust'
    END) AS kinds
    WITH other, CASE
      WHEN 'distrust' IN kinds THEN 'distrust'
      WHEN 'stated' IN kinds THEN CASE WHEN 'marker' IN kinds THEN 'dropped' ELSE 'stated' END
      WHEN 'moved' IN kinds THEN 'dropped'
      WHEN 'added' IN kinds AND NOT 'marker' IN kinds THEN 'added'
    END AS link
    WHERE link IN ['stated', 'dropped']
    RETURN other
  } AS stated
  // Grouping by the other user joins each expected relationship with those that exist.
  UNWIND COLLECT {
    UNWIND range(0, size(ranked) - 1) AS index
    WITH ranked[index] AS entry, ranked[index].similarity > 0 AND coalesce(index < settings.max_similar, true) AS best
    WHERE best OR entry.other IN stated
    RETURN {other: entry.other, expected: entry {origin: 'trustgraph', .similarity, .shared, best: best}}
  } + [(user)-[edge:SIMILAR {origin: 'trustgraph'}]->(other) | {other: other, edge: edge}] AS row
  WITH row.other AS other, collect(row.expected) AS expected, collect(row.edge) AS edges
  WHERE expected <> [edge IN edges | properties(edge)]
  FOREACH (edge IN edges | DELETE edge)
  FOREACH (values IN expected | CREATE (user)-[edge:SIMILAR]->(other) SET edge = values)
  RETURN count(*) AS changed
} IN TRANSACTIONS OF 50 ROWS
WITH settings, count(user) AS users, sum(changed) AS changed
// `compared` is the time of the oldest similarities.
CALL (settings) {
  SET settings.compared = CASE WHEN $users IS NULL THEN datetime() ELSE coalesce(settings.compared, datetime()) END
} IN TRANSACTIONS
RETURN users, changed
