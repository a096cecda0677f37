/* Pieces of text. Each moves `*text` past what it reads, and only if it reads it. */
#pragma once

#include "policy/base/basics.h"

static inline bool scan_char(const char **text, char wanted)
{
    bool found = **text == wanted;
    *text += found;
    return found;
}

static inline void scan_spaces(const char **text)
{
    *text += strspn(*text, " \t\r\n");
}

static inline size_t count_letters(const char *text)
{
    return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

/* At most four digits. */
static inline bool scan_number(const char **text, int low, int high, int *number)
{
    size_t digits = strspn(*text, "0123456789");
    *number = 0;
    for (size_t i = 0; i < digits && i < 4; i++)
        *number = *number * 10 + (*text)[i] - '0';
    bool valid = digits >= 1 && digits <= 4 && *number >= low && *number <= high;
    *text += valid ? digits : 0;
    return valid;
}
