// Change some of our edges of one type. A row has an element id and new properties, or {} for "remove".
UNWIND $rows AS row
MATCH ()-[edge]->() WHERE elementId(edge) = row[0]
WITH edge, row[1] AS properties WHERE type(edge) = $type AND edge.origin = 'trustgraph'  // Neo4j reuses element ids
SET edge += properties
WITH edge WHERE properties = {}
DELETE edge
