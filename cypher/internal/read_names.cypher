// The names of the users and items with these stored ids.
CALL () {
  UNWIND $users AS key
  MATCH (user:User) WHERE user.id = key
  RETURN user AS node, user.id AS stored_id
  UNION ALL
  UNWIND $items AS key
  MATCH (item:Item) WHERE item.id = key
  RETURN item AS node, item.id AS stored_id
}
WITH stored_id, toStringOrNull(coalesce(node.name, node.title)) AS name WHERE name IS NOT NULL
RETURN collect(stored_id) AS ids, collect(name) AS names
