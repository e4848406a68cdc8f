# Needs a ReadWriteMany claim named proviso, with the checkout in project/ and a folder reports/.
apiVersion: batch/v1
kind: Job
metadata:
  name: proviso-shards
spec:
  completionMode: Indexed
  completions: 3 # Keep SHARDS equal to it.
  parallelism: 3
  backoffLimitPerIndex: 1
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: prove
          image: proviso:0.1.0
          workingDir: /project
          env:
            - { name: SHARDS, value: "3" }
            - { name: REPORTS, value: /reports }
          command:
            - sh
            - -c
            - |
              shard=`expr "$JOB_COMPLETION_INDEX" + 1`
              proviso prove certora/confs/*/*.conf --shard "$shard/$SHARDS" --report "$REPORTS/shard-$shard.json"
              # 1 and 3 are verdicts, which the merge judges. Anything else is worth another try.
              case $? in 0 | 1 | 3) exit 0 ;; *) exit 2 ;; esac
          resources:
            # Each processor runs one proof, whose solver may take 2 GB.
            limits: { cpu: "2", memory: 6Gi }
          volumeMounts:
            - { name: work, subPath: project, mountPath: /project, readOnly: true }
            - { name: work, subPath: reports, mountPath: /reports }
      volumes:
        - name: work
          persistentVolumeClaim: { claimName: proviso }
