# The servers that the sandbox and the integration tests run. Installed into a cache if they are not on PATH.
channels:
  - conda-forge
dependencies:
  - temporalio-cli=1.7.0
  - mongodb=8.0.23
  - etcd=3.4.16
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
