// The labels and relationship types that are in use, and every property key that has ever been.
RETURN COLLECT { CALL db.labels() YIELD label RETURN label ORDER BY label } AS labels,
  COLLECT { CALL db.relationshipTypes() YIELD relationshipType AS type RETURN type ORDER BY type } AS types,
  COLLECT { CALL db.propertyKeys() YIELD propertyKey RETURN propertyKey } AS properties
