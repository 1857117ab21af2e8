"""File formats. Each reader returns a Table of uninterpreted cells."""
