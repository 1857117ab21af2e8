// The Pearson similarity of two users, from their ratings as they are now.
// It is centred on the means of the items that both rated, and is null with fewer than two of those or no variance.
// :param user => 'ann'; :param other => 'bob'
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
CALL () {
  WITH $other AS key, normalize(toString($other)) AS text
  UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
  WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
  MATCH (other:User {id: spelling})
  WITH other ORDER BY other.id IS :: STRING, other.id DESC
  WITH collect(other) AS matches
  UNWIND matches[..1] AS other
  RETURN other
}
CALL (user, other) {
  MATCH (user)-[edge:RATED]->(item:Item)
  WITH item, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
  MATCH (other)-[edge:RATED]->(item)
  WITH item, rating, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS other_rating
  ORDER BY CASE WHEN NOT item.id =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(item.id) END,
    CASE WHEN item.id IS :: STRING THEN normalize(item.id) END
  RETURN collect({item: item.id, user: rating, other: other_rating}) AS ratings
}
OPTIONAL CALL (other, ratings) {
  UNWIND ratings AS pair
  WITH other, pair.user - ratings[0].user AS x, pair.other - ratings[0].user AS y
  WITH other, count(*) AS n, sum(x) AS sx, sum(y) AS sy, sum(x * x) AS xx, sum(y * y) AS yy, sum(x * y) AS xy
  WITH other, n, n * xy - sx * sy AS covariance, n * xx - sx * sx AS vx, n * yy - sy * sy AS vy
  WHERE vx > 1e-12 * n * xx AND vy > 1e-12 * n * yy
  WITH other, n AS shared, round(covariance / sqrt(vx * vy) * 1e9) / 1e9 AS similarity
  RETURN similarity
}
RETURN user.id AS user, other.id AS other, similarity, size(ratings) AS shared, ratings
