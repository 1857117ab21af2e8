// Added links, grouped by user.
UNWIND range(0, size($users) - 1) AS row
MATCH (user:User {id: $users[row]})
WITH user, $targets[$indptr[row]..$indptr[row + 1]] AS ids
MATCH (user)-[link:INFERRED_TRUST]->(other:User) WHERE other.id IN ids AND link.origin = 'trustgraph'
DELETE link
RETURN count(*) AS written_count
