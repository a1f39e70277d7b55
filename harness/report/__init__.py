"""`report.html`: what a run found, as one page that needs no other file."""
