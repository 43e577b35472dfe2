# Read by docker-compose.yml. A change takes effect within seconds.

# Read what `lazaret status` would have done, then set this to false.
dryRun: true

listen:
  http: 0.0.0.0:8080
  grpc: 0.0.0.0:50051

# Only because the ports are published on loopback. To publish them further, use tokens.
auth:
  mode: none
