"""The lexicon of `evidence_cnn`: terms that point to codes, and how far each can be trusted."""
