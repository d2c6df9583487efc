"""What the built-in model learns from, and the command that rebuilds its weights."""
