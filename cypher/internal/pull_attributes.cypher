// Nodes that the edge tables alone would not recreate: those with other properties, or with no stated edge.
MATCH (node:$($label)) WHERE node[$id_property] IS NOT NULL
  AND (size(keys(node)) > 1 OR NOT EXISTS {
    (node)-[edge:RATED|TRUSTS|DROPPED_TRUST|DISTRUSTS]-() WHERE coalesce(edge.origin, '') <> 'trustgraph'
  })
RETURN properties(node) AS properties
