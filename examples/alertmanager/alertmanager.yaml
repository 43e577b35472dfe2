# Add the route and the receiver to your Alertmanager's config.
route:
  receiver: people
  routes:
    - receiver: lazaret
      matchers: ['lazaret != ""']
      # Later routes get these alerts too.
      continue: true
      # A group for each node keeps the calls small, and no node waits for another's group_interval.
      group_by: [node]
      group_wait: 5s
      # How late a resolution comes, and how long one call is retried.
      group_interval: 1m
      # A repeat tells that a fault has outlasted its repair. Keep this well below Lazaret's recovery.timeout.
      repeat_interval: 2m
    - receiver: people

receivers:
  - name: people
  - name: lazaret
    webhook_configs:
      - url: http://lazaret-ingest.lazaret:8080/v1/alertmanager
        send_resolved: true
        max_alerts: 0
        http_config:
          authorization: { credentials_file: /etc/alertmanager/secrets/lazaret/token }
