"""Reads the lines of a pandas notebook that make columns, as operators. None of its code is ever run."""
