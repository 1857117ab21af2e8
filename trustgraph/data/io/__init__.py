"""Reading and writing tables: a source is parsed to cells, its columns get roles, and their cells get types."""
