"""Settings as dataclasses, flags, and the table of model names."""
