"""Whether two selectors could ever choose the same namespace."""

import pytest

from controller.install.installations import Requirement, Scope


def scope(text):
    terms = (term.split() for term in text.split(",") if term)
    return Scope(tuple(Requirement(key, operator, tuple(rest)) for key, operator, *rest in terms))


@pytest.mark.parametrize(
    ("first", "second", "overlaps"),
    [
        ("", "", True),
        ("", "team In a", True),
        ("team In a", "team In b", False),
        ("team In a b", "team In b c", True),
        ("team In a", "team NotIn a", False),
        ("team NotIn a", "team NotIn b", True),
        ("team Exists", "team DoesNotExist", False),
        ("team Exists", "team NotIn a", True),
        ("team In a", "tier In b", True),
        ("team In a,tier In x", "team In a,tier In y", False),
        ("kubernetes.io/metadata.name In a b", "kubernetes.io/metadata.name In c", False),
        ("kubernetes.io/metadata.name In a b", "", True),
    ],
)
async def test_overlap(first, second, overlaps):
    assert bool(await scope(first).shared_with(None, scope(second))) is overlaps
    assert bool(await scope(second).shared_with(None, scope(first))) is overlaps
