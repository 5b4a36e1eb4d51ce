"""The sections of `report.html`, each made from one group of runs."""
