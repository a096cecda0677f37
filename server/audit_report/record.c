#include "server/audit_report/record.h"

static const char *const RESULTS[RESULT_COUNT] = {"completed", "stalled", "failed", "superseded", "none"};
const text_list RESULT_NAMES = {RESULTS, RESULT_COUNT};
