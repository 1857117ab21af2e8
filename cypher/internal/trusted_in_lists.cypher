// The driver takes far longer over a record for each person than Neo4j takes to find them all.
CALL () {
// :include trusted
}
RETURN collect(truster) AS truster, collect(trustee) AS trustee, collect(distance) AS distance,
  collect(weight) AS weight, collect(stated) AS stated
