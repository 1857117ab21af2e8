// The ratings that stand for several events.
MATCH (user:User)-[edge:RATED]->(item:Item)
WHERE edge.count IS :: INTEGER AND edge.count > 1
RETURN collect(user.id) AS sources, collect(item.id) AS targets, collect(edge.count) AS values,
  collect(coalesce(edge.first_time, NaN)) AS times
