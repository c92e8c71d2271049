"""From a question and an ordering to a flat list of contractions."""
