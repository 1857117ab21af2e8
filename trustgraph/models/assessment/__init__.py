"""Trust assessment: a calibrated probability of trust rather than distrust, with its evidence."""
