// The items last published for a user.
// `rated_since` marks those that the user has rated in the meantime; `recommend` is always current.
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
MATCH (user)-[published:RECOMMENDED {origin: 'trustgraph'}]->(item:Item)
RETURN item.id AS item, [key IN ['name', 'title'] WHERE item[key] IS NOT NULL | item[key]][0] AS name, published.rank AS rank, published.score AS score,
  published.rating AS rating, published.source AS source, EXISTS { (user)-[:RATED]->(item) } AS rated_since
ORDER BY rank
