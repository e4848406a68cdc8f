# Apply it once proviso-shards has ended. It fails as the unsharded run would, or if a shard is missing.
apiVersion: batch/v1
kind: Job
metadata:
  name: proviso-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: merge
          image: proviso:0.1.0
          env:
            - { name: REPORTS, value: /reports }
          command:
            - sh
            - -c
            - proviso report "$REPORTS"/shard-*.json --report "$REPORTS/report.json" --html "$REPORTS/report.html"
          volumeMounts:
            - { name: work, subPath: reports, mountPath: /reports }
      volumes:
        - name: work
          persistentVolumeClaim: { claimName: proviso }
