# components/dashboard shares this file with the chart, which can read only its own folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: berth-dashboard
    namespace: berth-system
    files: [berth.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
