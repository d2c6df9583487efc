"""Finds codes by their number, or by the words that clinicians use for them."""

from icdcode.web.search.codes import CodeSearch, Found

__all__ = ["CodeSearch", "Found"]
