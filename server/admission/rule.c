#include "server/admission/rule.h"

const struct rule_info RULES[RULE_COUNT] = {
    [RULE_MODE_OFF] = {.name = "mode-off"},
    [RULE_EXEMPT_NAMESPACE] = {.name = "exempt-namespace"},
    [RULE_EXEMPT_USER] = {.name = "exempt-user"},
    [RULE_NOT_A_ROLLOUT] = {.name = "not-a-rollout"},
    [RULE_NO_NEW_PODS] = {"no-new-pods", "the change starts no pods"},
    [RULE_REPLICAS] = {"replicas", "only the replica count changes"},
    [RULE_ROLLBACK] = {"rollback", "it is a rollback"},
    [RULE_RECREATION] = {"recreation", "it creates again what was just deleted"},
    [RULE_RECOVERY_HOOK] = {"recovery-hook", "the hook runs only on a rollback or a delete"},
    [RULE_DEGRADED] = {"degraded", "the workload is already degraded"},
    [RULE_OVERRIDE] = {"override", "berth/overrideUntil is set"},
    [RULE_SUSPENDED] = {"suspended", "the namespace is suspended"},
    [RULE_DRY_RUN_USER] = {"dry-run-user", "it is a dry run: the real change would be refused"},
    [RULE_UNCONFIRMED] = {"unconfirmed", "Berth could not confirm the refusal"},
};
