UNWIND $rows AS row
MATCH (node:Item {id: row.key})
UNWIND keys(row.properties) AS key
WITH node, key, row, node[key] AS current, row.properties[key] AS given
WITH node, key, current, CASE
  WHEN current IS NULL THEN given
  WHEN current IS :: STRING AND given IS :: INTEGER | FLOAT | BOOLEAN | DATE | LOCAL DATETIME | ZONED DATETIME
    THEN toString(given)
  WHEN current IS :: DATE AND given IS :: LOCAL DATETIME | ZONED DATETIME THEN date(given)
  WHEN current IS :: ZONED DATETIME AND given IS :: DATE THEN datetime({date: given})
  WHEN current IS :: ZONED DATETIME AND given IS :: LOCAL DATETIME THEN datetime({datetime: given})
  WHEN current IS :: FLOAT AND given IS :: INTEGER THEN toFloat(given)
  WHEN current IS :: INTEGER AND given IS :: FLOAT THEN
    CASE WHEN abs(given) < 1e15 AND given = round(given) THEN toInteger(given) ELSE given END
  WHEN current IS :: DATE AND given IS :: STRING THEN
    CASE WHEN given IN row.times THEN date(left(given, 10)) ELSE given END
  WHEN current IS :: ZONED DATETIME AND given IS :: STRING THEN
    CASE WHEN given IN row.times THEN datetime(replace(given, ' ', 'T')) ELSE given END
  ELSE given
END AS value
WHERE current IS NULL OR current <> value
SET node[key] = value
RETURN count(DISTINCT node) AS node_count
