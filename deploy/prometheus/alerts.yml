groups:
  - name: vitrail
    rules:
      - alert: VitrailDown
        expr: max by (job) (up{job="vitrail"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No web server answers the scrape. Check that one runs, and the token.

      - alert: VitrailDatabaseAway
        expr: min by (job) (vitrail_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: PostgreSQL is not answering, so nothing works. Run vitrail doctor.

      - alert: VitrailBrokerAway
        expr: min by (job) (vitrail_broker_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis is not answering. Searches work, but crawls wait.

      - alert: VitrailNoWorker
        expr: max by (job) (vitrail_pending_urls) > 0 and max by (job) (vitrail_worker_processes) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: URLs are waiting and no worker is running.

      - alert: VitrailCrawlsStalled
        expr: >-
          max by (job) (vitrail_pending_urls) > 0
          and max by (job) (vitrail_worker_processes) > 0
          and sum by (job) (rate(vitrail_urls_total[10m])) == 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Workers are alive but finish no URL. See the workers page.

      - alert: VitrailMostUrlsFail
        expr: >-
          sum by (job) (rate(vitrail_urls_total{outcome="failed"}[10m]))
          / sum by (job) (rate(vitrail_urls_total[10m])) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 80% of URLs fail. The crawl's page gives the causes.

      - alert: VitrailWorkerInTrouble
        expr: max by (job) (vitrail_worker_troubles) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A worker cannot work. The workers page says why.

      - alert: VitrailWorkerSettingsDiffer
        expr: max by (job) (vitrail_differing_workers) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A worker fetches by other rules than the web server. See the workers page.

      - alert: VitrailDiskLow
        expr: min by (job) (vitrail_disk_free_bytes) < 2 * 2^30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Under 2 GiB is free on PostgreSQL's disk. Crawls stop at its reserve.

      - alert: VitrailNewCopies
        expr: max by (job, id, collection, against) (increase(vitrail_watch_findings_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: A watched duplicates job has found new copies. Its page marks them.
