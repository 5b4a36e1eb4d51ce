cache_dir: null        # the user's cache folder by default; it holds faces
cache_limit_gb: 100
