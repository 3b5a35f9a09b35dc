"""From a key to the cluster: workers, steps, apply, prune, status, finalizers and Events."""
