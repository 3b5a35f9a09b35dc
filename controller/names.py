"""Kubernetes' rules for names."""

import hashlib
import re

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
LABEL_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
SUBDOMAIN_PART = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"


def is_dns_label(text: str) -> bool:
    """Whether `text` can name a namespace."""
    return re.fullmatch(_DNS_LABEL, text) is not None


def is_dns_subdomain(text: str) -> bool:
    """Whether `text` can name a host, an API group or most kinds of object."""
    return len(text) <= 253 and all(re.fullmatch(SUBDOMAIN_PART, p) for p in text.split("."))


def is_label_key(text: str) -> bool:
    prefix, slash, name = text.rpartition("/")
    return (not slash or is_dns_subdomain(prefix)) and re.fullmatch(LABEL_NAME, name) is not None


def is_label_value(text: str) -> bool:
    return not text or re.fullmatch(LABEL_NAME, text) is not None


def shorten(name: str, limit: int = 63) -> str:
    """Return `name` if it fits, else its start and a hash that keeps long names apart."""
    if len(name) <= limit:
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:10]
    return f"{name[: limit - len(digest) - 1].rstrip('-._')}-{digest}"
