// Some users' ratings, and the stated links from and to them. The kinds are those of `store.snapshot.LinkKind`.
UNWIND $users AS key
UNWIND [key] + [text IN [normalize(toString(key), NFD)] WHERE text <> key] AS user_spelling
MATCH (user:User {id: user_spelling})
WITH collect(DISTINCT user) AS users
CALL (users) {
  UNWIND users AS user
  WITH user, user.id AS id
  MATCH (user)-[edge:RATED]->(item:Item)
  RETURN {sources: collect(id), targets: collect(item.id), values: collect(coalesce(edge.rating, NaN)),
    times: collect(coalesce(edge.time, NaN))} AS ratings
}
CALL (users) {
  UNWIND users AS user
  WITH user, user.id AS id
  CALL (user, id) {
    MATCH (user)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(other:User)
    RETURN edge, id AS source, other.id AS target
    UNION ALL
    MATCH (user)<-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]-(other:User)
    RETURN edge, other.id AS source, id AS target
  }
  WITH * WHERE NOT CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END OR edge:DISTRUSTS
  RETURN {sources: collect(source), targets: collect(target),
    values: collect(coalesce(edge.weight, NaN)), times: collect(coalesce(edge.time, NaN)),
    kinds: collect(CASE WHEN edge:DISTRUSTS THEN 5 WHEN edge:TRUSTS THEN 4 ELSE 3 END)} AS links
}
RETURN ratings, links
