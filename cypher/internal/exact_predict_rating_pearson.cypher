// `predict_rating_pearson` without stored statistics, so that it equals a model fitted on the graph as it is now.
OPTIONAL MATCH (settings:TrustGraph)
OPTIONAL CALL () {
  WITH $user AS key, normalize(toString($user)) AS text
  UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
  WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
  MATCH (user:User {id: spelling})
  WITH user ORDER BY user.id IS :: STRING, user.id DESC
  WITH collect(user) AS matches
  UNWIND matches[..1] AS user
  RETURN user
}
WITH user, toInteger(coalesce($k, settings.k)) AS k,
  [(user)-[:DISTRUSTS]->(other) | other] AS distrusted
WHERE (user IS NOT NULL OR $newcomer = 1) AND k >= 1
WITH *, null AS overall
WITH *, COUNT { ()-[:RATED]->() } = COUNT { ()-[:RATED]->(:Item) } AS only_items
// Of parallel ratings, here and below, the latest counts, and then the highest.
CALL (user) {
  MATCH (user)-[edge:RATED]->(item:Item)
  WITH item, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
  RETURN collect({item: item, rating: rating}) AS user_ratings, sum(rating) AS user_sum,
    min(rating) AS user_min, max(rating) AS user_max
}
// The neighbours: everyone of positive Pearson similarity whom the user does not distrust.
CALL (user, user_ratings, distrusted) {
  UNWIND user_ratings AS rated
  WITH rated.item AS item, rated.rating - user_ratings[0].rating AS x, user_ratings[0].rating AS shift
  MATCH (item)<-[edge:RATED]-(other:User) WHERE other <> user
  WITH item, other, x, shift, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
  WITH other, x, rating - shift AS y
  WITH other, count(*) AS n, sum(x) AS sx, sum(y) AS sy, sum(x * x) AS xx, sum(y * y) AS yy, sum(x * y) AS xy
  WITH other, n, n * xy - sx * sy AS covariance, n * xx - sx * sx AS vx, n * yy - sy * sy AS vy
  WHERE vx > 1e-12 * n * xx AND vy > 1e-12 * n * yy
  WITH other, n AS shared, round(covariance / sqrt(vx * vy) * 1e9) / 1e9 AS similarity
  WHERE similarity > 0 AND NOT other IN distrusted
  RETURN collect({other: other, similarity: similarity}) AS similar
}
WITH *, COLLECT {
  UNWIND $items AS id
  OPTIONAL CALL (id) {
    WITH id AS key, normalize(toString(id)) AS text
    UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
    WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
    MATCH (item:Item {id: spelling})
    WITH item ORDER BY item.id IS :: STRING, item.id DESC
    WITH collect(item) AS matches
    UNWIND matches[..1] AS item
    RETURN item
  }
  RETURN item
} AS items
// Each item's first k neighbours, and how far their ratings deviate from their own means.
CALL (similar, items, k, only_items) {
  UNWIND range(0, size(items) - 1) AS index
  WITH index, items[index] AS item
  OPTIONAL MATCH (item)<-[edge:RATED]-(other:User)
  WITH index, other, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
  WITH collect({other: other, index: index, rating: rating}) AS ratings
  UNWIND ratings + similar AS entry  // grouping by user joins each rater with their similarity
  WITH entry.other AS other, sum(entry.similarity) AS similarity,
    collect(CASE WHEN entry.index IS NOT NULL THEN entry END) AS ratings
  WHERE ratings <> []
  WITH *, CASE WHEN similarity > 0 THEN similarity END AS weight
  ORDER BY weight DESC,
    CASE WHEN NOT other.id =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(other.id) END,
    CASE WHEN other.id IS :: STRING THEN normalize(other.id) END
  UNWIND ratings AS rated
  WITH rated.index AS index, count(rated.rating) AS item_count, sum(rated.rating) AS item_sum,
    collect(CASE WHEN weight > 0 THEN rated {.other, .rating, weight: weight} END) AS neighbours
  WITH index, item_count, item_sum, neighbours[..k] AS nearest
  WITH collect({index: index, support: size(nearest), count: item_count, sum: item_sum}) AS totals,
    collect([neighbour IN nearest | neighbour {.*, index: index}]) AS nearest_lists
  CALL (nearest_lists, only_items) {
    UNWIND nearest_lists AS nearest
    UNWIND nearest AS neighbour
    WITH neighbour.other AS other, collect(neighbour) AS entries  // so that each user's ratings are read once
    CALL (other, only_items) {
      MATCH (other)-[edge:RATED]->(item) WHERE CASE WHEN only_items THEN true ELSE item:Item END
      WITH item, toFloat(edge.rating) AS rating
      RETURN count(DISTINCT item) < count(*) AS has_parallel, {mean: avg(rating), min: min(rating), max: max(rating)} AS of_all
    }
    CALL (other, has_parallel) {
      UNWIND CASE WHEN has_parallel THEN [other] END AS rater
      MATCH (rater)-[edge:RATED]->(item:Item)
      WITH item, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
      RETURN {mean: avg(rating), min: min(rating), max: max(rating)} AS of_latest
    }
    WITH *, CASE WHEN has_parallel THEN of_latest ELSE of_all END AS summary
    UNWIND entries AS entry
    WITH entry.index AS index, sum(entry.weight * (entry.rating - summary.mean)) / sum(entry.weight) AS deviation,
      min(summary.min) AS local_min, max(summary.max) AS local_max
    RETURN collect({index: index, deviation: deviation}) AS deviations, min(local_min) AS local_min, max(local_max) AS local_max
  }
  UNWIND totals + deviations AS entry
  WITH entry.index AS index, local_min, local_max, max(entry.support) AS support, max(entry.deviation) AS deviation,
    max(entry.count) AS item_count, max(entry.sum) AS item_sum
  ORDER BY index
  RETURN min(local_min) AS local_min, max(local_max) AS local_max,
    collect({support: support, deviation: deviation, count: item_count, sum: item_sum}) AS item_statistics
}
WITH *, CASE WHEN user_ratings <> [] THEN user_sum / size(user_ratings) END AS user_mean,
  CASE WHEN user_min < local_min THEN user_min ELSE local_min END AS local_min,
  CASE WHEN user_max > local_max THEN user_max ELSE local_max END AS local_max
// Without `overall`, the global mean and the scale take a scan of all ratings. Only a fallback or a user with no ratings
// needs the mean, and only a prediction beyond the ratings read so far can need the scale.
WITH *, CASE
  WHEN overall IS NOT NULL THEN false
  WHEN any(entry IN item_statistics WHERE user_mean IS NULL OR entry.support = 0) THEN true
  WHEN all(entry IN item_statistics WHERE coalesce(local_min <= user_mean + entry.deviation <= local_max, true))
    THEN false
  ELSE EXISTS { ()-[edge:RATED]->() WHERE edge.rating < local_min OR edge.rating > local_max }
END AS needs_scan
CALL (needs_scan) {
  UNWIND CASE WHEN needs_scan THEN [true] END AS is_needed  // unlike a WHERE, this cannot be planned after the scan
  MATCH (rater:User)
  CALL (rater) {
    MATCH (rater)-[edge:RATED]->(item:Item)
    WITH item, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
    RETURN rating
  }
  RETURN {mean: avg(rating), min: min(rating), max: max(rating)} AS scanned
}
WITH *, coalesce(overall, scanned) AS global
UNWIND range(0, size(item_statistics) - 1) AS index
WITH *, item_statistics[index] AS statistics, global.mean AS global_mean,
  CASE WHEN local_min < global.min THEN local_min ELSE coalesce(global.min, local_min) END AS lowest,
  CASE WHEN local_max > global.max THEN local_max ELSE coalesce(global.max, local_max) END AS highest
WITH *, CASE
  WHEN lowest IS NULL THEN null  // likes have no ratings
  WHEN statistics.support > 0 THEN coalesce(user_mean, global_mean) + statistics.deviation
  ELSE global_mean + (statistics.sum - global_mean * statistics.count) / (statistics.count + 10)
    + (user_sum - global_mean * size(user_ratings)) / (size(user_ratings) + 10)
END AS rating
RETURN coalesce(user.id, $user) AS user, coalesce(items[index].id, $items[index]) AS item,
  CASE WHEN rating < lowest THEN lowest WHEN rating > highest THEN highest ELSE rating END AS rating,
  statistics.support AS support, CASE WHEN statistics.support > 0 THEN 'pearson' ELSE 'fallback' END AS source
