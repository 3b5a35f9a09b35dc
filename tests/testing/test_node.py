from controller.kube import kinds
from controller.testing import eventually


def pod_spec(image="web", **fields):
    return {"containers": [{"name": "main", "image": image}], **fields}


def manifest(kind, name, spec):
    return {
        "apiVersion": kind.api_version,
        "kind": kind.name,
        "metadata": {"name": name},
        "spec": spec,
    }


def workload(kind, name, pod):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod}
    return manifest(kind, name, {"selector": {"matchLabels": labels}, "template": template})


async def test_workloads_run_finish_and_go(cluster, namespace, node):
    web = pod_spec(initContainers=[{"name": "first", "image": "init"}])
    job = {"template": {"spec": pod_spec(restartPolicy="Never")}}
    await cluster.create(workload(kinds.Deployment, "web", web), namespace)
    await cluster.create(manifest(kinds.Job, "once", job), namespace)
    await cluster.create(manifest(kinds.Pod, "broken", pod_spec("unpullable:1")), namespace)

    await cluster.wait_for(kinds.Deployment, "web", namespace, lambda d: d.status["readyReplicas"])
    await cluster.wait_for(kinds.Job, "once", namespace, lambda j: j.condition("Complete"))
    broken = await cluster.wait_for(
        kinds.Pod, "broken", namespace, lambda pod: pod.status["containerStatuses"]
    )
    assert broken.status["phase"] == "Pending"
    assert broken.status["containerStatuses"][0]["state"]["waiting"]["reason"] == "ImagePullBackOff"

    await cluster.patch(kinds.Pod, "broken", namespace, {"spec": pod_spec_of(broken, "mended")})
    await cluster.wait_ready(kinds.Pod, "broken", namespace)
    await cluster.delete(kinds.Pod, "broken", namespace)
    await cluster.wait_gone(kinds.Pod, "broken", namespace)


def pod_spec_of(pod, image):
    return {"containers": [{**pod["spec"]["containers"][0], "image": image}]}


async def test_pods_wait_for_a_node_that_fits(cluster, namespace, node):
    pod = manifest(kinds.Pod, "edge", pod_spec(nodeSelector={"pool": "edge"}))
    await cluster.create(pod, namespace)
    await cluster.wait_for(kinds.Pod, "edge", namespace, lambda p: p.condition("PodScheduled"))
    await node.add_node("edge-1", {"pool": "edge"})
    assert (await cluster.wait_ready(kinds.Pod, "edge", namespace))["spec"]["nodeName"] == "edge-1"

    await cluster.create(workload(kinds.DaemonSet, "agent", pod_spec()), namespace)

    async def one_on_each_node():
        pods = await cluster.list(kinds.Pod, namespace, labels="app=agent")
        return sorted(pod["spec"]["nodeName"] for pod in pods) == ["edge-1", node.name]

    await eventually(one_on_each_node)


async def test_a_claim_is_bound_grows_and_takes_its_volume_along(cluster, namespace, node):
    def asking(size):
        return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}

    kind = kinds.PersistentVolumeClaim
    await cluster.create(manifest(kind, "data", asking("1Gi")), namespace)
    claim = await cluster.wait_for(kind, "data", namespace, lambda c: c.status["phase"] == "Bound")
    await cluster.patch(kind, "data", namespace, {"spec": asking("2Gi")})
    await cluster.wait_for(
        kind, "data", namespace, lambda c: c.status["capacity"] == {"storage": "2Gi"}
    )
    await cluster.delete(kind, "data", namespace)
    await cluster.wait_gone(kinds.PersistentVolume, claim["spec"]["volumeName"])
