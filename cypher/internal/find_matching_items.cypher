// The items, or those among $ids, that match every condition, which is a property and the values that it may have.
CALL () {
  UNWIND CASE WHEN $ids IS NULL THEN [true] END AS is_for_all_items
  MATCH (item:Item) RETURN item
  UNION ALL
  UNWIND $ids AS key
  UNWIND [key] + [text IN [normalize(toString(key), NFD)] WHERE text <> key] AS item_spelling
  MATCH (item:Item {id: item_spelling})
  RETURN item
}
WITH item WHERE all(condition IN $conditions WHERE any(value IN [] + item[condition.property]
  WHERE value IN condition.values OR value IS :: DATE AND toString(value) IN condition.values))
RETURN collect(item.id) AS ids
