"""Talking to the API server: credentials, transport, kinds and typed errors."""
