# Sends Berth the record that Helm creates before each install, upgrade and rollback. Records hold users' values and
# Secrets. Berth gains no right.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ValidatingWebhookConfiguration, name: berth}
    patch: |
      - op: add
        path: /webhooks/-
        value:
          name: releases.berth.internal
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
          objectSelector:
            matchExpressions:
              - {key: owner, operator: In, values: [helm]}
              - {key: status, operator: In, values: [pending-install, pending-upgrade, pending-rollback]}
          rules:
            - apiGroups: [""]
              apiVersions: [v1]
              operations: [CREATE]
              resources: [secrets, configmaps]
