#include "policy/base/bisect.h"

int64_t farthest_passing(number_test test, void *context, int64_t near, int64_t far, int64_t guess)
{
    int64_t direction = far >= near ? 1 : -1, failing = far + direction;
    for (int64_t tests = 0; (failing - near) * direction > 1; tests++) {
        int64_t value = guess + tests * direction;
        if (tests > 1 || (value - near) * direction <= 0 || (failing - value) * direction <= 0)
            value = near + (failing - near) / 2;
        if (test(context, value))
            near = value;
        else
            failing = value;
    }
    return near;
}
