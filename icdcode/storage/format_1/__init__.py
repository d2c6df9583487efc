"""Migrations from format 1, which the first release wrote, to format 2."""
