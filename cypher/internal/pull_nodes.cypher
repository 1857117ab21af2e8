// Everyone's id, and the names of the users who have one. A node with no id is outside the schema, unless it has
// stated edges: then its id comes as '', which is an error.
CALL () {
  MATCH (user:User)
  WHERE user.id IS NOT NULL OR EXISTS { (user)-[:RATED]->(:Item) } OR EXISTS { (user)-[:TRUSTS|DISTRUSTS]-(:User) }
  RETURN 'users' AS kind, coalesce(user.id, '') AS key, toStringOrNull(coalesce(user.name, user.title)) AS name
  UNION ALL
  MATCH (item:Item) WHERE item.id IS NOT NULL OR EXISTS { (item)<-[:RATED]-(:User) }
  RETURN 'items' AS kind, coalesce(item.id, '') AS key, null AS name
}
RETURN kind, collect(key) AS ids, collect(CASE WHEN name IS NOT NULL THEN key END) AS named_ids, collect(name) AS names
