// A record for each property of the items. Long texts and lists, such as embeddings, are not attributes.
MATCH (item:Item) WHERE item.id IS NOT NULL
UNWIND keys(item) AS property
WITH item, property WHERE NOT property IN ['id', 'id']
WITH item, property, item[property] AS value
WHERE CASE WHEN value IS :: STRING THEN size(value) <= 1000 WHEN value IS :: LIST<ANY> THEN size(value) <= 100 ELSE true END
RETURN property, collect(item.id) AS ids, collect(value) AS values
ORDER BY property
