MATCH (source)-[relationship]->(target)
RETURN elementId(source) AS source, elementId(target) AS target, type(relationship) AS type,
  properties(relationship) AS properties
