MATCH (node:$($label))
RETURN CASE WHEN $owner IN labels(node) THEN node[$id_property] END AS key,
  [property IN $properties | node[property]] AS values
