"""The labels and annotations that Leadline reads and writes. They are stored, so they are API."""

MANAGED_BY = "app.kubernetes.io/managed-by"

# Labels of a child.
OPERATOR = "leadline.dev/operator"
OWNER = "leadline.dev/owner"
KEEP = "leadline.dev/keep"

# Annotations of a child: `<operator>/<controller>/<namespace>/<name>`, and a hash of its manifest.
OWNED_BY = "leadline.dev/owned-by"
DIGEST = "leadline.dev/digest"

# Annotations that people set.
ADOPT = "leadline.dev/adopt"
SUSPEND = "leadline.dev/suspend"

# Labels of what an installation makes for itself, and of the Leases of one operator.
INSTANCE = "leadline.dev/instance"
ELECTION = "leadline.dev/election"

FIELD_MANAGER_PREFIX = "leadline-"
