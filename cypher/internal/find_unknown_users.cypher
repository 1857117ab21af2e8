UNWIND $ids AS id
WITH id WHERE NOT EXISTS {
  UNWIND [id] + [text IN [normalize(toString(id), NFD)] WHERE text <> id] AS node_spelling
  MATCH (node:User {id: node_spelling})
  RETURN node
}
RETURN id
