"""Sybil detection: which accounts the trust of the majority admits, and the groups that it does not."""
