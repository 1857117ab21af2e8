"""The mathematics: arrays in, arrays out. Nothing here knows of Neo4j."""
