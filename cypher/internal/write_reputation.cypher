// Replace these users' REPUTATION edges. A null rank only deletes them.
MATCH (source:TrustGraphReputation)
UNWIND range(0, size($users) - 1) AS row
MATCH (user:User {id: $users[row]})
WITH source, row, user, [(user)<-[edge:REPUTATION]-(other) WHERE other = source | edge] AS edges,
  CASE WHEN $rank[row] IS NOT NULL THEN [{
    origin: 'trustgraph', rank: toInteger($rank[row]), score: $score[row],
    sybil_group: toInteger($sybil_group[row]), sybil_score: $sybil_score[row]
  }] ELSE [] END AS expected
FOREACH (edge IN edges[size(expected)..] | DELETE edge)
FOREACH (edge IN edges[..size(expected)] | SET edge = expected[0])
FOREACH (properties IN expected[size(edges)..] | CREATE (source)-[edge:REPUTATION]->(user) SET edge = properties)
