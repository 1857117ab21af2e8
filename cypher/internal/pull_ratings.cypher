// Long parallel lists cost far less than a record per edge. `collect` drops nulls, hence NaN for "none".
MATCH (user:User)
WITH collect(user) AS users
UNWIND range(0, size(users) - 1, $chunk_size) AS first
CALL (users, first) {
  UNWIND users[first..first + $chunk_size] AS user
  WITH user, user.id AS source
  MATCH (user)-[edge:RATED]->(item:Item)
  RETURN collect(source) AS sources, collect(item.id) AS targets, collect(coalesce(edge.rating, NaN)) AS values,
    collect(coalesce(edge.time, NaN)) AS times, count(edge.time) AS time_count
}
RETURN sources, targets, values, CASE WHEN time_count > 0 THEN times END AS times
