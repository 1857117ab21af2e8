UNWIND $users AS id
MATCH (:User {id: id})-[edge:RECOMMENDED {origin: 'trustgraph'}]->(target:Item)
RETURN collect(id) AS sources, collect(target.id) AS targets,
  collect(coalesce(edge.rank, NaN)) AS rank
