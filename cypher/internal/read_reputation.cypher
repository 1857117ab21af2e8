MATCH (:TrustGraphReputation)-[edge:REPUTATION]->(user:User) WHERE user.id IS NOT NULL
RETURN collect(user.id) AS user, collect(coalesce(toFloatOrNull(edge.rank), NaN)) AS rank,
  collect(coalesce(toFloatOrNull(edge.score), NaN)) AS score,
  collect(coalesce(toFloatOrNull(edge.sybil_group), NaN)) AS sybil_group,
  collect(coalesce(toFloatOrNull(edge.sybil_score), NaN)) AS sybil_score
