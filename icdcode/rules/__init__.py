"""From probabilities and evidence to the set of codes that is assigned."""
