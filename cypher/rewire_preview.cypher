// What rewiring with these thresholds would drop from the stated links and add to them.
// Nothing is written. Null means the active setting. Where `rewire` would refuse, one row gives the reason.
// :param alpha => 0.1; :param beta => 0.3; :param min_shared => null
MATCH (settings:TrustGraph)
WITH settings, coalesce($alpha, settings.alpha) AS alpha, coalesce($beta, settings.beta) AS beta,
  coalesce($min_shared, settings.min_shared) AS min_shared
WITH *, CASE
  WHEN settings.compared IS NULL THEN 'No preview: no similarity has been computed. Run compute_similar.'
  WHEN NOT coalesce(-1 <= alpha <= beta <= 1 AND min_shared >= 2, false)
    THEN 'No preview: it needs -1 <= alpha <= beta <= 1, and min_shared of at least 2.'
END AS error
CALL (alpha, beta, min_shared, error) {
  WITH * WHERE error IS NOT NULL
  RETURN error AS change, 0 AS links, null AS example
  UNION ALL
  WITH * WHERE error IS NULL
  MATCH (user:User)
  CALL (user, alpha, beta, min_shared) {
    MATCH (user)-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS|SIMILAR]->(other:User) WHERE other <> user
    WITH other, collect(CASE
      WHEN edge:INFERRED_TRUST THEN 'added'
      WHEN edge:TRUSTS THEN
        CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
          THEN 'added' ELSE 'stated' END
      WHEN edge:DROPPED_TRUST THEN
        CASE WHEN CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END
          THEN 'marker' ELSE 'moved' END
      WHEN edge:DISTRUSTS THEN 'distrust'
    END) AS kinds, head(collect(CASE WHEN edge:SIMILAR AND edge.origin = 'trustgraph' THEN edge END)) AS similar
    WITH other, similar, CASE
      WHEN 'distrust' IN kinds THEN 'distrust'
      WHEN 'stated' IN kinds THEN CASE WHEN 'marker' IN kinds THEN 'dropped' ELSE 'stated' END
      WHEN 'moved' IN kinds THEN 'dropped'
      WHEN 'added' IN kinds AND NOT 'marker' IN kinds THEN 'added'
    END AS link
    WITH other, CASE
      WHEN link = 'distrust' THEN null
      WHEN link IN ['stated', 'dropped']
        THEN CASE WHEN similar.similarity < alpha AND similar.shared >= min_shared THEN 'drop' ELSE 'keep' END
      WHEN similar.best AND similar.similarity > beta THEN 'add'
    END AS change
    WHERE change IS NOT NULL
    RETURN change, count(*) AS links, min([user.id, other.id]) AS example
  }
  RETURN change, links, example
}
RETURN change, sum(links) AS links, collect(example)[..3] AS examples
ORDER BY change DESC
