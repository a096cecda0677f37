#include "policy/stagger/slots.h"

#include <stdlib.h>

#include "policy/base/timestamp.h"

#define LONGEST_CYCLE_MS (36525 * DAY_MS)

bool slot_is_valid(struct slot slot)
{
    return slot.index >= 0 && slot.index < slot.count && slot.length_ms > 0 &&
           saturating_multiply(slot.count, slot.length_ms) <= LONGEST_CYCLE_MS;
}

/* Gives what follows the number and its spaces, or NULL. */
static const char *read_number(const char *text, int64_t *number)
{
    static const char SPACES[] = " \t\r\n";
    text += strspn(text, SPACES);
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 10)
        return NULL;
    *number = strtoll(text, NULL, 10);
    return text + digits + strspn(text + digits, SPACES);
}

bool slot_parse(const char *text, struct slot *slot)
{
    const char *rest = read_number(text, &slot->index);
    rest = rest && *rest == '/' ? read_number(rest + 1, &slot->count) : NULL;
    return rest && !*rest && slot->index < slot->count;
}

static int64_t since_last_start(struct slot slot, int64_t time_ms)
{
    int64_t cycle = slot.count * slot.length_ms, shifted = time_ms - slot.index * slot.length_ms;
    return shifted - floor_divide(shifted, cycle) * cycle;
}

int64_t slot_next_start(struct slot slot, int64_t time_ms)
{
    int64_t since = since_last_start(slot, time_ms);
    return since == 0 ? time_ms : time_ms - since + slot.count * slot.length_ms;
}

bool slot_is_open(struct slot slot, int64_t time_ms)
{
    return since_last_start(slot, time_ms) < slot.length_ms;
}
