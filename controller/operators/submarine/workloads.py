"""Each component's workload and Service, with the environment that the 0.8.0 images need."""

from typing import Any

from controller import Manifest, Object, kinds
from controller.operators.submarine import scripts
from controller.operators.submarine.components import (
    AGENT,
    DATABASE,
    MINIO,
    MINIO_URL,
    MLFLOW,
    SERVER,
    TENSORBOARD,
    Component,
    manifest,
)
from controller.operators.submarine.credentials import (
    ACCESS_KEY,
    ADMIN_PASSWORD,
    JDBC_PASSWORD,
    MLFLOW_PASSWORD,
    ROOT_PASSWORD,
    SECRET_KEY,
    TOKEN_KEY,
    secret_variable,
)
from controller.operators.submarine.pods import Pods, variables
from controller.operators.submarine.resource import Spec, Submarine
from controller.operators.submarine.routes import gateways

_DATABASE_ADDRESS = f"{DATABASE.service}:{DATABASE.port}"
_JDBC_URL = (
    f"jdbc:mysql://{_DATABASE_ADDRESS}/submarine?useUnicode=true&characterEncoding=UTF-8"
    "&autoReconnect=true&allowMultiQueries=true&failOverReadOnly=false&useSSL=false"
    "&zeroDateTimeBehavior=convertToNull&serverTimezone=UTC&useTimezone=true"
    "&useLegacyDatetimeCode=true"
)


def server(submarine: Submarine, pods: Pods) -> list[Manifest]:
    spec = submarine.spec
    ours = [
        *_server_and_agent_variables(submarine),
        *variables(
            SUBMARINE_SERVER_DNS_NAME=f"{SERVER.service}.{submarine.namespace}",
            SUBMARINE_APIVERSION=Submarine.KIND.api_version,
            SUBMARINE_KIND=Submarine.KIND.name,
            SUBMARINE_NAME=submarine.name,
            SUBMARINE_ISTIO_SUBMARINE_GATEWAY=gateways(spec)[0],
            SUBMARINE_S3_ENDPOINT=MINIO_URL,
        ),
        secret_variable(ACCESS_KEY, "SUBMARINE_S3_ACCESS_KEY_ID"),
        secret_variable(SECRET_KEY, "SUBMARINE_S3_SECRET_ACCESS_KEY"),
        secret_variable(TOKEN_KEY, "SUBMARINE_AUTH_DEFAULT_SECRET"),
        secret_variable(TOKEN_KEY, "SUBMARINE_AUTH_SECRET"),  # Its name in builds after 0.8.0.
    ]
    theirs = {variable.name: variable for variable in spec.server.env}
    template = pods.template(
        SERVER,
        spec.server,
        image=_image("server", spec),
        after=pods.backends_are_up(SERVER, bucket="submarine"),
        restart_on=(JDBC_PASSWORD, ACCESS_KEY, SECRET_KEY),
        env=[*(variable for variable in ours if variable["name"] not in theirs), *theirs.values()],
    )
    return [_deployment(SERVER, template, spec.server.replicas), _service(SERVER)]


def agent(submarine: Submarine, pods: Pods) -> list[Manifest]:
    health = {"httpGet": {"path": "/health", "port": AGENT.container_port}}
    template = pods.template(
        AGENT,
        submarine.spec.agent,
        image=_image("agent", submarine.spec),
        after=[pods.database_is_up()],
        restart_on=(JDBC_PASSWORD,),
        env=_server_and_agent_variables(submarine),
        startupProbe={**health, "failureThreshold": 30},
        livenessProbe=health,
    )
    return [_deployment(AGENT, template)]


def database(spec: Spec, pods: Pods, existing: Object | None) -> list[Manifest]:
    """A StatefulSet, because it never starts a pod before the last one has ended."""
    template = pods.template(
        DATABASE,
        spec.database,
        image=_image("database", spec),
        restart_on=(ROOT_PASSWORD, JDBC_PASSWORD, MLFLOW_PASSWORD),
        env=[
            secret_variable(ROOT_PASSWORD, secret=spec.database.mysql_root_password_secret),
            *map(secret_variable, (JDBC_PASSWORD, MLFLOW_PASSWORD, ADMIN_PASSWORD)),
        ],
        startupProbe={
            "exec": {"command": ["sh", "-c", scripts.SECURE_ACCOUNTS]},
            "periodSeconds": 5,
            "timeoutSeconds": 30,
            "failureThreshold": 360,
        },
    )
    stateful_set = _workload_spec(DATABASE, template, 1) | {
        "serviceName": DATABASE.service,
        # Under the default, a pod that cannot start is not replaced when its spec is corrected.
        # The policy is immutable, so an adopted StatefulSet keeps its own.
        "podManagementPolicy": existing["spec"]["podManagementPolicy"] if existing else "Parallel",
    }
    return [
        manifest(kinds.StatefulSet, DATABASE.name, spec=stateful_set),
        _service(DATABASE, "submarine-database", clusterIP="None"),
    ]


def tensorboard(spec: Spec, pods: Pods) -> list[Manifest]:
    template = pods.template(
        TENSORBOARD,
        spec.tensorboard,
        image="tensorflow/tensorflow:1.11.0",
        command=[
            "tensorboard",
            f"--logdir={TENSORBOARD.data_path}",
            f"--path_prefix={TENSORBOARD.route}",
        ],
    )
    return [_deployment(TENSORBOARD, template), _service(TENSORBOARD)]


def mlflow(spec: Spec, pods: Pods) -> list[Manifest]:
    store = f"mysql+pymysql://mlflow:$({MLFLOW_PASSWORD})@{_DATABASE_ADDRESS}/mlflowdb"
    template = pods.template(
        MLFLOW,
        spec.mlflow,
        image=_image("mlflow", spec),
        after=pods.backends_are_up(MLFLOW, bucket="mlflow"),
        restart_on=(MLFLOW_PASSWORD, ACCESS_KEY, SECRET_KEY),
        # In place of the image's start script, which insists on the published password.
        command=[
            *("mlflow", "server", "--host", "0.0.0.0", "--backend-store-uri", store),
            *("--default-artifact-root", "s3://mlflow", "--static-prefix", MLFLOW.route),
        ],
        env=[
            secret_variable(MLFLOW_PASSWORD),
            secret_variable(ACCESS_KEY, "AWS_ACCESS_KEY_ID"),
            secret_variable(SECRET_KEY, "AWS_SECRET_ACCESS_KEY"),
            *variables(MLFLOW_S3_ENDPOINT_URL=MINIO_URL),
        ],
    )
    return [_deployment(MLFLOW, template), _service(MLFLOW)]


def minio(spec: Spec, pods: Pods) -> list[Manifest]:
    template = pods.template(
        MINIO,
        spec.minio,
        image="minio/minio:RELEASE.2021-02-14T04-01-33Z",
        restart_on=(ACCESS_KEY, SECRET_KEY),
        args=["server", MINIO.data_path],
        env=[secret_variable(ACCESS_KEY), secret_variable(SECRET_KEY)],
    )
    return [_deployment(MINIO, template), _service(MINIO)]


ADDONS = {TENSORBOARD: tensorboard, MLFLOW: mlflow, MINIO: minio}


def _image(part: str, spec: Spec) -> str:
    return f"apache/submarine:{part}-{spec.version}"


def _server_and_agent_variables(submarine: Submarine) -> list[Manifest]:
    plain = variables(
        SUBMARINE_SERVER_PORT=str(SERVER.container_port),
        ENV_NAMESPACE=submarine.namespace,
        SUBMARINE_UID=submarine.metadata.uid,
        JDBC_URL=_JDBC_URL,
        JDBC_USERNAME="submarine",
    )
    return [*plain, secret_variable(JDBC_PASSWORD)]


def _workload_spec(component: Component, template: Manifest, replicas: int) -> Manifest:
    selector = {"matchLabels": {"app": component.name}}
    return {"replicas": replicas, "selector": selector, "template": template}


def _deployment(component: Component, template: Manifest, replicas: int = 1) -> Manifest:
    spec = _workload_spec(component, template, replicas)
    if component.data_path:  # A second pod could not mount the claim from another node.
        spec["strategy"] = {"type": "Recreate"}
    return manifest(kinds.Deployment, component.name, spec=spec)


def _service(component: Component, port_name: str = "http", **more: Any) -> Manifest:
    port = {"name": port_name, "port": component.port, "targetPort": component.container_port}
    spec = {"type": "ClusterIP", "selector": {"app": component.name}, "ports": [port], **more}
    return manifest(kinds.Service, component.service, spec=spec)
