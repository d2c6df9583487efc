"""Scoring: metrics, thresholds, intervals and the report of a run."""
