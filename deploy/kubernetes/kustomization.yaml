# Needs a Secret named vitrail, and KEDA for scaling.yaml. See docs/guide/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: vitrail
resources: [migrate.yaml, web.yaml, worker.yaml, scaling.yaml]
images:
  - name: vitrail
    newName: registry.example.org/vitrail
    newTag: 0.1.0
configMapGenerator:
  # Settings for the web servers and all workers. A change here replaces their pods.
  - name: vitrail
    literals:
      - VITRAIL_HOST_CONNECTIONS=8
      # An image built with SUBJECT_MODEL searches by subject. This limits that to some collections.
      # - VITRAIL_SUBJECT_COLLECTIONS=shop,archive
      # Pods share no disk, so kept images need a bucket. Its keys go in the Secret.
      # - VITRAIL_STORAGE=s3://BUCKET/PREFIX
      # - AWS_REGION=us-east-1
      # - AWS_ENDPOINT_URL=https://s3.example.org
