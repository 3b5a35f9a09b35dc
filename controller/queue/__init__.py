"""The workqueue: fair between namespaces, with backoff per key and a limit on retries."""
