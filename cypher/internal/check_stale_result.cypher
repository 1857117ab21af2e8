// What decides whether a stale model's result still holds: the metadata, its user's edges, and whether all that it lists exists.
CALL () {
// :include internal/pull_user_edges
}
RETURN COLLECT { MATCH (settings:TrustGraph) RETURN properties(settings) } AS settings, ratings, links, true
  AND COUNT {
    UNWIND $listed_users AS id
    WITH id WHERE NOT EXISTS {
      UNWIND [id] + [text IN [normalize(toString(id), NFD)] WHERE text <> id] AS node_spelling
      MATCH (node:User {id: node_spelling})
      RETURN node
    }
    RETURN id
  } = 0
  AND COUNT {
    UNWIND $listed_items AS id
    WITH id WHERE NOT EXISTS {
      UNWIND [id] + [text IN [normalize(toString(id), NFD)] WHERE text <> id] AS node_spelling
      MATCH (node:Item {id: node_spelling})
      RETURN node
    }
    RETURN id
  } = 0
  AS are_listed_present
