"""The contract that every model keeps, and one file for each model."""
