/* Each text is stored as a tag, its bytes and a NUL. */
#include "server/audit_report/details.h"

enum { LONGEST_TEXT = 2048, MOST_LISTED = 20, REASON_TAG = 'r', FIX_TAG = 'f', FIRST_TAG = 'A' };

#define SINGLE_TEXTS(details)                                                                                \
    {                                                                                                        \
        &(details)->uid, &(details)->kind, &(details)->name, &(details)->operation, &(details)->subresource, \
            &(details)->override_reason, &(details)->stagger_group                                           \
    }

static void store_text(struct spill *spill, char tag, const char *text)
{
    if (!text)
        return;
    char tagged[LONGEST_TEXT + 2];
    size_t length = strnlen(text, LONGEST_TEXT);
    tagged[0] = tag;
    memcpy(tagged + 1, text, length);
    tagged[length + 1] = '\0';
    spill_append(spill, tagged, length + 2);
}

static void store_list(struct spill *spill, char tag, text_list texts)
{
    for (size_t i = 0; i < texts.count && i < MOST_LISTED; i++)
        store_text(spill, tag, texts.items[i]);
}

void details_store(struct spill *spill, const struct details *details, struct audit_record *record)
{
    const char *const *singles[] = SINGLE_TEXTS(details);
    record->details_at = spill_length(spill);
    for (size_t i = 0; i < COUNT_OF(singles); i++)
        store_text(spill, (char)(FIRST_TAG + i), *singles[i]);
    store_list(spill, REASON_TAG, details->reasons);
    store_list(spill, FIX_TAG, details->fixes);
    record->details_length = (uint32_t)(spill_length(spill) - record->details_at);
}

struct details details_load(struct spill *spill, const struct audit_record *record, struct arena *arena)
{
    struct details details = {.kind = "", .name = ""};
    const char **singles[] = SINGLE_TEXTS(&details);
    text_vector reasons = {0}, fixes = {0};
    char *tagged = arena_alloc(arena, (size_t)record->details_length + 1, 1);
    spill_read(spill, record->details_at, tagged, record->details_length);
    for (; *tagged; tagged += strlen(tagged) + 1) {
        if (*tagged == REASON_TAG)
            APPEND(arena, reasons, tagged + 1);
        else if (*tagged == FIX_TAG)
            APPEND(arena, fixes, tagged + 1);
        else
            *singles[*tagged - FIRST_TAG] = tagged + 1;
    }
    details.reasons = text_list_of(reasons);
    details.fixes = text_list_of(fixes);
    return details;
}
