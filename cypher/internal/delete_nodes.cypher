// A node with another label, or with any edge left, is the application's and stays.
UNWIND $elements AS element
MATCH (node) WHERE elementId(node) = element
  AND all(label IN labels(node) WHERE label IN $labels) AND NOT EXISTS { (node)--() }
DELETE node
