CALL () {
  MATCH (user:User) RETURN user AS node, user.id AS key
  UNION ALL
  MATCH (item:Item) RETURN item AS node, item.id AS key
}
WITH node WHERE NOT (key IS :: INTEGER NOT NULL OR key IS :: STRING NOT NULL AND key <> '')
  AND (key IS NOT NULL OR EXISTS { (node)-[:RATED|TRUSTS|DISTRUSTS]-() })
RETURN node
