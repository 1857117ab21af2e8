// Whom a user is likely to trust next, as last published.
// `link` is what the pair has now: null, added by rewiring, or something that the user has stated since.
// :param user => 'ann'
CALL () {
  WITH $user AS key, normalize(toString($user)) AS text
  UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
  WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
  MATCH (user:User {id: spelling})
  WITH user ORDER BY user.id IS :: STRING, user.id DESC
  WITH collect(user) AS matches
  UNWIND matches[..1] AS user
  RETURN user
}
MATCH (user)-[published:PREDICTED_TRUST {origin: 'trustgraph'}]->(other:User)
WITH other, published, [(user)-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS]->(other) | CASE
  WHEN edge:INFERRED_TRUST THEN 'added'
  WHEN edge:TRUSTS THEN
    CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
      THEN 'added' ELSE 'stated' END
  WHEN edge:DROPPED_TRUST THEN
    CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
      THEN 'marker' ELSE 'moved' END
  WHEN edge:DISTRUSTS THEN 'distrust'
END] AS kinds
RETURN other.id AS trustee, [key IN ['name', 'title'] WHERE other[key] IS NOT NULL | other[key]][0] AS name, published.rank AS rank,
  published.score AS score, CASE
    WHEN 'distrust' IN kinds THEN 'distrust'
    WHEN 'stated' IN kinds THEN CASE WHEN 'marker' IN kinds THEN 'dropped' ELSE 'stated' END
    WHEN 'moved' IN kinds THEN 'dropped'
    WHEN 'added' IN kinds AND NOT 'marker' IN kinds THEN 'added'
  END AS link
ORDER BY rank
