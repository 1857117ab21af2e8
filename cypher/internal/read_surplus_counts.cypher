// The count store's counts, and how far they exceed those of `summary`. That takes a scan only if the count store
// disagrees with $counts, which are the job's own, or if a sample of the derived types has a relationship that is not ours.
OPTIONAL MATCH (settings:TrustGraph)
WITH settings, [COUNT { (:User) }, COUNT { (:Item) }, COUNT { ()-[:RATED]->() }, COUNT { ()-[:TRUSTS]->() },
  COUNT { ()-[:DROPPED_TRUST]->() }, COUNT { ()-[:INFERRED_TRUST]->() }, COUNT { ()-[:DISTRUSTS]->() },
  COUNT { ()-[:SIMILAR]->() }, COUNT { ()-[:RECOMMENDED]->() }, COUNT { ()-[:PREDICTED_TRUST]->() }] AS totals
WITH totals, totals[..4] + totals[6] <> $counts OR settings.in_place OR any(is_ours IN []
    + COLLECT { MATCH ()-[sample:DROPPED_TRUST]->() RETURN coalesce(sample.origin = 'trustgraph', false) LIMIT 100 }
    + COLLECT { MATCH ()-[sample:SIMILAR]->() RETURN coalesce(sample.origin = 'trustgraph', false) LIMIT 100 }
    + COLLECT { MATCH ()-[sample:RECOMMENDED]->() RETURN coalesce(sample.origin = 'trustgraph', false) LIMIT 100 }
    + COLLECT { MATCH ()-[sample:PREDICTED_TRUST]->() RETURN coalesce(sample.origin = 'trustgraph', false) LIMIT 100 }
    WHERE NOT is_ours) AS needs_scan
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
// Others write during the scan, so a count that lies between those before and after it shows no surplus.
WITH totals AS before, scanned, [COUNT { (:User) }, COUNT { (:Item) }, COUNT { ()-[:RATED]->() }, COUNT { ()-[:TRUSTS]->() },
  COUNT { ()-[:DROPPED_TRUST]->() }, COUNT { ()-[:INFERRED_TRUST]->() }, COUNT { ()-[:DISTRUSTS]->() },
  COUNT { ()-[:SIMILAR]->() }, COUNT { ()-[:RECOMMENDED]->() }, COUNT { ()-[:PREDICTED_TRUST]->() }] AS after
WITH after, [index IN range(0, 9) | [before[index] - scanned[index], after[index] - scanned[index]]] AS bounds
RETURN after AS total_counts, [bound IN bounds | CASE
  WHEN coalesce(sign(bound[0]) * sign(bound[1]), 0) <= 0 THEN 0
  WHEN abs(bound[0]) < abs(bound[1]) THEN bound[0]
  ELSE bound[1]
END] AS surplus_counts
