"""Files of predictions, a run's report and its charts."""
