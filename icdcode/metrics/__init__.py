"""Figures, thresholds and intervals, from scores alone."""
