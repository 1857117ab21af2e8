// How much one user trusts another, along which path, and who is against it.
// The weight is 1 / distance, or 0 out of reach. Of the shortest paths it shows one with the fewest added links.
// `stated` is the truster's own weight, negative for distrust. `support_for` and `support_against` count the users
// whom the truster trusts and who trust or distrust the trustee. Browser draws `route` and the `opposing` paths.
// A null depth means the active one.
// :param truster => 'ann'; :param trustee => 'bob'; :param depth => 3
OPTIONAL MATCH (settings:TrustGraph)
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
WITH truster, trustee, coalesce($depth, settings.depth) AS depth,
  [(truster)-[:DISTRUSTS]->(other) | other] AS distrusted
WHERE depth IN [1, 2, 3]
OPTIONAL CALL (truster, trustee, depth, distrusted) {
  WITH * WHERE truster <> trustee
  MATCH route = ALL SHORTEST (truster) (
    (source)-[:TRUSTS|INFERRED_TRUST]->(target:User) WHERE NOT target IN distrusted
      AND NOT EXISTS { (source)-[block:DISTRUSTS|DROPPED_TRUST]->(target)
        WHERE block:DISTRUSTS
          OR CASE block.origin WHEN 'trustgraph' THEN size(keys(block)) = 1 ELSE false END }
  ){1,3} (trustee)
  WITH route, [node IN nodes(route) | node.id] AS ids, [link IN relationships(route) |
    CASE WHEN CASE
      WHEN link:INFERRED_TRUST THEN false
      ELSE NOT CASE link.origin WHEN 'trustgraph' THEN size(keys(link)) = 1 ELSE false END
    END THEN 'stated' ELSE 'added' END
  ] AS links
  WHERE size(links) <= depth
  WITH * ORDER BY size([link IN links WHERE link = 'added']), ids LIMIT 1
  RETURN ids, links, route
}
CALL (truster, trustee) {
  MATCH (truster)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(trustee)
  WHERE truster <> trustee AND (edge:DISTRUSTS OR NOT CASE edge.origin WHEN 'trustgraph' THEN size(keys(edge)) = 1 ELSE false END)
  WITH edge ORDER BY edge:DISTRUSTS DESC, edge:DROPPED_TRUST, edge.time IS NULL, edge.time DESC, abs(edge.weight) DESC
  WITH collect(edge) AS edges
  WITH edges[0] AS edge, [copy IN edges WHERE copy:DROPPED_TRUST AND type(edges[0]) = 'TRUSTS'][0] AS copy
  RETURN CASE WHEN edge IS NOT NULL THEN {
    edge: edge, time: coalesce(edge.time, copy.time),
    weight: abs(coalesce(edge.weight, copy.weight, 1)) * CASE WHEN edge:DISTRUSTS THEN -1.0 ELSE 1.0 END
  } END AS own
}
CALL (truster, trustee) {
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
  WITH * ORDER BY second.weight, CASE WHEN NOT contact.id =~ '0|-?[1-9][0-9]*' THEN null ELSE toIntegerOrNull(contact.id) END,
    CASE WHEN contact.id IS :: STRING THEN normalize(contact.id) END
  RETURN count(CASE WHEN second.weight > 0 THEN 1 END) AS support_for,
    collect(CASE WHEN second.weight < 0 THEN path END) AS against
}
RETURN size(links) AS distance, coalesce(1.0 / size(links), 0.0) AS weight,
  coalesce(ids, []) AS path, coalesce(links, []) AS links,
  own.weight AS stated, support_for, size(against) AS support_against,
  [each IN against | nodes(each)[1].id] AS opposed_by, route,
  CASE WHEN own.weight < 0
    THEN [[path = (truster)-[edge:TRUSTS|DROPPED_TRUST|DISTRUSTS]->(trustee) WHERE edge = own.edge | path][0]]
    ELSE [] END + against AS opposing
