"""From the API server into the cache: namespace scope, list-and-watch, stores."""
