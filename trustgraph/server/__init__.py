"""The local Neo4j server: its jars, settings, lifecycle, backups and recovery."""
