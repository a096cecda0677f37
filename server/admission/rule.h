/* Why a change is admitted whatever its verdict. */
#pragma once

enum rule {
    RULE_NONE,
    /* Not simulated. */
    RULE_MODE_OFF,
    RULE_EXEMPT_NAMESPACE,
    RULE_EXEMPT_USER,
    RULE_NOT_A_ROLLOUT,
    /* Simulated, and always pass. */
    RULE_NO_NEW_PODS,
    RULE_REPLICAS,
    RULE_ROLLBACK,
    RULE_RECREATION,
    RULE_RECOVERY_HOOK,
    RULE_DEGRADED,
    RULE_OVERRIDE,
    RULE_SUSPENDED,
    /* Only in place of a refusal. */
    RULE_DRY_RUN_USER,
    RULE_UNCONFIRMED,
    RULE_COUNT,
};

struct rule_info {
    const char *name;    /* in the audit log; NULL for RULE_NONE */
    const char *because; /* completes "admitted because"; NULL where the rule gives no warning */
};
extern const struct rule_info RULES[RULE_COUNT];
