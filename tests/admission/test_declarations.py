import asyncio

import anyio
import pytest

from controller import Denied, Operator, Settings, kinds
from controller.errors import UsageError
from controller.manifests.rules import Rules
from controller.manifests.webhooks import allow_admission, webhooks_for
from controller.watch.scope import Scope
from tests.admission import sites
from tests.admission.helpers import Bench, pod, site


async def refuse(subject, review):
    raise Denied("no")


def refusing(*subjects, **options):
    app = Operator("test")
    app.admission.validate(*subjects, **options)(refuse)
    return app


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timeout": 31}, "1 to 30"),
        ({"timeout": 0.5}, "1 to 30"),
        ({"failure_policy": "ignore"}, "Fail or Ignore"),
        ({"operations": "CREATE"}, "list of operations"),
        ({"operations": []}, "list of operations"),
        ({"path": "check?x"}, "a path like"),
        ({"name": "Check"}, "lower-case"),
        ({"names": "one"}, "a list as `names`"),
        ({"read": []}, "no option 'read'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(UsageError, match=message):
        refusing(kinds.Pod, **options)


def test_other_mistakes_in_a_declaration_are_named():
    admission = refusing(kinds.Pod).admission
    with pytest.raises(UsageError, match="two webhooks are called 'refuse'"):
        admission.mutate(kinds.Pod)(refuse)
    with pytest.raises(UsageError, match="needs its kinds"):
        admission.validate(refuse)
    with pytest.raises(UsageError, match="async def"):
        admission.validate(kinds.Pod, name="plain")(lambda subject, review: None)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"namespaces": ("*",)}, []),
        ({"namespaces": ("~", "b")}, [("kubernetes.io/metadata.name", "In", ["b", "home"])]),
        (
            {
                "namespaces": ("*",),
                "namespace_selector": "a.io/b=c, d != e,f in (g, h),i notin (j),k,!l,m==",
            },
            [
                ("a.io/b", "In", ["c"]),
                ("d", "NotIn", ["e"]),
                ("f", "In", ["g", "h"]),
                ("i", "NotIn", ["j"]),
                ("k", "Exists"),
                ("l", "DoesNotExist"),
                ("m", "In", [""]),
            ],
        ),
    ],
)
def test_a_configuration_selects_the_scope(settings, expected):
    [configuration] = webhooks_for([refusing(kinds.Pod)], Settings(**settings), "home")
    expressions = configuration["webhooks"][0].get("namespaceSelector", {}).get("matchExpressions")
    assert [tuple(each.values()) for each in expressions or ()] == expected


def test_given_certificates_take_no_rights_on_secrets_or_configurations():
    rules = Rules()
    allow_admission(rules, [sites.app], Settings(webhook_cert_dir="/tls"), "home")
    assert (rules.cluster, rules.pinned) == ([], {})
    assert [rule["resources"] for rule in rules.scoped] == [["sites"]]


def test_behind_a_service_no_configuration_can_be_made_and_only_ours_changed():
    rules = Rules()
    allow_admission(rules, [sites.app], Settings(webhook_service="hooks"), "home")
    [rule] = rules.cluster
    assert rule["verbs"] == ["list", "update", "watch"]
    assert rule["resourceNames"] == ["sites.leadline.home"]


async def test_what_a_stale_configuration_sends_is_left_alone():
    bench = Bench(refusing(kinds.Pod, operations=["CREATE"]), scope=Scope(("dev", "leadline")))
    ours = pod(labels={"leadline.dev/instance": "leadline"})
    assert not (await bench.review(ours)).allowed
    assert (await bench.review(ours, namespace="leadline")).untouched
    assert (await bench.review(pod(), namespace="other")).untouched
    assert (await bench.review(pod(), old=pod())).untouched
    assert (await bench.review(pod(), subResource="status")).untouched


async def test_a_resource_that_does_not_fit_is_denied_but_can_lose_its_finalizers():
    bench, broken = Bench(refusing(sites.Site)), site(replicas="two")
    assert "spec.replicas" in (await bench.review(broken)).message
    assert "spec.replicas" in (await bench.review(broken, old=site())).message
    assert (await bench.review(broken, old=broken)).untouched
    assert (await bench.review(site(), old=broken)).message == "no"


async def test_a_review_waits_for_the_cache_of_a_namespace_that_just_joined():
    members = set()
    scope = Scope(admits=members.__contains__)
    bench = Bench(refusing(sites.Site, reads=[sites.Site]), scope=scope)
    review = asyncio.create_task(bench.review(site()))
    await anyio.wait_all_tasks_blocked()
    assert not review.done()
    members.add("dev")
    assert (await review).message == "no"


async def test_a_derived_value_follows_changes_and_survives_a_failure():
    app, seen = Operator("test"), []

    @app.admission.derive(kinds.ConfigMap)
    def limit(reader, previous):
        seen.append(previous)
        return sum(int(each["data"]["n"]) for each in reader.list(kinds.ConfigMap))

    @app.admission.validate(kinds.Pod)
    async def tell(subject, review):
        review.warn(str(review.use(limit)))

    async def value_after(*numbers):
        for number in numbers:
            bench.put(kinds.ConfigMap, "limit", "dev", data={"n": number})
        await asyncio.sleep(0)
        return (await bench.review(pod())).warnings

    bench = Bench(app).start()
    assert await value_after() == await value_after() == ["0"]
    assert await value_after("1", "2") == ["2"]
    assert await value_after("many") == ["2"]
    assert await value_after("3") == ["3"]
    assert seen == [None, 0, 2, 2]
