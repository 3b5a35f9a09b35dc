import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from controller import Key, Settings, kinds
from controller.operators.pod_admission import build
from tests.admission.helpers import Bench, pod

Y = "yunikorn.apache.org/"
USER_INFO, PREEMPTION = f"{Y}user.info", f"{Y}allow-preemption"
ADDRESS = "admissionController.webHook.schedulerServiceAddress"
ANN, BOB = '{"user":"ann","groups":["team"]}', '{"user":"bob"}'
CONTROLLER = "system:serviceaccount:kube-system:replicaset-controller"
HOME = "leadline"

_SECTIONS = {
    "accessControl": "bypassAuth trustControllers systemUsers externalUsers externalGroups",
    "filtering": "processNamespaces bypassNamespaces labelNamespaces noLabelNamespaces "
    "generateUniqueAppId defaultQueue",
}
_KEYS = {
    name: f"admissionController.{section}.{name}"
    for section, names in _SECTIONS.items()
    for name in names.split()
} | {"hotRefresh": "service.enableConfigHotRefresh"}


def settings_data(**settings):
    return {_KEYS.get(name, name): value for name, value in settings.items()}


def config_map(name="yunikorn-configs", **settings):
    data = settings_data(**settings)
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def workload(kind, user_info=None, labels=None):
    labels = {"app": kind.plural, **(labels or {})}
    template = pod(labels=labels, annotations=None if user_info is None else {USER_INFO: user_info})
    template = {"metadata": template["metadata"], "spec": template["spec"]}
    del template["metadata"]["name"]
    spec = {"template": template}
    if kind.group == "batch":
        template["spec"]["restartPolicy"] = "Never"
    else:
        spec["selector"] = {"matchLabels": {"app": kind.plural}}
    if kind == kinds.CronJob:
        spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": spec}}
    metadata = {"name": kind.name.lower()}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec}


def template_user(manifest):
    spec = manifest["spec"].get("jobTemplate", manifest)["spec"]
    return spec["template"]["metadata"].get("annotations", {}).get(USER_INFO)


class Scheduler(ThreadingHTTPServer):
    """Stands in for YuniKorn's REST API, on loopback. A `reply` of None never comes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.reply, self.requests, self.closed = (200, {"allowed": True}), [], threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.append((self.path, self.headers["Content-Type"], body))
        if self.server.reply is None:
            self.server.closed.wait()
            return
        status, reply = self.server.reply
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


class Admission(Bench):
    """Pod admission that found these settings in `yunikorn-configs` when it started."""

    def __init__(self, **settings):
        super().__init__(build(Settings()), HOME)
        if settings:
            self.put(kinds.ConfigMap, "yunikorn-configs", HOME, data=settings_data(**settings))
        self.start()

    async def configure(self, name="yunikorn-configs", binary=None, **settings):
        self.put(kinds.ConfigMap, name, HOME, data=settings_data(**settings), binaryData=binary)
        await asyncio.sleep(0)

    async def unconfigure(self, name):
        self.store_of(kinds.ConfigMap, name).remove(Key(HOME, name), None)
        await asyncio.sleep(0)

    async def processes(self, *namespaces):
        return [n for n in namespaces if (await self.review(pod(), namespace=n)).patch]
