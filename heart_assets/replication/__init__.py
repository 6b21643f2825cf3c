"""All that is about the two replicated papers."""
