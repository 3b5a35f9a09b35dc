"""Text from users and from the cluster, on its way to a terminal."""


def printable(text: str) -> str:
    """`text` with control and direction characters spelled out, so that no terminal obeys."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
