// The published items that name any of $ids, as text, among their contributors, and which of $ids they name.
MATCH ()-[edge:RECOMMENDED {origin: 'trustgraph'}]->()
UNWIND [entry IN tail(split(edge.contributors, '|')) | replace(replace(substring(entry, size(split(entry, ' ')[0]) + 1), '%7C', '|'), '%25', '%')] AS id
WITH edge, id WHERE id IN $ids
RETURN collect(DISTINCT elementId(edge)) AS elements, collect(DISTINCT id) AS ids
