"""The store of admissions and of coders' decisions."""
