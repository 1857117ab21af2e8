// Edges of a stated type whose ends have other labels than the models read.
MATCH (source)-[edge:$($type)]->(target) WHERE NOT (source:User AND $label IN labels(target))
RETURN labels(source) AS source_labels, labels(target) AS target_labels, count(*) AS edge_count
ORDER BY edge_count DESC
