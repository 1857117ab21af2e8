// For each type, the number of our edges and the sum of `store.list_digests.compute_checksums` over them.
CALL () {
  MATCH ()-[edge:SIMILAR {origin: 'trustgraph'}]->()
  WITH count(*) AS edge_count, sum(toInteger(1e6 * (2 + toFloatOrNull(edge.similarity))
    * (2 + toFloatOrNull(edge.shared)) * (2 + toIntegerOrNull(edge.best)) % 1e9)) AS checksum
  RETURN 'SIMILAR' AS type, edge_count, checksum
  UNION ALL
  MATCH ()-[edge:RECOMMENDED {origin: 'trustgraph'}]->()
  WITH count(*) AS edge_count, sum(toInteger(1e6 * (2 + toFloatOrNull(edge.rank))
    * (2 + toFloatOrNull(edge.score)) * (2 + coalesce(toFloatOrNull(edge.rating), 0)) % 1e9)) AS checksum
  RETURN 'RECOMMENDED' AS type, edge_count, checksum
  UNION ALL
  MATCH ()-[edge:PREDICTED_TRUST {origin: 'trustgraph'}]->()
  WITH count(*) AS edge_count, sum(toInteger(1e6 * (2 + toFloatOrNull(edge.rank))
    * (2 + toFloatOrNull(edge.score)) % 1e9)) AS checksum
  RETURN 'PREDICTED_TRUST' AS type, edge_count, checksum
}
RETURN type, edge_count, checksum
