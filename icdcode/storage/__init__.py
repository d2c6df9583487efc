"""Owner-only and atomic files, format versions and their migrations."""
