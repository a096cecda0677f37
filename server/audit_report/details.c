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
    char record[LONGEST_TEXT + 2];
    size_t length = strnlen(text, LONGEST_TEXT);
    record[0] = tag;
    memcpy(record + 1, text, length);
    record[length + 1] = '\0';
    spill_append(spill, record, length + 2);
}

static void store_list(struct spill *spill, char tag, text_list texts)
{
    for (size_t i = 0; i < texts.count && i < MOST_LISTED; i++)
        store_text(spill, tag, texts.items[i]);
}

void details_store(struct spill *spill, const struct details *details, struct fact *fact)
{
    const char *const *singles[] = SINGLE_TEXTS(details);
    fact->details_at = spill_length(spill);
    for (size_t i = 0; i < COUNT_OF(singles); i++)
        store_text(spill, (char)(FIRST_TAG + i), *singles[i]);
    store_list(spill, REASON_TAG, details->reasons);
    store_list(spill, FIX_TAG, details->fixes);
    fact->details_length = (uint32_t)(spill_length(spill) - fact->details_at);
}

struct details details_load(struct spill *spill, const struct fact *fact, struct arena *arena)
{
    struct details details = {.kind = "", .name = ""};
    const char **singles[] = SINGLE_TEXTS(&details);
    text_vector reasons = {0}, fixes = {0};
    char *record = arena_alloc(arena, (size_t)fact->details_length + 1, 1);
    spill_read(spill, fact->details_at, record, fact->details_length);
    for (; *record; record += strlen(record) + 1) {
        if (*record == REASON_TAG)
            APPEND(arena, reasons, record + 1);
        else if (*record == FIX_TAG)
            APPEND(arena, fixes, record + 1);
        else
            *singles[*record - FIRST_TAG] = record + 1;
    }
    details.reasons = text_list_of(reasons);
    details.fixes = text_list_of(fixes);
    return details;
}
