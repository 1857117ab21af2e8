UNWIND $users AS id
MATCH (:User {id: id})-[edge:SIMILAR {origin: 'trustgraph'}]->(target:User)
RETURN collect(id) AS sources, collect(target.id) AS targets, collect(elementId(edge)) AS elements,
  collect(coalesce(edge.similarity, NaN)) AS similarity,
  collect(coalesce(edge.shared, NaN)) AS shared,
  collect(coalesce(edge.best, NaN)) AS best
