"""Arguments, progress and printing. A command imports what it needs only when it runs."""
