// A user's reputation and suspected sybil group, as last published.
// `users` is the number of ranked users. `sybil_group` is null for a user who is in no suspected group.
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
MATCH (source:TrustGraphReputation)-[published:REPUTATION]->(user)
RETURN user.id AS user, [key IN ['name', 'title'] WHERE user[key] IS NOT NULL | user[key]][0] AS name, published.rank AS rank,
  COUNT { (source)-[:REPUTATION]->() } AS users, published.score AS score,
  published.sybil_group AS sybil_group, published.sybil_score AS sybil_score
