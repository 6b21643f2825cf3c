"""How predictors become a matrix, estimated on training rows and kept as plain data."""
