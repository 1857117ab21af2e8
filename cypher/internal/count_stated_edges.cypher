// For each type: all edges, those from a User, and those to the expected label. The count store has each.
RETURN
  [COUNT { ()-[:RATED]->() }, COUNT { (:User)-[:RATED]->() }, COUNT { ()-[:RATED]->(:Item) }] AS rating_type,
  [COUNT { ()-[:TRUSTS]->() }, COUNT { (:User)-[:TRUSTS]->() }, COUNT { ()-[:TRUSTS]->(:User) }] AS trust_type,
  [COUNT { ()-[:DISTRUSTS]->() }, COUNT { (:User)-[:DISTRUSTS]->() }, COUNT { ()-[:DISTRUSTS]->(:User) }] AS distrust_type
