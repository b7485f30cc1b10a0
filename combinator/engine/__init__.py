"""What runs a fit: names, specs, folds, the cache, threads and clusters, and members."""
