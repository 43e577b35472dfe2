# Programs that only tests use. Installed into a cache if they are not on PATH.
channels:
  - conda-forge
dependencies:
  - kubernetes-helm=4.2.0
  - grpcurl=1.9.3
  - docker-compose=5.5.1
