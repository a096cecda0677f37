#include "policy/stagger/order.h"

/* How far the replicas' clocks may differ. */
#define EARLY_MS INT64_C(250)
/* How late a resend may be that is known only by its edits, and so is easier to mistake. */
#define LATE_BY_EDITS_MS (5 * SECOND_MS)
/* An admitted write is stored by then, or never. */
#define STORING_MS (5 * SECOND_MS)
/* Later times were written by a wrong clock. */
#define CLOCK_ERROR_MS (5 * SECOND_MS)

static bool is_admitted_change(const struct known_write *write)
{
    return (write->state == WRITE_ADMITTED || write->state == WRITE_ADMITTED_LATE) &&
           write->from != write->to;
}

static bool is_stored(const struct known_write *write, const struct arrival *arrival)
{
    return is_admitted_change(write) && write->workload == arrival->workload && write->to == arrival->from;
}

void order_settle(known_writes *writes, int64_t now_ms)
{
    size_t kept = 0;
    FOR_EACH (write, *writes)
        if (write->answered_ms <= now_ms + CLOCK_ERROR_MS &&
            now_ms - write->due_ms <= (write->state == WRITE_WAITS ? ORDER_LATE_MS : STORING_MS))
            writes->items[kept++] = *write;
    writes->count = kept;
}

static bool makes_edits(const struct arrival *arrival, const struct template_edits *edits)
{
    for (size_t i = 0; i < ORDER_MOST_EDITS && edits->digests[i]; i++) {
        bool found = false;
        FOR_EACH (field, arrival->fields)
            found = found || *field == edits->digests[i];
        if (!found)
            return false;
    }
    return true;
}

static bool is_due(const struct known_write *write, const struct arrival *arrival)
{
    int64_t late_ms = arrival->name.at_ms - write->due_ms;
    return write->state == WRITE_WAITS && late_ms >= -EARLY_MS &&
           late_ms <= (write->to == arrival->to ? ORDER_LATE_MS : LATE_BY_EDITS_MS);
}

/* A later request for the same template is not overwritten. */
static bool overwrites_later(const struct known_write *write, const struct arrival *arrival)
{
    return write->later.at_ms && write->later_to != arrival->to;
}

static bool is_repeat(const struct known_write *write, const struct arrival *arrival)
{
    if (write->version == arrival->version || is_stored(write, arrival))
        return false;
    if (write->state == WRITE_WAITS)
        return !overwrites_later(write, arrival) &&
               arrival->name.at_ms - write->answered_ms <= ORDER_REPEAT_MS;
    return arrival->name.at_ms - write->due_ms <= ORDER_REPEAT_MS;
}

/* 0 when it is another request. Otherwise, the higher the likelier. */
static int likeness(const struct known_write *write, const struct arrival *arrival)
{
    if (write->workload != arrival->workload || write->sender != arrival->sender)
        return 0;
    bool exact = write->to == arrival->to, due = is_due(write, arrival);
    if (!due && !is_repeat(write, arrival))
        return 0;
    /* The same patch gives another template once the workload has changed. */
    if (!exact && (write->from == arrival->from || !makes_edits(arrival, &write->edits)))
        return 0;
    return 1 + 2 * exact + due;
}

static struct known_write *recognise(const known_writes *writes, const struct arrival *arrival)
{
    struct known_write *best = NULL;
    int most = 0;
    FOR_EACH (write, *writes) {
        int like = likeness(write, arrival);
        if (like > most || (best && like == most && write->due_ms < best->due_ms)) {
            best = write;
            most = like;
        }
    }
    return best;
}

static struct standing standing_of(const struct known_write *write, const struct arrival *arrival)
{
    if (!write || write->state == WRITE_ADMITTED || arrival->from == arrival->to)
        return (struct standing){0};
    if (write->state == WRITE_SUPERSEDED || overwrites_later(write, arrival))
        return (struct standing){true, write->later};
    /* The repeat of a delayed review shows only that the first one was given an outdated workload. */
    bool comparable =
        !write->follows && !write->later.at_ms && (write->state != WRITE_WAITS || is_due(write, arrival));
    return (struct standing){.superseded = comparable && write->from != arrival->from};
}

struct standing order_standing(const known_writes *writes, const struct arrival *arrival)
{
    return standing_of(recognise(writes, arrival), arrival);
}

static bool follows_unstored(const known_writes *writes, const struct known_write *own,
                             const struct arrival *arrival)
{
    FOR_EACH (write, *writes)
        if (write != own && write->workload == arrival->workload && is_admitted_change(write) &&
            !is_stored(write, arrival))
            return true;
    return false;
}

static void tell_earlier(known_writes *writes, const struct arrival *arrival)
{
    FOR_EACH (write, *writes) {
        bool reached = arrival->reach == REACHES_ALL ||
                       (arrival->reach == REACHES_OWN_MANAGER && write->manager == arrival->manager);
        if (write->workload == arrival->workload && reached) {
            write->later = arrival->name;
            write->later_to = arrival->to;
        }
    }
}

/* Drops `done`, which may be NULL, and the writes that the arrival shows to be stored. */
static void forget(known_writes *writes, const struct known_write *done, const struct arrival *arrival)
{
    size_t kept = 0;
    FOR_EACH (write, *writes)
        if (write != done && !is_stored(write, arrival))
            writes->items[kept++] = *write;
    writes->count = kept;
}

static void remember(known_writes *writes, struct known_write write, struct arena *arena)
{
    if (writes->count < ORDER_MOST_WRITES) {
        APPEND(arena, *writes, write);
        return;
    }
    FOR_EACH (other, *writes)
        if (other->state != WRITE_WAITS) {
            *other = write;
            return;
        }
}

struct standing order_record(known_writes *writes, const struct arrival *arrival, struct order_answer answer,
                             int64_t now_ms, struct arena *arena)
{
    const struct known_write *known = recognise(writes, arrival);
    struct standing standing = standing_of(known, arrival);
    struct known_write write = {arrival->workload,
                                arrival->sender,
                                arrival->manager,
                                arrival->from,
                                arrival->to,
                                arrival->version,
                                known ? known->edits : arrival->edits,
                                .follows = follows_unstored(writes, known, arrival),
                                .answered_ms = now_ms,
                                .due_ms = now_ms + answer.wait_ms};
    if (known) {
        write.later = known->later;
        write.later_to = known->later_to;
    }
    bool may_return;
    if (standing.superseded) {
        write.state = WRITE_SUPERSEDED;
        write.due_ms = now_ms;
        /* The API server repeats a refused review once at most. */
        may_return = known && known->state != WRITE_SUPERSEDED;
    } else if (answer.kind == ANSWER_DELAY) {
        write.state = WRITE_WAITS;
        may_return = true;
    } else {
        bool waited = answer.wait_ms > 0 || (known && known->state != WRITE_ADMITTED);
        write.state = waited ? WRITE_ADMITTED_LATE : WRITE_ADMITTED;
        may_return = answer.kind == ANSWER_ADMIT && (known || arrival->from != arrival->to);
    }
    if (!known && answer.kind != ANSWER_REFUSE)
        tell_earlier(writes, arrival);
    forget(writes, known, arrival);
    if (may_return)
        remember(writes, write, arena);
    return standing;
}
