/* `-o json` of `check` and `scan`. */
#include "server/output/reporter.h"

static void begin(struct report_output *output)
{
    struct writer *writer = output->state = NEW(output->terminal.arena, struct writer);
    *writer = (struct writer){.out = &output->terminal.text, .indented = true};
    report_begin(writer);
}

static void add(struct report_output *output, const struct finding *finding)
{
    report_add(output->state, finding);
}

static void end(struct report_output *output)
{
    report_end(output->state, &output->report);
}

const struct report_format REPORT_JSON = {begin, add, .end = end};
