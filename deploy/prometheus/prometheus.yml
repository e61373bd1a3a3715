# An example. Every web server reports the whole system, so one address is enough.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: vitrail
    scrape_interval: 30s
    authorization:
      credentials_file: /etc/prometheus/vitrail-token  # holds VITRAIL_SEARCH_TOKEN
    static_configs:
      - targets: ["127.0.0.1:8000"]
