#include "server/document/yaml_scalar.h"

#include <ctype.h>
#include <stdlib.h>

#include "server/document/tree.h"

static const struct {
    const char *spellings[3];
    int type;
} KEYWORDS[] = {
    {{"null", "Null", "NULL"}, cJSON_NULL},
    {{"", "~"}, cJSON_NULL},
    {{"true", "True", "TRUE"}, cJSON_True},
    {{"false", "False", "FALSE"}, cJSON_False},
    {{"yes", "Yes", "YES"}, cJSON_True},
    {{"no", "No", "NO"}, cJSON_False},
    {{"on", "On", "ON"}, cJSON_True},
    {{"off", "Off", "OFF"}, cJSON_False},
    {{"y", "Y"}, cJSON_True},
    {{"n", "N"}, cJSON_False},
};

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static bool read_magnitude(const char *text, double *number)
{
    static const struct {
        const char *prefix, *digits;
        int base;
    } BASES[] = {
        {"0x", "0123456789abcdefABCDEF", 16}, {"0o", "01234567", 8}, {"0b", "01", 2}, {"0", "01234567", 8}};
    for (size_t i = 0; i < COUNT_OF(BASES); i++) {
        size_t skipped = strlen(BASES[i].prefix);
        if (text_starts_with(text, BASES[i].prefix) && consists_of(text + skipped, BASES[i].digits)) {
            *number = (double)strtoull(text + skipped, NULL, BASES[i].base);
            return true;
        }
    }
    if (*text == '+' || *text == '-' || !consists_of(text, "0123456789.eE+-"))
        return false;
    char *end;
    *number = strtod(text, &end);
    /* What overflows stays text, as a short commit hash such as 1234e999 must. */
    return !*end && *number <= __DBL_MAX__;
}

static bool read_number(const char *text, double *number)
{
    char bare[128] = "";
    size_t length = 0;
    for (const char *at = text + (*text == '+' || *text == '-'); *at; at++) {
        if (length + 1 == sizeof bare)
            return false;
        if (*at != '_')
            bare[length++] = *at;
    }
    if (!read_magnitude(bare, number))
        return false;
    *number = *text == '-' ? -*number : *number;
    return true;
}

int yaml_scalar_type(const char *text, double *number)
{
    if (isdigit((unsigned char)*text) || *text == '+' || *text == '-' || *text == '.')
        return read_number(text, number) ? cJSON_Number : cJSON_String;
    if (strnlen(text, sizeof "false") < sizeof "false")
        for (size_t word = 0; word < COUNT_OF(KEYWORDS); word++)
            for (size_t i = 0; i < COUNT_OF(KEYWORDS[word].spellings); i++)
                if (text_equal(text, KEYWORDS[word].spellings[i]))
                    return KEYWORDS[word].type;
    return cJSON_String;
}
