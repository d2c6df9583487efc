"""The terms that the default model looks for, and their counts."""
