// A user's best n unrated items, from similar users: PearsonKNN on the graph as it is now.
// `score` accounts for support as well as for rating; `rating`, `support` and `source` are those of
// predict_rating_pearson. `among` and `exclude` are lists of items, or null. A null k means the active setting.
// An unknown user gives no rows, unless `newcomer` is 1: then they get the fallback.
// :param user => 'ann'; :param n => 10; :param k => null; :param among => null; :param exclude => null; :param newcomer => null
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
// The statistics of all ratings as the last job stored them, unless their number has since changed by over 1%.
WITH *, COLLECT {
  MATCH (stored:TrustGraphStatistics)
  WHERE abs(COUNT { ()-[:RATED]->() } - stored.rating_count) <= stored.rating_count / 100
  RETURN stored {.mean, .min, .max, .popular_items}
}[0] AS overall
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
// The top-N neighbours are the first 100 who rated anything. The first k of them who rated an item give its score.
CALL (similar, k, only_items) {
  UNWIND similar AS entry
  WITH entry ORDER BY entry.similarity DESC,
    CASE WHEN NOT entry.other.id =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(entry.other.id) END,
    CASE WHEN entry.other.id IS :: STRING THEN normalize(entry.other.id) END
  WITH collect(entry) AS ranked
  UNWIND ranked[..100] AS entry
  WITH entry.other AS other, entry.similarity AS weight
  CALL (other, only_items) {
    MATCH (other)-[edge:RATED]->(item) WHERE CASE WHEN only_items THEN true ELSE item:Item END
    WITH item, toFloat(edge.rating) AS rating
    RETURN count(DISTINCT item) < count(*) AS has_parallel, {mean: avg(rating), min: min(rating), max: max(rating), ratings: collect([item, rating])} AS of_all
  }
  CALL (other, has_parallel) {
    UNWIND CASE WHEN has_parallel THEN [other] END AS rater
    MATCH (rater)-[edge:RATED]->(item:Item)
    WITH item, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
    RETURN {mean: avg(rating), min: min(rating), max: max(rating), ratings: collect([item, rating])} AS of_latest
  }
  WITH *, CASE WHEN has_parallel THEN of_latest ELSE of_all END AS summary
  WITH collect({weight: weight, mean: summary.mean, ratings: summary.ratings}) AS neighbours,
    // Scores are rounded to 9 decimals of a unit that follows the rating scale; it is 1 on the usual scales.
    1000.0 ^ floor((log10(max(coalesce(summary.max - summary.min, 1))) + 0.5) / 3) AS unit
  CALL (neighbours, k, unit) {
    UNWIND neighbours AS neighbour
    WITH neighbour.weight AS weight, neighbour.mean AS mean, neighbour.ratings AS ratings
    UNWIND ratings AS rated
    WITH rated[0] AS item, collect([weight, weight * coalesce(rated[1] - mean, 1)]) AS terms  // a like counts 1
    WITH item, CASE size(terms) WHEN 1 THEN terms[0][1] / (terms[0][0] + 10)
      ELSE reduce(total = 0.0, term IN terms[..k] | total + term[1]) / (reduce(total = 0.0, term IN terms[..k] | total + term[0]) + 10)
    END AS score
    RETURN collect({item: item, score: CASE WHEN unit > 0 THEN round(score / unit * 1e9) / 1e9 * unit ELSE 0.0 END}) AS scored
  }
  RETURN scored
}
WITH *, COLLECT {
  UNWIND $among AS id
  CALL (id) {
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
} AS among, [rated IN user_ratings | rated.item] + COLLECT {
  UNWIND $exclude AS id
  CALL (id) {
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
} AS excluded
WITH *, [entry IN scored WHERE NOT entry.item IN excluded AND ($among IS NULL OR entry.item IN among)] AS candidates
WITH *, size([entry IN candidates WHERE entry.score >= 0]) < $n AS is_short
WITH *, is_short AND overall IS NULL AS needs_scan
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
WITH user, similar, k, only_items, user_ratings, user_sum, user_min, user_max, scored, candidates, among, excluded, is_short,
  CASE WHEN needs_scan THEN scanned ELSE overall END AS overall
// Items that no top-N neighbour has rated fill a short list, with score 0: those most often rated at or above the
// global mean come first.
CALL (scored, among, excluded, is_short, overall) {
  WITH excluded + [entry IN scored | entry.item] AS skipped,
    overall.mean - 1e-9 * (overall.max - overall.min) AS threshold  // the mean, less its rounding error
  WITH *, [item IN COLLECT {
    UNWIND CASE WHEN is_short THEN overall.popular_items[..toInteger($n) + size(skipped)] END AS item_text
    WITH CASE toString(toIntegerOrNull(item_text)) WHEN item_text THEN toInteger(item_text) ELSE item_text END AS key
    UNWIND [key] + [text IN [normalize(toString(key), NFD)] WHERE text <> key] AS item_spelling
    MATCH (item:Item {id: item_spelling})
    RETURN item
  } WHERE NOT item IN skipped][..toInteger($n)] AS popular
  UNWIND CASE
    WHEN NOT is_short THEN []
    WHEN $among IS NOT NULL THEN among
    WHEN size(popular) = $n THEN popular
    ELSE COLLECT { MATCH (item:Item) WHERE item.id IS NOT NULL RETURN item }
  END AS item
  WITH DISTINCT item, threshold, item IN skipped AS is_skipped WHERE NOT is_skipped
  CALL (item, threshold) {
    MATCH (item)<-[edge:RATED]-(rater:User)
    WITH rater, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
    RETURN count(*) - count(CASE WHEN rating < threshold THEN 1 END) AS liked_count
  }
  WITH item, liked_count ORDER BY liked_count DESC,
    CASE WHEN NOT item.id =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(item.id) END,
    CASE WHEN item.id IS :: STRING THEN normalize(item.id) END
  RETURN collect({item: item, score: 0.0, liked_count: liked_count})[..toInteger($n)] AS fallback_items
}
// A slice, since LIMIT would count the lists above against its memory once for each row that it keeps.
CALL (candidates, fallback_items) {
  // Only the items that reach the nth score need their ids read, to break ties.
  WITH COLLECT { UNWIND candidates AS entry RETURN entry.score AS score ORDER BY score DESC }[toInteger($n) - 1] AS cutoff
  UNWIND [entry IN candidates WHERE cutoff IS NULL OR entry.score >= cutoff] + fallback_items AS entry
  WITH entry.item AS item, entry.score AS score
  ORDER BY score DESC, entry.liked_count DESC,  // null, for the neighbours' items, sorts first
    CASE WHEN NOT item.id =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(item.id) END,
    CASE WHEN item.id IS :: STRING THEN normalize(item.id) END
  RETURN collect(item)[..toInteger($n)] AS items, collect(score) AS scores
}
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
RETURN coalesce(user.id, $user) AS user, items[index].id AS item, index + 1 AS rank, scores[index] AS score,
  CASE WHEN rating < lowest THEN lowest WHEN rating > highest THEN highest ELSE rating END AS rating,
  statistics.support AS support, CASE WHEN statistics.support > 0 THEN 'pearson' ELSE 'fallback' END AS source
