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
      temporal: { condition: service_started }

  mongodb:
    image: mongo:8.0
    restart: unless-stopped
    volumes: ['mongodb:/data/db']
    healthcheck:
      test: [CMD, mongosh, --quiet, --eval, 'db.runCommand({ ping: 1 })']
      interval: 10s

  postgresql:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: temporal
    volumes: ['postgresql:/var/lib/postgresql/data']
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 5s

  temporal:
    # This image creates its schema and the namespace `default`.
    image: temporalio/auto-setup:1.29.1
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: '5432'
      POSTGRES_SEEDS: postgresql
      POSTGRES_USER: temporal
      POSTGRES_PWD: temporal
    ports: ['127.0.0.1:7233:7233']
    depends_on:
      postgresql: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.44.0
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # The UI is served over plain HTTP, and its buttons need this cookie.
      TEMPORAL_CSRF_COOKIE_INSECURE: 'true'
    ports: ['127.0.0.1:8233:8080']
    depends_on: [temporal]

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
  postgresql:
  prometheus:
