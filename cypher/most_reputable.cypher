// The users with the highest reputation, as last published.
// :param n => 10
MATCH (:TrustGraphReputation)-[published:REPUTATION]->(user:User)
WITH user, published ORDER BY published.score DESC, published.rank LIMIT toInteger($n)
RETURN user.id AS user, [key IN ['name', 'title'] WHERE user[key] IS NOT NULL | user[key]][0] AS name, published.rank AS rank, published.score AS score
