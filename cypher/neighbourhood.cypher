// A picture of a user's links, ratings and recommendations, small enough to read.
// It keeps the strongest few of each kind, out of `total`, and omits published items and users that the user has since
// rated or linked to. A link that rewiring added in place is drawn as its SIMILAR relationship.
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
  MATCH path = (user)
  RETURN 'user' AS kind, [path] AS paths, 1 AS max_count
  UNION ALL
  MATCH path = (user)-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS|SIMILAR]->(other:User) WHERE other <> user
  WITH *, CASE
    WHEN edge:INFERRED_TRUST THEN 'added'
    WHEN edge:TRUSTS THEN
      CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
        THEN 'added' ELSE 'stated' END
    WHEN edge:DROPPED_TRUST THEN
      CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
        THEN 'marker' ELSE 'moved' END
    WHEN edge:DISTRUSTS THEN 'distrust'
  END AS kind
  WITH other, collect(kind) AS kinds, collect({kind: kind, path: path}) AS entries,
    max(CASE WHEN edge:INFERRED_TRUST THEN path END) AS inferred,
    max(CASE WHEN edge:SIMILAR AND edge.origin = 'trustgraph'
      THEN [abs(edge.similarity * edge.shared / (edge.shared + 10)), path] END) AS similar
  WITH *, CASE
    WHEN 'distrust' IN kinds THEN 'distrust'
    WHEN 'stated' IN kinds THEN CASE WHEN 'marker' IN kinds THEN 'dropped' ELSE 'stated' END
    WHEN 'moved' IN kinds THEN 'dropped'
    WHEN 'added' IN kinds AND NOT 'marker' IN kinds THEN 'added'
  END AS kind
  ORDER BY coalesce(similar[0], 0) DESC, other.id
  WHERE kind IS NOT NULL
  WITH kind, collect(coalesce(
    CASE kind WHEN 'added' THEN coalesce(inferred, similar[1]) END,
    head([entry IN entries WHERE entry.kind = kind OR kind = 'dropped' AND entry.kind IN ['marker', 'moved']]).path
  )) AS paths
  RETURN kind, paths, CASE kind WHEN 'stated' THEN 10 WHEN 'added' THEN 8 ELSE 4 END AS max_count
  UNION ALL
  MATCH path = (user)-[edge:RATED]->(item:Item)
  WITH item, max([edge.time IS NOT NULL, edge.time, edge.rating, path]) AS latest
  ORDER BY latest[2] DESC, item.id
  RETURN 'rated' AS kind, collect(latest[3]) AS paths, 5 AS max_count
  UNION ALL
  MATCH path = (user)-[published:RECOMMENDED {origin: 'trustgraph'}]->(item:Item)
  WHERE NOT EXISTS { (user)-[:RATED]->(item) }
  WITH path ORDER BY published.rank
  RETURN 'recommended' AS kind, collect(path) AS paths, 5 AS max_count
  UNION ALL
  MATCH path = (user)-[published:PREDICTED_TRUST {origin: 'trustgraph'}]->(other:User)
  WHERE NOT EXISTS {
    MATCH (user)-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS]->(other)
    WHERE CASE
      WHEN edge:INFERRED_TRUST THEN 'added'
      WHEN edge:TRUSTS THEN
        CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
          THEN 'added' ELSE 'stated' END
      WHEN edge:DROPPED_TRUST THEN
        CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
          THEN 'marker' ELSE 'moved' END
      WHEN edge:DISTRUSTS THEN 'distrust'
    END IN ['stated', 'moved', 'distrust']
  }
  WITH path ORDER BY published.rank
  RETURN 'predicted' AS kind, collect(path) AS paths, 3 AS max_count
}
UNWIND paths[..max_count] AS path
RETURN kind, path, size(paths) AS total
