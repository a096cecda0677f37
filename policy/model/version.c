#include "policy/model/version.h"

#include <stdlib.h>

static int32_t bounded(long number)
{
    return (int32_t)max64(0, min64(number, INT16_MAX));
}

struct kubernetes_version version_parse(const char *text)
{
    if (!text || !text_starts_with(text, "v1."))
        return (struct kubernetes_version){0};
    char *end;
    int32_t minor = bounded(strtol(text + strlen("v1."), &end, 10));
    return (struct kubernetes_version){minor, minor && *end == '.' ? bounded(strtol(end + 1, NULL, 10)) : 0};
}
