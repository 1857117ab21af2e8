// A user's best n unrated items, from the people they trust: TrustKNN on the graph as it is now.
// `score` ranks by evidence as well as by rating; `rating`, `support` and `source` are those of predict_rating.
// `among` and `exclude` are lists of items, or null. A null k or depth means the active setting.
// An unknown user gives no rows, unless `newcomer` is 1: then they get the fallback.
// :param {user: 'ann', n: 10, k: null, depth: null, among: null, exclude: null, newcomer: null}
OPTIONAL MATCH (settings:TrustGraph)
OPTIONAL MATCH (user:User)
WHERE user.id IN [toString($user), toIntegerOrNull($user), toString(toIntegerOrNull($user))]
  AND (toString(user.id) = toString($user) OR toIntegerOrNull(user.id) = $user)
WITH user, toInteger(coalesce($k, settings.k)) AS k, coalesce($depth, settings.depth) AS depth,
  [(user)-[:DISTRUSTS]->(other) | other] AS distrusted
WHERE (user IS NOT NULL OR $newcomer = 1) AND k >= 1 AND depth IN [1, 2, 3]
// Of parallel ratings, here and below, the latest counts, and else the highest.
CALL (user) {
  MATCH (user)-[edge:RATED]->(item:Item)
  WITH item, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
  RETURN collect({item: item, rating: rating}) AS own, sum(rating) AS own_sum,
    min(rating) AS own_low, max(rating) AS own_high
}
// Two hops forward. The third reaches most of a graph, so it is searched backward from each rater.
CALL (user, distrusted) {
  MATCH (user)-[:TRUSTS]->(next:User) WHERE next <> user AND NOT next IN distrusted
  RETURN collect(DISTINCT next) AS first
}
CALL (user, distrusted, depth, first) {
  UNWIND CASE WHEN depth >= 2 THEN first END AS via
  WITH via, distrusted + user + [(via)-[:DISTRUSTS]->(other) | other] AS refused
  MATCH (via)-[:TRUSTS]->(next) WHERE NOT next IN refused
  WITH DISTINCT next WHERE next:User
  RETURN collect(next) AS second
}
// Pearson similarity, which breaks ties in distance.
CALL (user, own, first) {
  WITH * WHERE first <> []
  UNWIND own AS mine
  WITH mine.item AS item, mine.rating - own[0].rating AS x, own[0].rating AS shift
  MATCH (item)<-[edge:RATED]-(other:User) WHERE other <> user
  WITH item, other, x, shift, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
  WITH other, x, rating - shift AS y
  WITH other, count(*) AS n, sum(x) AS sx, sum(y) AS sy, sum(x * x) AS xx, sum(y * y) AS yy, sum(x * y) AS xy
  WITH other, n, n * xy - sx * sy AS covariance, n * xx - sx * sx AS vx, n * yy - sy * sy AS vy
  WHERE vx > 1e-12 * n * xx AND vy > 1e-12 * n * yy
  WITH other, n AS shared, round(covariance / sqrt(vx * vy) * 1e9) / 1e9 AS similarity
  RETURN collect({other: other, similarity: similarity}) AS similar
}
// The circle: the first 100 neighbours who rated anything. The first k of them who rated an item give its score.
CALL (user, distrusted, depth, first, second) {
  WITH * WHERE depth = 3
    AND COUNT { UNWIND first + second AS other MATCH (other)-[:RATED]->(:Item) RETURN DISTINCT other LIMIT 100 } < 100
  UNWIND second AS via
  WITH via, distrusted + user + [(via)-[:DISTRUSTS]->(other) | other] AS refused
  MATCH (via)-[:TRUSTS]->(next:User) WHERE NOT next IN refused
  RETURN collect(DISTINCT next) AS third
}
CALL (first, second, third, similar, k) {
  UNWIND similar + [other IN first | {other: other, distance: 1}] + [other IN second | {other: other, distance: 2}]
    + [other IN third | {other: other, distance: 3}] AS fact
  WITH fact.other AS other, 1.0 / min(fact.distance) AS weight, sum(fact.similarity) AS similarity
  WHERE weight > 0
  WITH * ORDER BY weight DESC, similarity DESC,
    CASE WHEN NOT other.id =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(other.id) END, other.id
  WITH other, weight WHERE EXISTS { (other)-[:RATED]->(:Item) }
  WITH * LIMIT 100
  CALL (other) {
    MATCH (other)-[edge:RATED]->(item:Item)
    WITH item, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
    RETURN collect({item: item, rating: rating}) AS ratings, sum(rating) / count(*) AS mean,
      coalesce(max(rating) - min(rating), 1) AS rating_range
  }
  UNWIND ratings AS rated
  WITH rated.item AS item, collect(weight) AS weights, max(rating_range) AS rating_range,
    collect(weight * coalesce(rated.rating - mean, 1)) AS pulls  // a like counts 1
  WITH item, rating_range, reduce(total = 0.0, pull IN pulls[..k] | total + pull)
    / (reduce(total = 0.0, weight IN weights[..k] | total + weight) + 10) AS score
  // Scores are rounded to 9 decimals of a unit that follows the rating scale; it is 1 on the usual scales.
  WITH collect({item: item, score: score}) AS scored, 1000.0 ^ floor((log10(max(rating_range)) + 0.5) / 3) AS unit
  RETURN [entry IN scored |
    entry {.item, score: CASE WHEN unit > 0 THEN round(entry.score / unit * 1e9) / 1e9 * unit ELSE 0.0 END}] AS scored
}
WITH *, COLLECT {
  UNWIND $among AS id
  MATCH (item:Item)
  WHERE item.id IN [toString(id), toIntegerOrNull(id), toString(toIntegerOrNull(id))]
    AND (toString(item.id) = toString(id) OR toIntegerOrNull(item.id) = id)
  RETURN item
} AS among, [mine IN own | mine.item] + COLLECT {
  UNWIND $exclude AS id
  MATCH (item:Item)
  WHERE item.id IN [toString(id), toIntegerOrNull(id), toString(toIntegerOrNull(id))]
    AND (toString(item.id) = toString(id) OR toIntegerOrNull(item.id) = id)
  RETURN item
} AS closed
WITH *, [entry IN scored WHERE NOT entry.item IN closed AND ($among IS NULL OR entry.item IN among)] AS candidates
// Items that the circle has not rated fill a short list, with score 0: those most often rated at or above the
// global mean come first.
CALL (scored, candidates, among, closed) {
  UNWIND CASE WHEN size([entry IN candidates WHERE entry.score >= 0]) < $n THEN [true] END AS needed
  CALL (needed) {
    MATCH (rater:User)
    CALL (rater) {
      MATCH (rater)-[edge:RATED]->(item:Item)
      RETURN item, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
    }
    RETURN avg(rating) - 1e-9 * (max(rating) - min(rating)) AS mean  // lowered by more than its rounding error
  }
  WITH mean, closed + [entry IN scored | entry.item] AS taken
  MATCH (item:Item) WHERE NOT item IN taken AND ($among IS NULL OR item IN among)
  CALL (item, mean) {
    MATCH (item)<-[edge:RATED]-(rater:User)
    WITH rater, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
    RETURN count(*) - count(CASE WHEN rating < mean THEN 1 END) AS liked
  }
  WITH item, liked ORDER BY liked DESC,
    CASE WHEN NOT item.id =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(item.id) END, item.id
  RETURN collect({item: item, score: 0.0, liked: liked})[..toInteger($n)] AS spare
}
// A slice, since LIMIT would count the lists above against its memory once for each row that it keeps.
CALL (candidates, spare) {
  UNWIND candidates + spare AS entry
  WITH entry.item AS item, entry.score AS score
  ORDER BY score DESC, entry.liked DESC,  // null, for the circle's own items, sorts first
    CASE WHEN NOT item.id =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(item.id) END, item.id
  RETURN collect(item)[..toInteger($n)] AS items, collect(score) AS scores
}
// Each item's first k neighbours, and how far their ratings lie from their own means.
CALL (user, distrusted, depth, first, second, similar, items, k) {
  UNWIND range(0, size(items) - 1) AS at
  WITH at, items[at] AS item
  OPTIONAL MATCH (item)<-[edge:RATED]-(other:User)
  WITH at, other, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
  WITH collect({other: other, at: at, rating: rating}) AS votes
  UNWIND votes + similar AS fact  // grouping by user pairs each rater with their similarity
  WITH fact.other AS other, sum(fact.similarity) AS similarity,
    collect(CASE WHEN fact.at IS NOT NULL THEN fact END) AS votes
  WHERE votes <> []
  WITH *, 1.0 / CASE
    WHEN other IN first THEN 1
    WHEN other IN second THEN 2
    WHEN depth = 3 AND other <> user AND NOT other IN distrusted AND EXISTS {
      MATCH (other)<-[:TRUSTS]-(via) WHERE via IN second
      WITH via WHERE NOT EXISTS { (via)-[:DISTRUSTS]->(other) }
      RETURN via
    } THEN 3
  END AS weight
  ORDER BY weight DESC, similarity DESC,
    CASE WHEN NOT other.id =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(other.id) END, other.id
  UNWIND votes AS vote
  WITH vote.at AS at, count(vote.rating) AS item_count, sum(vote.rating) AS item_sum,
    collect(CASE WHEN weight > 0 THEN vote {.other, .rating, weight: weight} END) AS voters
  WITH at, item_count, item_sum, voters[..k] AS nearest
  CALL (nearest) {
    UNWIND nearest AS vote
    CALL (vote) {
      WITH vote.other AS other
      MATCH (other)-[edge:RATED]->(item:Item)
      WITH item, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
      RETURN sum(rating) / count(*) AS mean, min(rating) AS low, max(rating) AS high
    }
    RETURN sum(vote.weight * (vote.rating - mean)) AS pull, sum(vote.weight) AS weight,
      min(low) AS low, max(high) AS high
  }
  WITH * ORDER BY at
  RETURN min(low) AS low, max(high) AS high, collect({
    support: size(nearest), deviation: CASE WHEN nearest <> [] THEN pull / weight END,
    count: item_count, sum: item_sum
  }) AS answers
}
WITH *, CASE WHEN own <> [] THEN own_sum / size(own) END AS own_mean,
  CASE WHEN own_low < low THEN own_low ELSE low END AS low,
  CASE WHEN own_high > high THEN own_high ELSE high END AS high
// The global mean and the scale take a scan of all ratings. Only a fallback or a user with no ratings needs the
// mean, and only an answer beyond the ratings seen so far can need the scale.
CALL (answers, own_mean, low, high) {
  UNWIND CASE  // unlike a WHERE, this cannot be planned after the scan
    WHEN any(answer IN answers WHERE own_mean IS NULL OR answer.support = 0) THEN [true]
    WHEN all(answer IN answers WHERE coalesce(low <= own_mean + answer.deviation <= high, true)) THEN []
    WHEN EXISTS { ()-[edge:RATED]->() WHERE edge.rating < low OR edge.rating > high } THEN [true]
  END AS needed
  MATCH (rater:User)
  CALL (rater) {
    MATCH (rater)-[edge:RATED]->(item:Item)
    RETURN item, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
  }
  RETURN avg(rating) AS mean, min(rating) AS lowest, max(rating) AS highest
}
UNWIND range(0, size(answers) - 1) AS at
WITH *, answers[at] AS answer, coalesce(lowest, low) AS lowest, coalesce(highest, high) AS highest
WITH *, CASE
  WHEN lowest IS NULL THEN null  // likes have no ratings
  WHEN answer.support > 0 THEN coalesce(own_mean, mean) + answer.deviation
  ELSE mean + (answer.sum - mean * answer.count) / (answer.count + 10)
    + (own_sum - mean * size(own)) / (size(own) + 10)
END AS rating
RETURN coalesce(user.id, $user) AS user, items[at].id AS item, at + 1 AS rank, scores[at] AS score,
  CASE WHEN rating < lowest THEN lowest WHEN rating > highest THEN highest ELSE rating END AS rating,
  answer.support AS support, CASE WHEN answer.support > 0 THEN 'trust' ELSE 'fallback' END AS source
