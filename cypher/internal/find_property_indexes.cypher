// The indexes that can make a write fail: each limits the size of a value, and a constraint's needs unique ones.
SHOW RANGE INDEXES YIELD name, entityType, labelsOrTypes, properties, owningConstraint
RETURN name, entityType = 'NODE' AS is_on_nodes, labelsOrTypes[0] AS label, properties,
  owningConstraint IS NOT NULL AS is_unique
