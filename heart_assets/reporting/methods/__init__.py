"""The Methods. Each sentence is written only where its part of the study ran."""
