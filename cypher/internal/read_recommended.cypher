UNWIND $users AS id
MATCH (:User {id: id})-[edge:RECOMMENDED {origin: 'trustgraph'}]->(target:Item)
RETURN collect(id) AS sources, collect(target.id) AS targets, collect(elementId(edge)) AS elements,
  collect(coalesce(edge.rank, NaN)) AS rank,
  collect(coalesce(edge.score, NaN)) AS score,
  collect(coalesce(edge.rating, NaN)) AS rating,
  collect(coalesce(edge.source, NaN)) AS source,
  collect(coalesce(edge.contributors, NaN)) AS contributors
