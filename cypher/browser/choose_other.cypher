// A null $other means an example: the user whom the user's contacts distrust most, or else trust most.
CALL (chosen_user) {
  WITH chosen_user AS key, normalize(toString(chosen_user)) AS text
  UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
  WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
  MATCH (truster:User {id: spelling})
  WITH truster ORDER BY truster.id IS :: STRING, truster.id DESC
  WITH collect(truster) AS matches
  UNWIND matches[..1] AS truster
  RETURN truster
}
OPTIONAL CALL (truster) {
  WITH * WHERE $other IS NULL
  MATCH (truster)-[:TRUSTS]->()-[link:TRUSTS|DISTRUSTS]->(example:User) WHERE example <> truster
  WITH example, count(CASE WHEN link:DISTRUSTS THEN 1 END) AS distrust_count, count(*) AS link_count
  RETURN example ORDER BY distrust_count DESC, link_count DESC, example.id LIMIT 1
}
WITH chosen_user, coalesce($other, example.id) AS chosen_other
