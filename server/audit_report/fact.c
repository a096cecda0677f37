#include "server/audit_report/fact.h"

static const char *const ANSWERS[ANSWER_COUNT] = {"admitted", "warned", "delayed", "refused", "failed-open"};
static const char *const VERDICTS[JUDGED_COUNT] = {"fits", "at-risk", "stalls", "unknown", "skipped"};
static const char *const ENDINGS[ENDING_COUNT] = {"completed", "stalled", "failed", "superseded", "none"};
const text_list ANSWER_NAMES = {ANSWERS, ANSWER_COUNT}, JUDGED_NAMES = {VERDICTS, JUDGED_COUNT},
                ENDING_NAMES = {ENDINGS, ENDING_COUNT};
