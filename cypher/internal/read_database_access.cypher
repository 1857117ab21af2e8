SHOW DATABASES YIELD name, access WHERE name = $name RETURN access
