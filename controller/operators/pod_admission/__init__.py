"""Hands pods to the YuniKorn scheduler, in place of YuniKorn's own admission controller.

config      the two ConfigMaps, and the settings in them
patterns    lists of RE2 patterns
mutation    what happens to a pod or a workload
user_info   who may say whom a pod runs for
validation  admission of the two ConfigMaps
"""

from controller import Object, Operator, Reader, Review, Select, Settings, kinds
from controller.operators.pod_admission import config, mutation, validation

# An outage must neither stop pods nor keep them waiting for long.
TIMEOUT_SECONDS = 5


def build(settings: Settings) -> Operator:
    app = Operator("pod-admission")
    home = settings.yunikorn_namespace or "~"

    @app.admission.derive(
        *(Select(kinds.ConfigMap, namespace=home, name=name) for name in config.CONFIG_MAPS)
    )
    def configuration(reader: Reader, previous: config.Config | None) -> config.Config:
        return config.reload(reader.list(kinds.ConfigMap, namespace="*"), previous)

    @app.admission.mutate(
        kinds.Pod,
        *mutation.WORKLOADS,
        path="/mutate",
        reads=[
            Select(kinds.Namespace, metadata_only=True),
            Select(kinds.PriorityClass, metadata_only=True),
        ],
        failure_policy="Ignore",
        timeout=TIMEOUT_SECONDS,
    )
    async def mutate_pods(subject: Object, review: Review[Object]) -> None:
        mutation.admit(subject, review, review.use(configuration))

    @app.admission.validate(
        kinds.ConfigMap,
        path="/validate-conf",
        namespace=home,
        names=config.CONFIG_MAPS,
        failure_policy="Ignore",
        timeout=TIMEOUT_SECONDS,
    )
    async def validate_conf(config_map: Object, review: Review[Object]) -> None:
        await validation.check(
            config_map, review, review.use(configuration), settings.yunikorn_namespace
        )

    return app
