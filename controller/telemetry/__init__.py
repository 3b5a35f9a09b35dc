"""What the process tells the outside: logs, metrics and probes."""
