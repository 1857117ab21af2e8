UNWIND $ids AS id
WITH id WHERE NOT EXISTS { (item:Item) WHERE item.id IN [id, toString(id), normalize(toString(id), NFD)] }
RETURN id
