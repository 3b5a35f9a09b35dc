"""Which namespaces are served."""

import anyio

from controller import kinds
from controller.manifests.rbac import rules_for
from controller.settings import Settings
from controller.testing import eventually
from examples import widget
from examples.widget import Widget
from tests.runtime.helpers import WIDGET, a_widget, ready

RULES = rules_for([widget.app], Settings()).scoped


async def converges(cluster, namespace, name="w"):
    await cluster.create(a_widget(name), namespace)
    await cluster.wait_ready(Widget, name, namespace)


async def is_untouched(cluster, namespace, name="w"):
    return (await cluster.get(Widget, name, namespace)).status == {"observedGeneration": -1}


async def metric_is(operator, value, name, **labels):
    async def check():
        return await operator.metric(name, **labels) == value

    await eventually(check, what=f"{name} {labels} to be {value}")


async def test_a_list_needs_only_roles_and_a_403_stops_only_its_namespace(
    cluster, run_operator, control_plane
):
    a, b, late, outside = [await cluster.new_namespace() for _ in range(4)]
    user = f"tenant-{a}"
    await cluster.grant(user, RULES, a)
    in_b = await cluster.grant(user, RULES, b)
    operator = await run_operator(
        WIDGET,
        "--watch-timeout=1",
        env={"WATCH_NAMESPACE": f'{a}, "{b}",,{late}'},
        kubeconfig=control_plane.kubeconfig_for(user),
    )
    for namespace in (late, outside):
        await cluster.create(a_widget("w"), namespace)
    await converges(cluster, a)
    await converges(cluster, b)
    line = await operator.wait_log(
        event="watch is forbidden", namespace=late, resource="configmaps"
    )
    assert 'cannot list resource "configmaps"' in line["error"]
    await metric_is(operator, 2, "leadline_namespace_forbidden", namespace=late)

    await cluster.grant(user, RULES, late)
    await cluster.wait_ready(Widget, "w", late)
    await metric_is(operator, None, "leadline_namespace_forbidden", namespace=late)
    await in_b.revoke()
    await metric_is(operator, 2, "leadline_namespace_forbidden", namespace=b)
    await converges(cluster, a, "again")
    assert await is_untouched(cluster, outside)


async def test_a_missing_right_to_a_child_shows_in_the_status(
    cluster, namespace, run_operator, control_plane
):
    user = f"tenant-{namespace}"
    await cluster.grant(user, [r for r in RULES if r["resources"] != ["configmaps"]], namespace)
    await run_operator(WIDGET, kubeconfig=control_plane.kubeconfig_for(user))
    await cluster.create(a_widget("w"), namespace)
    message = (await ready(cluster, "w", namespace, "Forbidden", Widget))["message"]
    assert all(word in message for word in ("list", "configmaps", namespace, "--only rbac"))
    await cluster.grant(user, RULES, namespace)
    await cluster.wait_ready(Widget, "w", namespace)


async def test_an_empty_scope_is_the_own_namespace(cluster, namespace, run_operator, relay):
    kubeconfig = relay.kubeconfig_for("admin", ["system:masters"], namespace=namespace)
    await run_operator(WIDGET, env={"WATCH_NAMESPACE": ""}, kubeconfig=kubeconfig)
    await converges(cluster, namespace)
    assert all(f"/namespaces/{namespace}/" in r.path for r in relay.requests if r.watch)


async def test_a_star_covers_later_namespaces_with_one_watch_per_kind(cluster, run_operator, relay):
    await run_operator(WIDGET, "--namespaces", "*", kubeconfig=relay.kubeconfig)
    await converges(cluster, await cluster.new_namespace())
    assert sorted(w.path for w in relay.open_watches) == [
        "/api/v1/configmaps",
        "/apis/bench.example.com/v1/widgets",
    ]


async def test_a_selector_is_followed_live(cluster, namespace, run_operator, relay):
    selected = {"team": namespace}
    early = await cluster.new_namespace(labels=selected)
    operator = await run_operator(
        WIDGET, "--namespace-selector", f"team={namespace}", kubeconfig=relay.kubeconfig
    )
    await cluster.create(a_widget("w"), namespace)
    await converges(cluster, early)
    assert await is_untouched(cluster, namespace)

    async def label(labels):
        await cluster.patch(kinds.Namespace, namespace, "", {"metadata": {"labels": labels}})

    await label(selected)
    await cluster.wait_ready(Widget, "w", namespace)
    await metric_is(operator, 1, "leadline_reconcile_total", namespace=namespace)

    await label({"team": None})
    await metric_is(operator, 1, "leadline_cache_objects", resource="configmaps")
    assert f'namespace="{namespace}"' not in str(await operator.metrics()).replace("': '", '="')
    await cluster.create(a_widget("while-out"), namespace)
    await converges(cluster, early, "barrier")
    assert await is_untouched(cluster, namespace, "while-out")
    assert await cluster.get(kinds.ConfigMap, "w", namespace)

    await label(selected)
    await cluster.wait_ready(Widget, "while-out", namespace)
    await eventually(lambda: len(relay.open_watches) == 3)


async def test_a_bad_selector_stops_the_start(run_operator):
    operator = await run_operator(WIDGET, "--namespace-selector", "team in blue", wait=False)
    assert await operator.wait_exit() == 2
    assert "--namespace-selector" in operator.output
    assert "Traceback" not in operator.output


async def test_200_listed_namespaces_starve_neither_writes_nor_the_lease(
    cluster, namespace, run_operator
):
    listed = [f"{namespace}-{n}" for n in range(199)] + [namespace]
    operator = await run_operator(
        WIDGET,
        "--leader-elect",
        "--lease-duration=5",
        env={"WATCH_NAMESPACE": ",".join(listed), "POD_NAMESPACE": namespace},
    )
    await metric_is(operator, 401, "leadline_watches", state="watching")
    await converges(cluster, namespace)
    lease = await cluster.get(kinds.Lease, "leadline.widgets", namespace)
    await cluster.wait_for(
        kinds.Lease,
        lease.name,
        namespace,
        lambda now: now["spec"]["renewTime"] > lease["spec"]["renewTime"],
    )


async def test_deleting_a_namespace_raises_no_alarm(cluster, namespace, run_operator):
    operator = await run_operator(WIDGET)
    async with anyio.create_task_group() as tasks:
        for n in range(20):
            tasks.start_soon(converges, cluster, namespace, f"w{n}")
    await cluster.delete(kinds.Namespace, namespace)
    await cluster.delete(kinds.ConfigMap, "w0", namespace)
    await metric_is(operator, 0, "leadline_cache_objects")
    assert {line["level"] for line in operator.logs} == {"info"}


async def test_nothing_is_listed_before_the_selected_namespaces_are_known(run_operator, relay):
    with relay.answer(500, path="/api/v1/namespaces$"):
        flags = ("--namespace-selector", "team=nobody")
        operator = await run_operator(WIDGET, *flags, kubeconfig=relay.kubeconfig, wait=False)
        await operator.wait_log(event="watch failed")
        assert await operator.metric("leadline_watches", resource="configmaps") == 0
        assert await operator.probe("/readyz") == 503
    await operator.wait_ready()
