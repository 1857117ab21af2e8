// For each relationship type: a sample of its ends' labels and its properties.
CALL db.relationshipTypes() YIELD relationshipType AS type
CALL (type) {
  MATCH (source)-[edge:$(type)]->(target)
  WITH * LIMIT 100
  RETURN labels(source) AS source_labels, labels(target) AS target_labels, collect(properties(edge)) AS samples,
    collect(properties(source)) AS sources, collect(properties(target)) AS targets
}
RETURN type, source_labels, target_labels, samples, sources, targets
ORDER BY size(samples) DESC, type
