UNWIND $users AS id
MATCH (:User {id: id})-[edge:PREDICTED_TRUST {origin: 'trustgraph'}]->(target:User)
RETURN collect(id) AS sources, collect(target.id) AS targets,
  collect(coalesce(edge.rank, NaN)) AS rank
