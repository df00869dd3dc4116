"""Intervals for each row: how large its error is likely to be, calibrated on the errors out of fold."""
