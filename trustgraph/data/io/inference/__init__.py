"""Inference of a table's header, the roles of its columns, and the rows that contain no data."""
