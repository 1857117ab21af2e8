"""The k-nearest-neighbor rating models of the UpTrust paper."""
