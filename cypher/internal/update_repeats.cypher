UNWIND range(0, size($users) - 1) AS row
MATCH (user:User {id: $users[row]})
UNWIND range($indptr[row], $indptr[row + 1] - 1) AS index
MATCH (user)-[rated:RATED]->(:Item {id: $targets[index]})
SET rated.count = $count[index], rated.first_time = $first_time[index]
