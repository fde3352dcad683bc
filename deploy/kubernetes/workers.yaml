apiVersion: apps/v1
kind: Deployment
metadata:
  name: wayfold-worker
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: wayfold, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: wayfold, app.kubernetes.io/component: worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # a service named wayfold would set WAYFOLD_PORT
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: wayfold
          args: [worker]
          envFrom:
            - configMapRef: {name: wayfold}
            - secretRef: {name: wayfold}
          ports:
            - {name: http, containerPort: 6066}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 24
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: wayfold
spec:
  selector: {app.kubernetes.io/name: wayfold, app.kubernetes.io/component: worker}
  ports:
    - {name: http, port: 6066, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wayfold-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: wayfold, app.kubernetes.io/component: worker}
