// The users who rate most like a user, from the ratings as they are now.
// Positive Pearson similarities only, ranked by similarity * shared / (shared + 10), so few shared items count less.
// :param user => 'ann'; :param n => 10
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
  WHERE similarity > 0
  RETURN other, similarity, shared
}
RETURN other.id AS other, [key IN ['name', 'title'] WHERE other[key] IS NOT NULL | other[key]][0] AS name, similarity, shared
ORDER BY similarity * shared / (shared + 10) DESC,
  CASE WHEN NOT other =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(other) END,
  CASE WHEN other IS :: STRING THEN normalize(other) END
LIMIT toInteger($n)
