// Withdraws the ratings of each of $rows, which are [user, item]. The caller holds the write lock.
UNWIND $rows AS row
WITH DISTINCT row[0] AS user_key, row[1] AS item_key
CALL (user_key, item_key) {
  CALL (user_key) {
    WITH user_key AS key, normalize(toString(user_key)) AS text
    UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
    WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
    MATCH (user:User {id: spelling})
    WITH user ORDER BY user.id IS :: STRING, user.id DESC
    WITH collect(user) AS matches
    UNWIND matches[..1] AS user
    RETURN user
  }
  CALL (item_key) {
    WITH item_key AS key, normalize(toString(item_key)) AS text
    UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
    WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
    MATCH (item:Item {id: spelling})
    WITH item ORDER BY item.id IS :: STRING, item.id DESC
    WITH collect(item) AS matches
    UNWIND matches[..1] AS item
    RETURN item
  }
  MATCH (user)-[rated:RATED]->(item)
  DELETE rated
  WITH user, item, count(rated) AS rating_count
  CREATE (:TrustGraphTombstone {kind: 'ratings', source: user.id, target: item.id, time: timestamp() / 1000.0})
  RETURN rating_count
}
RETURN sum(rating_count) AS withdrawn
