"""Measures of how far a score can be believed."""
