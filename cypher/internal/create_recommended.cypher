UNWIND range(0, size($users) - 1) AS row
MATCH (user:User {id: $users[row]})
UNWIND range($indptr[row], $indptr[row + 1] - 1) AS index
MATCH (item:Item {id: $targets[index]})
CREATE (user)-[:RECOMMENDED {origin: 'trustgraph', rank: $rank[index], score: $score[index], rating: $rating[index], source: $source[index], contributors: $contributors[index]}]->(item)
