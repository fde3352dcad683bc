apiVersion: batch/v1
kind: CronJob
metadata:
  name: wayfold-refresh
spec:
  schedule: "0 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 3300
      template:
        metadata:
          labels: {app.kubernetes.io/name: wayfold, app.kubernetes.io/component: refresh}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: refresh
              image: wayfold
              args: [refresh]
              envFrom:
                - configMapRef: {name: wayfold}
                - secretRef: {name: wayfold}
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {memory: 4Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: scratch, mountPath: /tmp}
          volumes:
            - {name: scratch, emptyDir: {}}
