UNWIND range(0, size($users) - 1) AS row
MATCH (user:User {id: $users[row]})
UNWIND range($indptr[row], $indptr[row + 1] - 1) AS index
MATCH (target:User {id: $targets[index]})
CREATE (user)-[:SIMILAR {origin: 'trustgraph', similarity: $similarity[index], shared: $shared[index], best: $best[index]}]->(target)
