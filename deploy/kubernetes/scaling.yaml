# Workers follow the URLs that wait in PostgreSQL. The length of the Redis queue says nothing about those.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: vitrail-worker
spec:
  scaleTargetRef: { name: vitrail-worker }
  minReplicaCount: 1 # workers also run the periodic tasks
  maxReplicaCount: 16 # at 3 connections each, these and the web servers fit PostgreSQL's default of 100
  triggers:
    - type: postgresql
      metadata:
        query: SELECT coalesce(sum(pending), 0)::bigint FROM crawls WHERE state = 'running'
        targetQueryValue: "10000" # URLs for each worker
      authenticationRef: { name: vitrail-database }
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: vitrail-database
spec:
  secretTargetRef:
    - { parameter: connection, name: vitrail, key: VITRAIL_DATABASE_URL }
