# The DNS server of the real node's cluster. Installed into a cache if it is not on PATH.
channels:
  - conda-forge
dependencies:
  - coredns=1.8.4
