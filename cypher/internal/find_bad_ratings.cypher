MATCH (user:User)-[rated:RATED]->(item:Item)
WHERE NOT coalesce(-Inf < rated.rating < Inf, false)
RETURN user.id, item.id, rated.rating
