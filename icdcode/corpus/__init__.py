"""One reader per source, all yielding the same record; admissions, labels and splits."""
