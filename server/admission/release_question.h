/* question_decide for the creation of a Helm release's record. */
#pragma once

#include "server/admission/question.h"

/* The result's decision is ready for decision_begin. It unwinds if that one's arena runs out. */
void release_decide(const struct question *question, struct review_result *result, struct arena *scratch);
