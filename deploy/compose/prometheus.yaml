global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [lazaret/alerts.yaml]

scrape_configs:
  - job_name: lazaret
    static_configs:
      - targets: ['lazaret:8080']
