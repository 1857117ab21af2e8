// New ratings, grouped by user. A pair that someone rated meanwhile keeps that rating.
UNWIND range(0, size($users) - 1) AS row
MATCH (user:User {id: $users[row]})
WITH user, row, COLLECT { MATCH (user)-[:RATED]->(item) RETURN item } AS rated
UNWIND range($indptr[row], $indptr[row + 1] - 1) AS index
MATCH (item) WHERE elementId(item) = $element[index] AND item.id = $targets[index] AND NOT item IN rated
CREATE (user)-[:RATED {rating: $value[index], time: $time[index]}]->(item)
