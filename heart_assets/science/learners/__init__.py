"""The learners: a registry of plain data, and one module for each learner or family."""
