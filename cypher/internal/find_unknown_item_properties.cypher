UNWIND $properties AS property
WITH property WHERE NOT EXISTS { (item:Item) WHERE item[property] IS NOT NULL }
RETURN property, COLLECT { MATCH (item:Item) WITH item LIMIT 1000 UNWIND keys(item) AS key RETURN DISTINCT key } AS known
