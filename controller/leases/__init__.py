"""Leader election and shards: which replica may write for which namespace."""
