"""Writing records and batch prediction on Apache Beam. It needs the `beam` extra."""
