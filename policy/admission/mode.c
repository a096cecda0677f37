#include "policy/admission/mode.h"

static const char *const MODE_NAMES[] = {"off", "audit", "warn", "enforce"};

const char *mode_name(enum mode mode)
{
    return MODE_NAMES[mode];
}

bool mode_parse(const char *text, enum mode *mode)
{
    int index = text_index(TEXT_LIST(MODE_NAMES), text);
    if (index >= 0)
        *mode = (enum mode)index;
    return index >= 0;
}
