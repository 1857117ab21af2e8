// What the graph contains, and its active settings.
// Ratings and links are counted as the models read them: once for each pair of a user and an item, or of two users.
// `stated_links` includes the dropped ones. Similar, recommended and predicted edges count only if a job wrote them.
OPTIONAL MATCH (settings:TrustGraph)
OPTIONAL MATCH (stored:TrustGraphStatistics)
WITH settings, stored, [COUNT { (:User) }, COUNT { (:Item) }, COUNT { ()-[:RATED]->() }, COUNT { ()-[:TRUSTS]->() },
  COUNT { ()-[:DROPPED_TRUST]->() }, COUNT { ()-[:INFERRED_TRUST]->() }, COUNT { ()-[:DISTRUSTS]->() },
  COUNT { ()-[:SIMILAR]->() }, COUNT { ()-[:RECOMMENDED]->() }, COUNT { ()-[:PREDICTED_TRUST]->() }] AS totals
// The count store, less what the last job found that it overcounts, such as parallel relationships. Without that, a scan.
WITH *, NOT coalesce(all(surplus IN stored.surplus_counts WHERE surplus = 0) AND NOT settings.in_place
  OR all(index IN range(0, 9) WHERE abs(totals[index] - stored.total_counts[index]) <= stored.total_counts[index] / 100), false) AS needs_scan
OPTIONAL CALL (needs_scan) {
  UNWIND CASE WHEN needs_scan THEN [true] END AS is_needed  // unlike a WHERE, this cannot be planned after the scan
  CALL (is_needed) {
    MATCH (user:User)
    CALL (user) {
      MATCH (user)-[edge:TRUSTS|INFERRED_TRUST|DROPPED_TRUST|DISTRUSTS]->(other:User) WHERE other <> user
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
      RETURN link, count(*) AS pair_count
    }
    RETURN [sum(CASE WHEN link IN ['stated', 'dropped'] THEN pair_count END), sum(CASE link WHEN 'dropped' THEN pair_count END),
      sum(CASE link WHEN 'added' THEN pair_count END), sum(CASE link WHEN 'distrust' THEN pair_count END)] AS link_counts
  }
  CALL (is_needed) {
    MATCH (user:User)
    RETURN sum(COUNT { MATCH (user)-[:RATED]->(item:Item) RETURN DISTINCT item }) AS rating_count
  }
  RETURN [COUNT { (user:User) WHERE user.id IS NOT NULL }, COUNT { (item:Item) WHERE item.id IS NOT NULL },
    rating_count] + link_counts + [COUNT { ()-[:SIMILAR {origin: 'trustgraph'}]->() },
    COUNT { ()-[:RECOMMENDED {origin: 'trustgraph'}]->() }, COUNT { ()-[:PREDICTED_TRUST {origin: 'trustgraph'}]->() }] AS scanned
}
WITH settings, coalesce(scanned, [index IN range(0, 9) | totals[index] - stored.surplus_counts[index]]) AS counts
RETURN counts[0] AS users, counts[1] AS items, counts[2] AS ratings,
  counts[3] AS stated_links, counts[4] AS dropped_links, counts[5] AS added_links, counts[6] AS distrust_links,
  counts[7] AS similar, counts[8] AS recommended, counts[9] AS predicted_trust,
  COUNT { (:TrustGraphReputation)-[:REPUTATION]->() } AS reputation,
  settings.alpha AS alpha, settings.beta AS beta, settings.min_shared AS min_shared,
  settings.max_similar AS max_similar, settings.k AS k, settings.depth AS depth
