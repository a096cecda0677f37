{{- if .Values.podDryRun.enabled }}
# Whatever the role below allows, Berth's account can store no pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-pod-dry-run
  {{ include "berth.labels" . }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE], resources: [pods]}
  matchConditions:
    - name: sent-by-berth
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:berth'
  validations:
    - expression: has(request.dryRun) && request.dryRun
      message: Berth may create pods only in a dry run
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-pod-dry-run
  {{ include "berth.labels" . }}
spec:
  policyName: berth-pod-dry-run
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-pod-dry-run
  {{ include "berth.labels" . }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-pod-dry-run
  {{ include "berth.labels" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-pod-dry-run}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
