MATCH (user)-[edge:$($label)]->(target)
RETURN [user.id, target[$id_property]] AS key, [property IN $properties | edge[property]] AS values
