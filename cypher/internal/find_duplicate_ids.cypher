CALL () {
  MATCH (user:User) RETURN true AS is_user, user AS node, toString(user.id) AS key
  UNION ALL
  MATCH (item:Item) RETURN false AS is_user, item AS node, toString(item.id) AS key
}
WITH is_user, key, collect(node) AS nodes WHERE key IS NOT NULL AND size(nodes) > 1
RETURN key, nodes
