apiVersion: v1
kind: Service
metadata:
  name: vitrail-web
spec:
  selector: { app: vitrail-web }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vitrail-web
spec:
  replicas: 2
  strategy: # no extra pod, which would need connections to PostgreSQL
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  selector:
    matchLabels: { app: vitrail-web }
  template:
    metadata:
      labels: { app: vitrail-web }
    spec:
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
        - name: web
          image: vitrail
          command: [vitrail, web, --host=0.0.0.0, --port=8000]
          envFrom:
            - configMapRef: { name: vitrail }
            - secretRef: { name: vitrail }
          ports:
            - { name: http, containerPort: 8000 }
          # Not /healthz: without Redis or workers, search still answers and the pages say what is wrong.
          startupProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop: # time for the Service to stop sending requests
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 500m, memory: 1Gi, ephemeral-storage: 2Gi }
            limits: { memory: 4Gi, ephemeral-storage: 20Gi }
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
