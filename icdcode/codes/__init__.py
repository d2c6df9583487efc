"""ICD systems: spelling, descriptions and hierarchy."""
