// The stated links for and against trusting a user, as signed paths.
// `evidence` is own (the truster's link), reverse (the trustee's link to the truster), or for or against (the link of
// a `person` whom the truster trusts, by `contact_weight` since `contact_time`). A negative weight is distrust.
// :param truster => 'ann'; :param trustee => 'bob'
CALL () {
  WITH $truster AS key, normalize(toString($truster)) AS text
  UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
  WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
  MATCH (truster:User {id: spelling})
  WITH truster ORDER BY truster.id IS :: STRING, truster.id DESC
  WITH collect(truster) AS matches
  UNWIND matches[..1] AS truster
  RETURN truster
}
CALL () {
  WITH $trustee AS key, normalize(toString($trustee)) AS text
  UNWIND [toIntegerOrNull(key), toString(toIntegerOrNull(key)), toString(key), text, normalize(text, NFD)] AS spelling
  WITH DISTINCT key, text, spelling WHERE normalize(toString(spelling)) = text OR toIntegerOrNull(spelling) = key
  MATCH (trustee:User {id: spelling})
  WITH trustee ORDER BY trustee.id IS :: STRING, trustee.id DESC
  WITH collect(trustee) AS matches
  UNWIND matches[..1] AS trustee
  RETURN trustee
}
CALL (truster, trustee) {
  UNWIND [['own', truster, trustee], ['reverse', trustee, truster]] AS direct
  WITH direct[0] AS evidence, direct[1] AS person, direct[2] AS target
  CALL (person, target) {
    MATCH (person)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(target)
    WHERE person <> target AND (edge:DISTRUSTS OR NOT CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END)
    WITH edge ORDER BY edge:DISTRUSTS DESC, edge:DROPPED_TRUST, edge.time IS NULL, edge.time DESC, abs(edge.weight) DESC
    WITH collect(edge) AS edges
    WITH edges[0] AS edge, [copy IN edges WHERE copy:DROPPED_TRUST AND type(edges[0]) = 'TRUSTS'][0] AS copy
    RETURN CASE WHEN edge IS NOT NULL THEN {
      edge: edge, time: coalesce(edge.time, copy.time),
      weight: abs(coalesce(edge.weight, copy.weight, 1)) * CASE WHEN edge:DISTRUSTS THEN -1.0 ELSE 1.0 END
    } END AS second
  }
  WITH * WHERE second IS NOT NULL
  RETURN evidence, person, null AS first, second,
    [path = (person)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(target) WHERE edge = second.edge | path][0] AS path
  UNION ALL
  MATCH (truster)-[:TRUSTS|DROPPED_TRUST]->(contact:User)-[:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(trustee)
  WHERE truster <> trustee
  WITH DISTINCT truster, contact, trustee
  CALL (truster, contact) {
    MATCH (truster)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(contact)
    WHERE truster <> contact AND (edge:DISTRUSTS OR NOT CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END)
    WITH edge ORDER BY edge:DISTRUSTS DESC, edge:DROPPED_TRUST, edge.time IS NULL, edge.time DESC, abs(edge.weight) DESC
    WITH collect(edge) AS edges
    WITH edges[0] AS edge, [copy IN edges WHERE copy:DROPPED_TRUST AND type(edges[0]) = 'TRUSTS'][0] AS copy
    RETURN CASE WHEN edge IS NOT NULL THEN {
      edge: edge, time: coalesce(edge.time, copy.time),
      weight: abs(coalesce(edge.weight, copy.weight, 1)) * CASE WHEN edge:DISTRUSTS THEN -1.0 ELSE 1.0 END
    } END AS first
  }
  CALL (contact, trustee) {
    MATCH (contact)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(trustee)
    WHERE contact <> trustee AND (edge:DISTRUSTS OR NOT CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END)
    WITH edge ORDER BY edge:DISTRUSTS DESC, edge:DROPPED_TRUST, edge.time IS NULL, edge.time DESC, abs(edge.weight) DESC
    WITH collect(edge) AS edges
    WITH edges[0] AS edge, [copy IN edges WHERE copy:DROPPED_TRUST AND type(edges[0]) = 'TRUSTS'][0] AS copy
    RETURN CASE WHEN edge IS NOT NULL THEN {
      edge: edge, time: coalesce(edge.time, copy.time),
      weight: abs(coalesce(edge.weight, copy.weight, 1)) * CASE WHEN edge:DISTRUSTS THEN -1.0 ELSE 1.0 END
    } END AS second
  }
  WITH * WHERE first.weight > 0 AND second IS NOT NULL
  WITH *, [
    path = (truster)-[first_edge:TRUSTS|DROPPED_TRUST]->(contact)-[second_edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(trustee)
    WHERE first_edge = first.edge AND second_edge = second.edge | path
  ][0] AS path
  RETURN CASE WHEN second.weight > 0 THEN 'for' ELSE 'against' END AS evidence, contact AS person, first, second, path
}
RETURN evidence, person.id AS person, [key IN ['name', 'title'] WHERE person[key] IS NOT NULL | person[key]][0] AS name, second.weight AS weight,
  CASE
    WHEN NOT second.time IS :: INTEGER | FLOAT THEN second.time
    WHEN abs(second.time) < 1e11 THEN datetime({epochMillis: toInteger(second.time * 1000)})
    WHEN abs(second.time) < 1e14 THEN datetime({epochMillis: toInteger(second.time)})
    ELSE second.time
  END AS time,
  first.weight AS contact_weight,
  CASE
    WHEN NOT first.time IS :: INTEGER | FLOAT THEN first.time
    WHEN abs(first.time) < 1e11 THEN datetime({epochMillis: toInteger(first.time * 1000)})
    WHEN abs(first.time) < 1e14 THEN datetime({epochMillis: toInteger(first.time)})
    ELSE first.time
  END AS contact_time, path
ORDER BY CASE evidence WHEN 'own' THEN 0 WHEN 'reverse' THEN 1 WHEN 'against' THEN 2 ELSE 3 END, abs(weight) DESC,
  CASE WHEN NOT person =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(person) END,
  CASE WHEN person IS :: STRING THEN normalize(person) END
