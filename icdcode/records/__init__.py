"""Turns notes into TFRecords."""
