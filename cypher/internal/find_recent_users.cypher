// The users with a rating or link at or after a time, which is in the type that each has in the graph.
CALL () {
  MATCH (user:User)-[edge:RATED]->() WHERE edge.time >= $ratings_since RETURN user
  UNION
  MATCH (user:User)-[edge:TRUSTS]->() WHERE edge.time >= $links_since RETURN user
  UNION
  MATCH (user:User)-[edge:DISTRUSTS]->() WHERE edge.time >= $links_since RETURN user
}
RETURN collect(user.id) AS users
