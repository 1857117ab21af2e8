// At most $limit REPUTATION edges: any, or with $only_orphans those to a node that is no longer a user.
MATCH (:TrustGraphReputation)-[edge:REPUTATION]->(user)
WHERE NOT $only_orphans OR NOT user:User OR user.id IS NULL
WITH edge LIMIT $limit
DELETE edge
RETURN count(*) AS deleted
