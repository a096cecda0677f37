# Whatever the role below allows, Berth's account can store no pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-pod-dry-run
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE], resources: [pods]}
  matchConditions:
    - name: sent-by-berth
      expression: request.userInfo.username == 'system:serviceaccount:berth-system:berth'
  validations:
    - expression: has(request.dryRun) && request.dryRun
      message: Berth may create pods only in a dry run
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-pod-dry-run
spec:
  policyName: berth-pod-dry-run
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-pod-dry-run
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-pod-dry-run
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-pod-dry-run}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
