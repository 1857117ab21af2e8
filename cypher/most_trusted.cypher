// The users in whom the most people have stated trust.
// `dropped` is how many of those links rewiring dropped. Added links are counted, but do not affect the order.
// :param n => 10
MATCH (user:User)
CALL (user) {
  MATCH (user)<-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS]-(other:User) WHERE other <> user
  WITH other, collect(CASE
    WHEN edge:INFERRED_TRUST THEN 'added'
    WHEN edge:TRUSTS THEN
      CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
        THEN 'added' ELSE 'stated' END
    WHEN edge:DROPPED_TRUST THEN
      CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
        THEN 'marker' ELSE 'moved' END
    WHEN edge:DISTRUSTS THEN 'distrust'
  END) AS kinds
  WITH other, CASE
    WHEN 'distrust' IN kinds THEN 'distrust'
    WHEN 'stated' IN kinds THEN CASE WHEN 'marker' IN kinds THEN 'dropped' ELSE 'stated' END
    WHEN 'moved' IN kinds THEN 'dropped'
    WHEN 'added' IN kinds AND NOT 'marker' IN kinds THEN 'added'
  END AS link
  RETURN count(CASE WHEN link IN ['stated', 'dropped'] THEN 1 END) AS stated,
    count(CASE WHEN link = 'dropped' THEN 1 END) AS dropped,
    count(CASE WHEN link = 'added' THEN 1 END) AS added
}
WITH * WHERE stated > 0
RETURN user.id AS user, [key IN ['name', 'title'] WHERE user[key] IS NOT NULL | user[key]][0] AS name, stated, dropped, added
ORDER BY stated DESC, CASE WHEN NOT user =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(user) END,
  CASE WHEN user IS :: STRING THEN normalize(user) END
LIMIT toInteger($n)
