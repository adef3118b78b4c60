"""The generators of cases."""
