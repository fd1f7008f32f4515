"""Decide what the columns of a table mean, from its first rows. Files and DataFrames both come through here."""
