// Everyone whom a user trusts within 1, 2 or 3 hops, with weight 1 / distance.
// `stated` is true when some shortest path has only stated links, and false when each needs an added one.
// Someone whom the user distrusts is left out and passes nothing on. A null depth means the active one.
// :param user => 'ann'; :param depth => 3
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
WITH user, coalesce($depth, settings.depth) AS depth, [user] + [(user)-[:DISTRUSTS]->(other) | other] AS visited
WHERE depth IN [1, 2, 3]
// One hop at a time, so that each user is expanded once and no path is ever listed.
WITH *, [user] AS hop0, [user] AS stated0
CALL (depth, visited, hop0) {
  UNWIND CASE WHEN depth >= 1 THEN hop0 END AS source
  WITH source, [(source)-[block:DISTRUSTS|DROPPED_TRUST]->(other)
    WHERE block:DISTRUSTS
      OR CASE block.origin WHEN 'trustgraph' THEN size(keys(block)) = 1 ELSE false END | other] AS blocked
  MATCH (source)-[link:TRUSTS|INFERRED_TRUST]->(target) WHERE (size(blocked) = 0 OR NOT target IN blocked)
  WITH DISTINCT target
  WITH collect(target) AS targets
  RETURN [target IN targets WHERE NOT target IN visited AND target:User] AS hop1
}
CALL (depth, hop1, stated0) {
  UNWIND CASE WHEN depth >= 1 THEN stated0 END AS source
  WITH source, [(source)-[block:DISTRUSTS|DROPPED_TRUST]->(other)
    WHERE block:DISTRUSTS
      OR CASE block.origin WHEN 'trustgraph' THEN size(keys(block)) = 1 ELSE false END | other] AS blocked
  MATCH (source)-[link:TRUSTS]->(target) WHERE (size(blocked) = 0 OR NOT target IN blocked)
    AND target IN hop1 AND NOT CASE link.origin WHEN 'trustgraph' THEN size(keys(link)) = 1 ELSE false END
  RETURN collect(DISTINCT target) AS stated1
}
WITH *, visited + hop1 AS visited
CALL (depth, visited, hop1) {
  UNWIND CASE WHEN depth >= 2 THEN hop1 END AS source
  WITH source, [(source)-[block:DISTRUSTS|DROPPED_TRUST]->(other)
    WHERE block:DISTRUSTS
      OR CASE block.origin WHEN 'trustgraph' THEN size(keys(block)) = 1 ELSE false END | other] AS blocked
  MATCH (source)-[link:TRUSTS|INFERRED_TRUST]->(target) WHERE (size(blocked) = 0 OR NOT target IN blocked)
  WITH DISTINCT target
  WITH collect(target) AS targets
  RETURN [target IN targets WHERE NOT target IN visited AND target:User] AS hop2
}
CALL (depth, hop2, stated1) {
  UNWIND CASE WHEN depth >= 2 THEN stated1 END AS source
  WITH source, [(source)-[block:DISTRUSTS|DROPPED_TRUST]->(other)
    WHERE block:DISTRUSTS
      OR CASE block.origin WHEN 'trustgraph' THEN size(keys(block)) = 1 ELSE false END | other] AS blocked
  MATCH (source)-[link:TRUSTS]->(target) WHERE (size(blocked) = 0 OR NOT target IN blocked)
    AND target IN hop2 AND NOT CASE link.origin WHEN 'trustgraph' THEN size(keys(link)) = 1 ELSE false END
  RETURN collect(DISTINCT target) AS stated2
}
WITH *, visited + hop2 AS visited
CALL (depth, visited, hop2) {
  UNWIND CASE WHEN depth >= 3 THEN hop2 END AS source
  WITH source, [(source)-[block:DISTRUSTS|DROPPED_TRUST]->(other)
    WHERE block:DISTRUSTS
      OR CASE block.origin WHEN 'trustgraph' THEN size(keys(block)) = 1 ELSE false END | other] AS blocked
  MATCH (source)-[link:TRUSTS|INFERRED_TRUST]->(target) WHERE (size(blocked) = 0 OR NOT target IN blocked)
  WITH DISTINCT target
  WITH collect(target) AS targets
  RETURN [target IN targets WHERE NOT target IN visited AND target:User] AS hop3
}
CALL (depth, hop3, stated2) {
  UNWIND CASE WHEN depth >= 3 THEN stated2 END AS source
  WITH source, [(source)-[block:DISTRUSTS|DROPPED_TRUST]->(other)
    WHERE block:DISTRUSTS
      OR CASE block.origin WHEN 'trustgraph' THEN size(keys(block)) = 1 ELSE false END | other] AS blocked
  MATCH (source)-[link:TRUSTS]->(target) WHERE (size(blocked) = 0 OR NOT target IN blocked)
    AND target IN hop3 AND NOT CASE link.origin WHEN 'trustgraph' THEN size(keys(link)) = 1 ELSE false END
  RETURN collect(DISTINCT target) AS stated3
}
WITH user.id AS truster, [hop1, hop2, hop3] AS hops, stated1 + stated2 + stated3 AS stated
UNWIND [1, 2, 3] AS distance
UNWIND hops[distance - 1] AS other
RETURN truster, other.id AS trustee, distance, 1.0 / distance AS weight, other IN stated AS stated
// By distance, Neo4j would plan a partial sort, which counts the lists above against its memory once for each row.
ORDER BY weight DESC, CASE WHEN NOT trustee =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(trustee) END,
  CASE WHEN trustee IS :: STRING THEN normalize(trustee) END
