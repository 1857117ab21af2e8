// For each type that can be ours: all edges, those from a user and those to the expected label, from the count store.
RETURN {
  SIMILAR: [COUNT { ()-[:SIMILAR]->() }, COUNT { (:User)-[:SIMILAR]->() }, COUNT { ()-[:SIMILAR]->(:User) }],
  RECOMMENDED:
    [COUNT { ()-[:RECOMMENDED]->() }, COUNT { (:User)-[:RECOMMENDED]->() }, COUNT { ()-[:RECOMMENDED]->(:Item) }],
  PREDICTED_TRUST: [COUNT { ()-[:PREDICTED_TRUST]->() }, COUNT { (:User)-[:PREDICTED_TRUST]->() },
    COUNT { ()-[:PREDICTED_TRUST]->(:User) }],
  INFERRED_TRUST: [COUNT { ()-[:INFERRED_TRUST]->() }, COUNT { (:User)-[:INFERRED_TRUST]->() },
    COUNT { ()-[:INFERRED_TRUST]->(:User) }],
  DROPPED_TRUST: [COUNT { ()-[:DROPPED_TRUST]->() }, COUNT { (:User)-[:DROPPED_TRUST]->() },
    COUNT { ()-[:DROPPED_TRUST]->(:User) }],
  TRUSTS: [COUNT { ()-[:TRUSTS]->() }, COUNT { (:User)-[:TRUSTS]->() }, COUNT { ()-[:TRUSTS]->(:User) }]
} AS counts_by_type,
  EXISTS { (user:User) WHERE user.id IS NULL AND EXISTS { (user)-[{origin: 'trustgraph'}]-() } }
  OR EXISTS { (item:Item) WHERE item.id IS NULL AND EXISTS { (item)-[{origin: 'trustgraph'}]-() } } AS has_lost_ids
