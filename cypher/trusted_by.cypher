// Who trusts or distrusts a user directly, with weights and times.
// `link` is stated, dropped (stated, but dropped by rewiring), added or distrust. The weight is negative for distrust,
// and null for an added link.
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
CALL (user) {
  MATCH (user)<-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS]-(other:User) WHERE other <> user
  WITH other, collect(CASE
    WHEN edge:INFERRED_TRUST THEN 'added'
    WHEN edge:TRUSTS THEN
      CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
        THEN 'added' ELSE 'stated' END
    WHEN edge:DROPPED_TRUST THEN
      CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
        THEN 'marker' ELSE 'moved' END
    WHEN edge:DISTRUSTS THEN 'distrust'
  END) AS kinds
  WITH other, CASE
    WHEN 'distrust' IN kinds THEN 'distrust'
    WHEN 'stated' IN kinds THEN CASE WHEN 'marker' IN kinds THEN 'dropped' ELSE 'stated' END
    WHEN 'moved' IN kinds THEN 'dropped'
    WHEN 'added' IN kinds AND NOT 'marker' IN kinds THEN 'added'
  END AS link
  WHERE link IS NOT NULL
  RETURN other, link
}
CALL (other, user) {
  MATCH (other)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(user)
  WHERE other <> user AND (edge:DISTRUSTS OR NOT CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END)
  WITH edge ORDER BY edge:DISTRUSTS DESC, edge:DROPPED_TRUST, edge.time IS NULL, edge.time DESC, abs(edge.weight) DESC
  WITH collect(edge) AS edges
  WITH edges[0] AS edge, [copy IN edges WHERE copy:DROPPED_TRUST AND type(edges[0]) = 'TRUSTS'][0] AS copy
  RETURN CASE WHEN edge IS NOT NULL THEN {
    edge: edge, time: coalesce(edge.time, copy.time),
    weight: abs(coalesce(edge.weight, copy.weight, 1)) * CASE WHEN edge:DISTRUSTS THEN -1.0 ELSE 1.0 END
  } END AS statement
}
RETURN other.id AS truster, [key IN ['name', 'title'] WHERE other[key] IS NOT NULL | other[key]][0] AS name, link, statement.weight AS weight,
  CASE
    WHEN NOT statement.time IS :: INTEGER | FLOAT THEN statement.time
    WHEN abs(statement.time) < 1e11 THEN datetime({epochMillis: toInteger(statement.time * 1000)})
    WHEN abs(statement.time) < 1e14 THEN datetime({epochMillis: toInteger(statement.time)})
    ELSE statement.time
  END AS time
ORDER BY link DESC, CASE WHEN NOT truster =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(truster) END,
  CASE WHEN truster IS :: STRING THEN normalize(truster) END
