"""The report’s tables, formatted once for the page, CSV and LaTeX."""
