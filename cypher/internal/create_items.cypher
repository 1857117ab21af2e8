UNWIND $rows AS id
WITH id WHERE NOT EXISTS { (:Item {id: id}) }
CREATE (:Item {id: id})
RETURN count(*) AS node_count
