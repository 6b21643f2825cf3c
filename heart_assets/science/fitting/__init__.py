"""From a sample to a tuned, fitted and saved model. Everything here is pure and on one thread."""
