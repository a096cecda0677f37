# kubectl apply -k manifests/ci. It does not need the webhook. See docs/guides/gate-a-pipeline.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: berth-ci
resources:
  - rights.yaml
