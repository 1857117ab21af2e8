UNWIND $rows AS row
MATCH (source) WHERE elementId(source) = row.source
MATCH (target) WHERE elementId(target) = row.target
CREATE (source)-[relationship:$(row.type)]->(target)
SET relationship = row.properties
