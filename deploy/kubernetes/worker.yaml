# scaling.yaml sets the number of replicas. Without it there is one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vitrail-worker
spec:
  strategy: # no extra pods, which would need connections to PostgreSQL
    rollingUpdate: { maxSurge: 0, maxUnavailable: 25% }
  selector:
    matchLabels: { app: vitrail-worker }
  template:
    metadata:
      labels: { app: vitrail-worker }
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        # The compiled kernels must be writable, in case this node has another processor than the builder.
        - name: kernels
          image: vitrail
          command: [cp, -R, /var/cache/vitrail/., /kernels]
          resources:
            limits: { cpu: 500m, memory: 64Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: kernels, mountPath: /kernels }
      containers:
        - name: worker
          image: vitrail
          command: [vitrail, worker, --workers=1]
          envFrom:
            - configMapRef: { name: vitrail }
            - secretRef: { name: vitrail }
          # Not a liveness probe: it also fails while PostgreSQL is away, which a worker waits out.
          readinessProbe:
            exec: { command: [python, /opt/deploy/check_health.py, worker] }
            periodSeconds: 30
            timeoutSeconds: 20
          resources:
            requests: { cpu: "1", memory: 1Gi, ephemeral-storage: 2Gi }
            limits: { memory: 3Gi, ephemeral-storage: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: kernels, mountPath: /var/cache/vitrail }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: kernels, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
