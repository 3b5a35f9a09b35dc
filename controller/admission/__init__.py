"""Serving admission webhooks: reviews, patches, certificates and registration."""
