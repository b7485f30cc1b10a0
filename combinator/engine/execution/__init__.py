"""Where the work of a fit runs: on threads, from the cache or on a cluster."""
