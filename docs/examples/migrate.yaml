# The hook that ./quickstart puts in a release with api.yaml. It fits on cluster.yaml.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: pre-upgrade
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: images.example/migrate:2
          resources:
            requests:
              cpu: 50m
