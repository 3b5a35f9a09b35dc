import enum
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

import pytest

from controller import ApiError, Column, Meta, Operator, Resource, Struct, field, rule
from controller.errors import UsageError
from controller.manifests.crds import crd_for
from controller.sdk.decoding import decode_resource
from tests.sdk.support import manifest


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Limits(Struct):
    """What one may use."""

    cpu: int | str = "500m"
    low: int = 1
    high: int = 2


class Port(Struct):
    number: Annotated[int, Meta(gt=0, lt=65536)]
    protocol: Literal["TCP", "UDP"] = "TCP"


class KiteSpec(Struct):
    image_name: Annotated[str, Meta(pattern="^[a-z]+$", max_length=20, examples=["web"])]
    """The image to run."""
    replicas: Annotated[
        int, Meta(ge=1, le=9), rule("self % 2 == 1", "be odd"), rule("self != 7", "not seven")
    ] = 1
    owner: Annotated[str, rule("self == oldSelf", "cannot change")] = "nobody"
    colour: Colour = Colour.RED
    ratio: float = 0.5
    limits: Annotated[Limits, rule("self.low <= self.high", "low is above high")] = field(
        default_factory=Limits
    )
    ports: Annotated[list[Port], Meta(max_length=2)] = field(default_factory=list)
    zones: tuple[str, ...] = ("a",)
    labels: dict[str, str] = field(default_factory=dict)
    extra: dict[str, Any] | None = None
    since: datetime | None = None
    seal: bytes | None = None


class Kite(
    Resource,
    group="schema.test.example.com/",
    plural="Kitez",
    also_served=["v1beta1"],
    categories=["toys"],
    columns=[Column("Replicas", ".spec.replicas", "integer"), Column("Age", ".spec.since", "date")],
):
    """Something that flies."""

    spec: KiteSpec


@pytest.fixture
async def create(cluster, namespace):
    await cluster.install_crds([crd_for(Kite)])
    return lambda **spec: cluster.create(manifest(Kite, "k", spec=spec), namespace)


async def test_the_server_fills_in_the_same_defaults_as_the_type(create):
    stored = await create(imageName="web", ports=[{"number": 80}], extra={"any": [{"thing": 1}]})
    assert stored["spec"] == {
        "imageName": "web",
        "replicas": 1,
        "owner": "nobody",
        "colour": "red",
        "ratio": 0.5,
        "limits": {"cpu": "500m", "low": 1, "high": 2},
        "ports": [{"number": 80, "protocol": "TCP"}],
        "zones": ["a"],
        "extra": {"any": [{"thing": 1}]},
    }
    assert stored.status == {"observedGeneration": -1}
    given = KiteSpec(image_name="web", ports=[Port(number=80)], extra={"any": [{"thing": 1}]})
    assert decode_resource(Kite, stored).spec == given


async def test_the_server_refuses_what_the_type_forbids(create, cluster, namespace):
    faults = [
        ({"imageName": None}, "spec.imageName: Required"),
        ({"imageName": "Web"}, "spec.imageName in body should match"),
        ({"replicas": 11}, "less than or equal to 9"),
        ({"replicas": 2}, "be odd"),
        ({"replicas": 7}, "not seven"),
        ({"colour": "green"}, 'supported values: "red", "blue"'),
        ({"limits": {"low": 3}}, "low is above high"),
        ({"limits": {"cpu": True}}, "spec.limits.cpu"),
        ({"ports": [{"number": 0}]}, "should be greater than 0"),
        ({"ports": [{"number": 1}] * 3}, "at most 2 items"),
        ({"labels": {"a": 1}}, "spec.labels.a"),
        ({"since": "yesterday"}, "date-time"),
    ]
    for fault, message in faults:
        with pytest.raises(ApiError, match=message):
            await create(**{"imageName": "web", **fault})
    await create(imageName="web", limits={"cpu": 2})
    with pytest.raises(ApiError, match="cannot change"):
        await cluster.patch(Kite, "k", namespace, {"spec": {"owner": "me"}})


def test_docstrings_names_and_columns_reach_the_crd():
    crd = crd_for(Kite)
    assert crd["metadata"]["name"] == "kitez.schema.test.example.com"
    stored, older = crd["spec"]["versions"]
    assert (stored["storage"], older["name"], older["storage"]) == (True, "v1beta1", False)
    assert [(column["name"], column["type"]) for column in stored["additionalPrinterColumns"]] == [
        ("Replicas", "integer"),
        ("Age", "date"),
        ("Ready", "string"),
        ("Reason", "string"),
        ("Message", "string"),
    ]
    schema = stored["schema"]["openAPIV3Schema"]
    fields = schema["properties"]["spec"]["properties"]
    assert schema["description"] == "Something that flies."
    assert fields["imageName"]["description"] == "The image to run."
    assert fields["limits"]["description"] == "What one may use."


class Tree(Struct):
    branches: list["Tree"] = field(default_factory=list)


@dataclass
class Plain:
    size: int


@pytest.mark.parametrize(
    ("annotation", "default", "message"),
    [
        (complex, None, "cannot express complex"),
        (Plain, None, "cannot express Dataclass"),
        (tuple[int, str], None, "cannot express Tuple"),
        (dict[int, str], None, "dict with str keys"),
        (float | str, None, "no union but"),
        (Port | Limits, None, "union"),
        (Literal[1, "a"], None, "all strings or all integers"),
        (Tree, None, "containing itself"),
        (Annotated[str, Meta(pattern="^(?!kube-)")], None, r"RE2, which has no \(\?!"),
        (Annotated[int, Meta(ge=1)], 0, "wrong default: Expected `int` >= 1"),
        (str, 80, "wrong default"),
    ],
)
def test_a_type_that_no_crd_can_express_fails_at_declaration(annotation, default, message):
    class Spec(Struct):
        odd: annotation = default

    class Thing(Resource, group="example.com"):
        spec: Spec

    with pytest.raises(UsageError, match=rf"^Thing\.spec\.odd.*{message}"):
        Operator("things").controller(Thing)
