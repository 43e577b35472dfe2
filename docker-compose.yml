# Lazaret and its servers on one machine, for the cluster that your kubeconfig points to. Dry run is on.
# Nothing here has a password worth the name, so every port is published on loopback only. See docs/deployment.md.
name: lazaret

services:
  lazaret:
    build: .
    restart: unless-stopped
    # The kubeconfig is usually readable by its owner only.
    user: ${OWNER:-1000:1000}
    read_only: true
    environment:
      LAZARET_CONFIG: /etc/lazaret/config/lazaret.yaml
      KUBECONFIG: /etc/lazaret/kubeconfig
      MONGODB_URI: mongodb://mongodb:27017
      TEMPORAL_ADDRESS: temporal:7233
    volumes:
      - ./deploy/compose:/etc/lazaret/config:ro
      - type: bind
        source: ${KUBECONFIG:-~/.kube/config}
        target: /etc/lazaret/kubeconfig
        read_only: true
    ports: ['127.0.0.1:8080:8080', '127.0.0.1:50051:50051']
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
      interval: 10s
    stop_grace_period: 45s
    depends_on:
      mongodb: { condition: service_healthy }
      temporal: { condition: service_healthy }

  mongodb:
    image: mongo:8.0
    restart: unless-stopped
    volumes: ['mongodb:/data/db']
    healthcheck:
      test: [CMD, mongosh, --quiet, --eval, 'db.runCommand({ ping: 1 })']
      interval: 10s

  # Temporal's single process on SQLite, with its UI. It creates its schema and the namespace `default`.
  temporal:
    image: temporalio/temporal:1.7.0
    restart: unless-stopped
    command:
      [server, start-dev, --ip=0.0.0.0, --db-filename=/home/temporal/temporal.db, --sqlite-pragma=journal_mode=WAL]
    # A new volume takes its owner from this folder of the image.
    volumes: ['temporal:/home/temporal']
    ports: ['127.0.0.1:7233:7233', '127.0.0.1:8233:8233']
    healthcheck:
      test: [CMD, temporal, operator, cluster, health, --address, 127.0.0.1:7233]
      interval: 10s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./deploy/compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/helm/lazaret/monitoring:/etc/prometheus/lazaret:ro
      - prometheus:/prometheus
    ports: ['127.0.0.1:9090:9090']

volumes:
  mongodb:
  temporal:
  prometheus:
