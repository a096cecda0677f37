#include "policy/admission/mode.h"

static const char *const MODE_NAMES[] = {"off", "audit", "warn", "enforce"};

const char *mode_name(enum mode mode)
{
    return MODE_NAMES[mode];
}

bool mode_parse(const char *text, enum mode *mode)
{
    for (size_t i = 0; i < COUNT_OF(MODE_NAMES); i++) {
        if (text_equal(text, MODE_NAMES[i])) {
            *mode = (enum mode)i;
            return true;
        }
    }
    return false;
}
