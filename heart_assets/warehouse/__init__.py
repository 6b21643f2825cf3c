"""Reading files, running SQL, the fold store and publishing."""
