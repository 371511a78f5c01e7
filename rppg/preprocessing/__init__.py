"""From recordings to model inputs: extraction, caching, reference labels and windowing."""
