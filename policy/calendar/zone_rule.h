/* The POSIX rule that ends a TZif file, such as `CET-1CEST,M3.5.0,M10.5.0/3`. Times and offsets are in
 * seconds. */
#pragma once

#include "policy/base/basics.h"

struct zone_switch {
    enum { SWITCH_WEEKDAY, SWITCH_DAY_OF_YEAR, SWITCH_DAY_WITHOUT_LEAP } form;
    int month, week, day;
    int64_t time;
};

struct zone_rule {
    int64_t standard, summer; /* east of Greenwich */
    bool has_summer;
    struct zone_switch begins, ends;
};

bool zone_rule_parse(const char *text, struct zone_rule *rule) MUST_USE;
int64_t zone_rule_offset(const struct zone_rule *rule, int64_t second);
