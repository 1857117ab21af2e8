"""Parsers that convert a column's cells to ids, numbers or timestamps."""
