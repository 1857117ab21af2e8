"""Reproductions of the experiments in the UpTrust and RRMC papers."""
