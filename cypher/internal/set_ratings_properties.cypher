// Each row is a user's id, an item's id and the properties.
UNWIND $rows AS row
MATCH (user:User {id: row[0]}), (item:Item {id: row[1]})
CALL (user, item, row) { MATCH (user)-[edge:RATED]->(item) SET edge += row[2] }
