"""Result tables, each computed from the recorded predictions and the cohort."""
