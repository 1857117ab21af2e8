MATCH (truster:User)-[link:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(trustee:User)
WHERE link.weight IS NOT NULL
  AND NOT coalesce(0 < link.weight < Inf OR link:DISTRUSTS AND -Inf < link.weight < 0, false)
RETURN truster.id, type(link), trustee.id, link.weight
