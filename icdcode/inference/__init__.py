"""A saved model at work: its folder, the scorer, spans and the export."""
