// Who is behind a published item: the five largest contributions to its rating, as `explain` gave them at that time.
// `total` counts all contributors. A null item means the user's first. `rating` and the paths are from the graph as
// it is now. `path` is a shortest one of the trust that the model follows, or null for a user who only rates alike.
// :param user => 'ann'; :param item => null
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
OPTIONAL CALL () {
  WITH $item AS key, normalize(toString($item)) AS text
  UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
  WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
  MATCH (chosen_item:Item {id: spelling})
  WITH chosen_item ORDER BY chosen_item.id IS :: STRING, chosen_item.id DESC
  WITH collect(chosen_item) AS matches
  UNWIND matches[..1] AS chosen_item
  RETURN chosen_item
}
MATCH recommended = (user)-[published:RECOMMENDED {origin: 'trustgraph'}]->(item:Item)
WHERE item = chosen_item OR $item IS NULL
WITH user, item, published, recommended ORDER BY published.rank LIMIT 1
WITH *, tail(split(published.contributors, '|')) AS entries
UNWIND range(1, size(entries)) AS rank
WITH user, item, published, recommended, rank, entries[rank - 1] AS entry
WITH *, replace(replace(substring(entry, size(split(entry, ' ')[0]) + 1), '%7C', '|'), '%25', '%') AS contributor_id
CALL (contributor_id) {
  WITH contributor_id AS key, normalize(toString(contributor_id)) AS text
  UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
  WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
  MATCH (other:User {id: spelling})
  WITH other ORDER BY other.id IS :: STRING, other.id DESC
  WITH collect(other) AS matches
  UNWIND matches[..1] AS other
  RETURN other
}
WITH * WHERE other <> user
OPTIONAL CALL (other, item) {
  MATCH rated = (other)-[edge:RATED]->(item)
  WITH max([edge.time IS NOT NULL, edge.time, edge.rating, rated]) AS latest
  RETURN latest[2] AS rating, latest[3] AS rated
}
OPTIONAL MATCH (settings:TrustGraph)
WITH *, settings.depth AS depth, [(user)-[:DISTRUSTS]->(other) | other] AS distrusted
OPTIONAL CALL (user, other, published, depth, distrusted) {
  WITH * WHERE published.source IN ['trust', 'uptrust']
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
  RETURN route AS path
  UNION ALL
  WITH * WHERE published.source = 'rating-blend'
  MATCH path = SHORTEST 1 (user) (
    ()-[link:TRUSTS|DROPPED_TRUST]->(target:User)
    WHERE NOT target IN distrusted AND NOT CASE link.origin WHEN 'trustgraph' THEN size(keys(link)) = 1 ELSE false END
  ){1,2} (other)
  RETURN path
}
RETURN user.id AS user, item.id AS item, rank, other.id AS person,
  [key IN ['name', 'title'] WHERE other[key] IS NOT NULL | other[key]][0] AS name, rating, toFloat(split(entry, ' ')[0]) AS contribution,
  toInteger(split(published.contributors, '|')[0]) AS total, path, rated, recommended
ORDER BY rank
