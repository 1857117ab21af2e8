// The users whom many people trust and many distrust, by their stated links.
// The smaller of the two counts decides, and then the larger. A graph with no distrust gives no rows.
// :param n => 10
MATCH (user:User) WHERE EXISTS { (user)<-[:DISTRUSTS]-() }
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
  RETURN count(CASE WHEN link IN ['stated', 'dropped'] THEN 1 END) AS trusted_by,
    count(CASE WHEN link = 'distrust' THEN 1 END) AS distrusted_by
}
WITH * WHERE trusted_by > 0 AND distrusted_by > 0
RETURN user.id AS user, [key IN ['name', 'title'] WHERE user[key] IS NOT NULL | user[key]][0] AS name, trusted_by, distrusted_by
ORDER BY CASE WHEN trusted_by < distrusted_by THEN trusted_by ELSE distrusted_by END DESC,
  trusted_by + distrusted_by DESC,
  CASE WHEN NOT user =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(user) END,
  CASE WHEN user IS :: STRING THEN normalize(user) END
LIMIT toInteger($n)
