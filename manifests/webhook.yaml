# It has no caBundle here, so that applying it again keeps the one that is set.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: berth
webhooks:
  - name: rollouts.berth.internal
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    timeoutSeconds: 5
    sideEffects: NoneOnDryRun
    clientConfig:
      service: {name: berth, namespace: berth-system, port: 8443, path: /validate}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, kube-public, kube-node-lease, berth-system]
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments, deployments/scale, statefulsets, statefulsets/scale, daemonsets]
      - apiGroups: [batch]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [jobs]
    matchConditions:
      - name: no-ordinary-job
        expression: >-
          request.resource.resource != 'jobs' || (has(object.metadata.annotations) &&
          ('helm.sh/hook' in object.metadata.annotations ||
          'argocd.argoproj.io/hook' in object.metadata.annotations))
