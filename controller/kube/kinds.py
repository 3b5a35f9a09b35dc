"""The built-in kinds that operators commonly use. Describe any other with `Kind`."""

from controller.kube.kind import Kind

ConfigMap = Kind("v1", "ConfigMap")
LimitRange = Kind("v1", "LimitRange")
Namespace = Kind("v1", "Namespace", namespaced=False)
Node = Kind("v1", "Node", namespaced=False)
PersistentVolume = Kind("v1", "PersistentVolume", namespaced=False)
PersistentVolumeClaim = Kind("v1", "PersistentVolumeClaim")
Pod = Kind("v1", "Pod")
ResourceQuota = Kind("v1", "ResourceQuota")
Secret = Kind("v1", "Secret")
Service = Kind("v1", "Service")
ServiceAccount = Kind("v1", "ServiceAccount")
Event = Kind("v1", "Event")

DaemonSet = Kind("apps/v1", "DaemonSet")
Deployment = Kind("apps/v1", "Deployment")
ReplicaSet = Kind("apps/v1", "ReplicaSet")
StatefulSet = Kind("apps/v1", "StatefulSet")
CronJob = Kind("batch/v1", "CronJob")
Job = Kind("batch/v1", "Job")
HorizontalPodAutoscaler = Kind("autoscaling/v2", "HorizontalPodAutoscaler")
PodDisruptionBudget = Kind("policy/v1", "PodDisruptionBudget")
PriorityClass = Kind("scheduling.k8s.io/v1", "PriorityClass", namespaced=False)
StorageClass = Kind("storage.k8s.io/v1", "StorageClass", namespaced=False)
Lease = Kind("coordination.k8s.io/v1", "Lease")

EndpointSlice = Kind("discovery.k8s.io/v1", "EndpointSlice")
Ingress = Kind("networking.k8s.io/v1", "Ingress")
IngressClass = Kind("networking.k8s.io/v1", "IngressClass", namespaced=False)
NetworkPolicy = Kind("networking.k8s.io/v1", "NetworkPolicy")

_RBAC = "rbac.authorization.k8s.io/v1"
ClusterRole = Kind(_RBAC, "ClusterRole", namespaced=False)
ClusterRoleBinding = Kind(_RBAC, "ClusterRoleBinding", namespaced=False)
Role = Kind(_RBAC, "Role")
RoleBinding = Kind(_RBAC, "RoleBinding")

_ADMISSION = "admissionregistration.k8s.io/v1"
MutatingWebhookConfiguration = Kind(_ADMISSION, "MutatingWebhookConfiguration", namespaced=False)
ValidatingWebhookConfiguration = Kind(
    _ADMISSION, "ValidatingWebhookConfiguration", namespaced=False
)
CustomResourceDefinition = Kind(
    "apiextensions.k8s.io/v1", "CustomResourceDefinition", namespaced=False
)

BUILT_IN = tuple(kind for kind in list(globals().values()) if isinstance(kind, Kind))
