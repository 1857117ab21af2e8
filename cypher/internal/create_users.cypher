UNWIND $rows AS id
WITH id WHERE NOT EXISTS { (:User {id: id}) }
CREATE (:User {id: id})
RETURN count(*) AS node_count
