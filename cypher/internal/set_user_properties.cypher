UNWIND $rows AS row
MATCH (user:User {id: row.key})
WHERE any(key IN keys(row.properties) WHERE user[key] IS NULL OR user[key] <> row.properties[key])
SET user += row.properties
RETURN count(user) AS node_count
