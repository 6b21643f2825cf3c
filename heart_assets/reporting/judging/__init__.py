"""The parts of the verdict: each judges one kind of evidence, and puts it in words."""
