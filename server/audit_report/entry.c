#include "server/audit_report/entry.h"

#include "policy/base/timestamp.h"

bool entry_read_time(const struct json *object, const char *key, struct entry *entry, struct error *error)
{
    const char *text = json_string(json_get(object, key));
    return (text && timestamp_parse(text, &entry->fact.time_ms)) ||
           error_set(error, "%s is missing or not an RFC 3339 time", key);
}

bool entry_read_choice(const char *key, const char *value, text_list names, uint8_t *choice,
                       struct error *error)
{
    int index = text_index(names, value);
    if (index < 0)
        return value ? error_set(error, "unknown %s \"%.40s\"", key, value)
                     : error_set(error, "%s is missing or not a string", key);
    *choice = (uint8_t)index;
    return true;
}

text_list entry_split_lines(const char *text, struct arena *arena)
{
    text_vector lines = {0};
    while (text && *(text += strspn(text, "\n "))) {
        size_t length = strcspn(text, "\n");
        APPEND(arena, lines, arena_text(arena, text, length));
        text += length;
    }
    return text_list_of(lines);
}

static enum change_sort change_of(const struct fact *fact, const char *change)
{
    if (change)
        return text_equal(change, "rollout") ? CHANGE_ROLLOUT
               : text_equal(change, "scale") ? CHANGE_SCALE
                                             : CHANGE_OTHER;
    if (!fact->generation || text_equal(fact->rule, "no-new-pods"))
        return CHANGE_OTHER;
    return text_equal(fact->rule, "replicas") ? CHANGE_SCALE : CHANGE_ROLLOUT;
}

void entry_finish_review(struct entry *entry, const char *change)
{
    struct fact *fact = &entry->fact;
    fact->reviews = 1;
    fact->change = (uint8_t)change_of(fact, change);
    fact->delayed = fact->answer == ANSWER_DELAYED;
    if (!fact->cause && fact->would_refuse && fact->verdict == JUDGED_FITS)
        fact->cause = STAGGER_CAUSE;
}
