"""The parts of the default model."""
