// Who is behind TrustKNN's predicted rating of an item for a user, with the path of trust to each.
// These are the neighbours of predict_rating, in its order. Null means the active setting.
// For a published item, which may come from another model, use published_contributors.
// :param user => 'ann'; :param item => 'Alien'; :param k => null; :param depth => null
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
WITH user, toInteger(coalesce($k, settings.k)) AS k, coalesce($depth, settings.depth) AS depth,
  [(user)-[:DISTRUSTS]->(other) | other] AS distrusted
WHERE k >= 1 AND depth IN [1, 2, 3]
// Of parallel ratings, here and below, the latest counts, and then the highest.
CALL (user) {
  MATCH (user)-[edge:RATED]->(item:Item)
  WITH item, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
  RETURN collect({item: item, rating: rating}) AS user_ratings
}
// Two hops forward. The third reaches most of a graph, so it is searched only where it is needed.
CALL (user, distrusted) {
  WITH user, [(user)-[block:DISTRUSTS|DROPPED_TRUST]->(other)
    WHERE block:DISTRUSTS
      OR CASE block.origin WHEN 'trustgraph' THEN size(keys(block)) = 1 ELSE false END | other] AS blocked
  MATCH (user)-[link:TRUSTS|INFERRED_TRUST]->(target) WHERE (size(blocked) = 0 OR NOT target IN blocked)
  WITH DISTINCT target WHERE target:User AND target <> user AND NOT target IN distrusted
  RETURN collect(target) AS hop1
}
CALL (user, distrusted, depth, hop1) {
  UNWIND CASE WHEN depth >= 2 THEN hop1 END AS source
  WITH source, [(source)-[block:DISTRUSTS|DROPPED_TRUST]->(other)
    WHERE block:DISTRUSTS
      OR CASE block.origin WHEN 'trustgraph' THEN size(keys(block)) = 1 ELSE false END | other] AS blocked
  MATCH (source)-[link:TRUSTS|INFERRED_TRUST]->(target) WHERE (size(blocked) = 0 OR NOT target IN blocked)
  WITH DISTINCT target WHERE target:User AND target <> user AND NOT target IN distrusted
  RETURN collect(target) AS hop2
}
// Pearson similarity, which breaks ties in distance.
CALL (user, user_ratings, hop1) {
  WITH * WHERE hop1 <> []
  UNWIND user_ratings AS rated
  WITH rated.item AS item, rated.rating - user_ratings[0].rating AS x, user_ratings[0].rating AS shift
  MATCH (item)<-[edge:RATED]-(other:User) WHERE other <> user
  WITH item, other, x, shift, toFloat(max([edge.time IS NOT NULL, edge.time, edge.rating])[2]) AS rating
  WITH other, x, rating - shift AS y
  WITH other, count(*) AS n, sum(x) AS sx, sum(y) AS sy, sum(x * x) AS xx, sum(y * y) AS yy, sum(x * y) AS xy
  WITH other, n, n * xy - sx * sy AS covariance, n * xx - sx * sx AS vx, n * yy - sy * sy AS vy
  WHERE vx > 1e-12 * n * xx AND vy > 1e-12 * n * yy
  WITH other, n AS shared, round(covariance / sqrt(vx * vy) * 1e9) / 1e9 AS similarity
  RETURN collect({other: other, similarity: similarity}) AS similar
}
CALL () {
  WITH $item AS key, normalize(toString($item)) AS text
  UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
  WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
  MATCH (item:Item {id: spelling})
  WITH item ORDER BY item.id IS :: STRING, item.id DESC
  WITH collect(item) AS matches
  UNWIND matches[..1] AS item
  RETURN item
}
CALL (user, distrusted, depth, hop1, hop2, similar, item) {
  // Grouping by user joins each rater with their similarity.
  UNWIND similar + [path = (other:User)-[edge:RATED]->(item) |
    {other: other, rated: [edge.time IS NOT NULL, edge.time, edge.rating, path]}] AS entry
  WITH entry.other AS other, max(entry.similarity) AS similarity, max(entry.rated) AS latest
  WHERE latest IS NOT NULL
  WITH *, 1.0 / CASE
    WHEN other IN hop1 THEN 1
    WHEN other IN hop2 THEN 2
    WHEN depth < 3 OR hop2 = [] OR other = user OR other IN distrusted THEN null
    WHEN EXISTS {
      WITH other AS rater
      MATCH (rater)<-[:TRUSTS|INFERRED_TRUST]-(source) WHERE source IN hop2
      WITH rater, source WHERE NOT EXISTS { (source)-[block:DISTRUSTS|DROPPED_TRUST]->(rater)
        WHERE block:DISTRUSTS
          OR CASE block.origin WHEN 'trustgraph' THEN size(keys(block)) = 1 ELSE false END }
      RETURN source
    } THEN 3
  END AS weight
  ORDER BY weight DESC, coalesce(similarity, 0) DESC,
    CASE WHEN NOT other.id =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(other.id) END,
    CASE WHEN other.id IS :: STRING THEN normalize(other.id) END
  WHERE weight > 0
  RETURN collect({other: other, weight: weight, similarity: similarity, rating: latest[2], rated: latest[3]})
    AS neighbours
}
UNWIND neighbours[..k] AS neighbour
WITH *, neighbour.other AS other
CALL (user, other, depth, distrusted) {
  MATCH route = ALL SHORTEST (user) (
    (source)-[:TRUSTS|INFERRED_TRUST]->(target:User) WHERE NOT target IN distrusted
      AND NOT EXISTS { (source)-[block:DISTRUSTS|DROPPED_TRUST]->(target)
        WHERE block:DISTRUSTS
          OR CASE block.origin WHEN 'trustgraph' THEN size(keys(block)) = 1 ELSE false END }
  ){1,3} (other)
  WITH route, [node IN nodes(route) | node.id] AS ids, [link IN relationships(route) |
    CASE WHEN CASE
      WHEN link:INFERRED_TRUST THEN false
      ELSE NOT CASE link.origin WHEN 'trustgraph' THEN size(keys(link)) = 1 ELSE false END
    END THEN 'stated' ELSE 'added' END
  ] AS links
  WHERE size(links) <= depth
  WITH * ORDER BY size([link IN links WHERE link = 'added']), ids LIMIT 1
  RETURN route, links
}
RETURN other.id AS neighbour, [key IN ['name', 'title'] WHERE other[key] IS NOT NULL | other[key]][0] AS name, neighbour.rating AS rating,
  neighbour.weight AS weight, neighbour.similarity AS similarity, links, route AS path, neighbour.rated AS rated,
  // A Browser style cannot select by property, so its SIMILAR relationship marks a link that was added in place.
  COLLECT {
    UNWIND range(0, size(links) - 1) AS index
    WITH nodes(route)[index] AS truster, nodes(route)[index + 1] AS trustee, relationships(route)[index] AS link
    WHERE links[index] = 'added' AND link:TRUSTS
    MATCH (truster)-[mark:SIMILAR {origin: 'trustgraph'}]->(trustee)
    RETURN mark
  } AS marks
