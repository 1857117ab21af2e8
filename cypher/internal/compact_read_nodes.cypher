MATCH (node)
RETURN elementId(node) AS element_id, labels(node) AS labels, properties(node) AS properties
