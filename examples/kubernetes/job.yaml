# Records a two-pod PyTorch job whose image knows nothing of collsight: NCCL loads the plugin from a volume.
#
# The claim `shared` must be ReadWriteMany, and hold an unpacked archive in collsight/. Build that in the conda
# environment, so that it fits any image with glibc 2.28 or newer. To ask, at any time:
#
#   kubectl exec job/train -- /shared/collsight/bin/collsight why /shared/runs/train
apiVersion: v1
kind: Service
metadata:
  name: train
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: train
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 0
  template:
    spec:
      subdomain: train
      restartPolicy: Never
      containers:
        - name: train
          image: your-pytorch-image
          command: [sh, -c]
          args:
            - >-
              exec torchrun --nnodes 2 --node-rank "$JOB_COMPLETION_INDEX" --master-addr train-0.train
              --nproc-per-node gpu /shared/collsight/share/doc/collsight/examples/ddp.py
          env:
            - name: NCCL_PROFILER_PLUGIN
              value: /shared/collsight/lib/libnccl-profiler-collsight.so
            - name: COLLSIGHT_DIR
              value: /shared/runs/train
            - name: COLLSIGHT_JOB
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['controller-uid']
            # It lets the recording tell NCCL's threads apart.
            - name: NCCL_SET_THREAD_NAME
              value: "1"
          resources:
            limits:
              nvidia.com/gpu: 8
          volumeMounts:
            - { name: shared, mountPath: /shared }
            - { name: shm, mountPath: /dev/shm }
      volumes:
        - name: shared
          persistentVolumeClaim:
            claimName: shared
        - name: shm
          emptyDir:
            medium: Memory
