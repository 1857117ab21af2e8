UNWIND $rows AS row
CREATE (node:$(row.labels))
SET node = row.properties
RETURN row.element_id AS old_element_id, elementId(node) AS new_element_id
