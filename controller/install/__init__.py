"""Putting the chart into a cluster and taking it out again, with Helm or OLM."""
