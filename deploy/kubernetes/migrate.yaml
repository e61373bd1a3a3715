# Web and worker pods refuse an old schema, and are restarted until this has run.
apiVersion: batch/v1
kind: Job
metadata:
  name: vitrail-migrate
spec:
  ttlSecondsAfterFinished: 120 # a Job cannot be changed, so it makes way for the next release's
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: migrate
          image: vitrail
          command: [vitrail, migrate]
          envFrom:
            - secretRef: { name: vitrail }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
