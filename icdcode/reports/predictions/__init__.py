"""Predictions as files to hand on: JSON Lines, CSV, Excel, HTML and a terminal table."""
