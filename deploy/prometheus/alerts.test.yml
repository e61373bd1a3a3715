rule_files:
  - alerts.yml

tests:
  - name: a healthy crawl raises nothing
    interval: 1m
    input_series:
      - {series: 'vitrail_pending_urls{job="vitrail"}', values: 9000-100x40}
      - {series: 'vitrail_worker_processes{job="vitrail"}', values: 4+0x40}
      - {series: 'vitrail_urls_total{job="vitrail", outcome="indexed"}', values: 0+70x40}
      - {series: 'vitrail_urls_total{job="vitrail", outcome="failed"}', values: 0+30x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 40m, exp_samples: []}

  - name: workers stall, and then die
    interval: 1m
    input_series:
      - {series: 'vitrail_pending_urls{job="vitrail"}', values: 9000+0x60}
      - {series: 'vitrail_worker_processes{job="vitrail"}', values: 4+0x40 0+0x19}
      - {series: 'vitrail_urls_total{job="vitrail", outcome="indexed"}', values: 50+0x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{alertname="VitrailCrawlsStalled"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 55m
        exp_samples: [{labels: '{alertname="VitrailNoWorker"}', value: 1}]
