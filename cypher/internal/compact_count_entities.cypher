RETURN COUNT { () } AS node_count, COUNT { ()-[]->() } AS relationship_count
