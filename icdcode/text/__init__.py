"""Markup, tokens, lines and sections, status and vocabulary."""
