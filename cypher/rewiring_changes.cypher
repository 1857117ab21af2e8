// What rewiring changed for a user, and why.
// The similarity is that of the SIMILAR edge, and the thresholds are the active ones.
// :param user => 'ann'
OPTIONAL MATCH (settings:TrustGraph)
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
CALL (user) {
  MATCH (user)-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS|SIMILAR]->(other:User) WHERE other <> user
  WITH other, collect(CASE
    WHEN edge:INFERRED_TRUST THEN 'added'
    WHEN edge:TRUSTS THEN
      CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
        THEN 'added' ELSE 'stated' END
    WHEN edge:DROPPED_TRUST THEN
      CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
        THEN 'marker' ELSE 'moved' END
    WHEN edge:DISTRUSTS THEN 'distrust'
  END) AS kinds, head(collect(CASE WHEN edge:SIMILAR AND edge.origin = 'trustgraph' THEN edge END)) AS similar
  WITH other, similar, CASE
    WHEN 'distrust' IN kinds THEN 'distrust'
    WHEN 'stated' IN kinds THEN CASE WHEN 'marker' IN kinds THEN 'dropped' ELSE 'stated' END
    WHEN 'moved' IN kinds THEN 'dropped'
    WHEN 'added' IN kinds AND NOT 'marker' IN kinds THEN 'added'
  END AS link
  WHERE link IN ['dropped', 'added']
  RETURN other, similar, link AS change
}
RETURN other.id AS trustee, [key IN ['name', 'title'] WHERE other[key] IS NOT NULL | other[key]][0] AS name, change,
  similar.similarity AS similarity, similar.shared AS shared, CASE
    WHEN change = 'dropped' AND similar.similarity < settings.alpha
      THEN 'similarity below alpha = ' + settings.alpha
    WHEN change = 'added' AND similar.similarity > settings.beta
      THEN 'among the most similar, and above beta = ' + settings.beta
    ELSE 'out of date: rewire again'
  END AS why
ORDER BY change DESC, abs(similarity) DESC,
  CASE WHEN NOT trustee =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(trustee) END,
  CASE WHEN trustee IS :: STRING THEN normalize(trustee) END
