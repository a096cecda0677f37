# Lets the webhook ask the API server for a dry run of one pod from each changed template.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
labels:
  - pairs:
      app.kubernetes.io/name: berth
resources:
  - rights.yaml
patches:
  - target: {kind: Deployment, name: berth}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --pod-dry-run}
