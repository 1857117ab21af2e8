// Take $ids, as text, out of the contributors of these published items.
UNWIND $elements AS element
MATCH ()-[edge:RECOMMENDED]->() WHERE elementId(edge) = element
SET edge.contributors = reduce(text = toString(toInteger(split(edge.contributors, '|')[0])), entry IN tail(split(edge.contributors, '|')) |
  text + CASE WHEN replace(replace(substring(entry, size(split(entry, ' ')[0]) + 1), '%7C', '|'), '%25', '%') IN $ids THEN '' ELSE '|' + entry END)
