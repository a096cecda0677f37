#include "server/records/queue_record.h"

#include "policy/base/timestamp.h"
#include "server/records/record_rows.h"

const struct record_type QUEUE_RECORD = {QUEUE_KEY, .version = 1, .labelled = true};

static struct started read_started(struct record_reader *reader, const struct json *row)
{
    struct started started = {0};
    struct rollout *rollout = &started.rollout;
    reader->next = json_first(row);
    rollout->object.kind = kind_named(NULL, read_text(reader, take(reader)));
    reader->damaged |= !KINDS[rollout->object.kind].workload;
    rollout->object.ns = read_text(reader, take(reader));
    rollout->object.name = read_text(reader, take(reader));
    rollout->generation = read_count(reader, take(reader));
    rollout->uid = take_digest(reader);
    rollout->change = take_digest(reader);
    rollout->turn = take_digest(reader);
    started.at_ms = read_count(reader, take(reader));
    started.place_until_ms = read_count(reader, take(reader));
    started.open = json_is_true(take(reader));
    rollout->leads = json_is_true(take(reader));
    return started;
}

static struct waiter read_waiter(struct record_reader *reader, const struct json *row)
{
    struct waiter waiter = {0};
    reader->next = json_first(row);
    waiter.turn = take_digest(reader);
    waiter.since_ms = read_count(reader, take(reader));
    waiter.due_ms = read_count(reader, take(reader));
    waiter.latest_ms = read_count(reader, take(reader));
    waiter.retries = read_count(reader, take(reader));
    waiter.overflow = json_is_true(take(reader));
    /* Twice the longest maxWait. */
    reader->damaged |= max64(waiter.due_ms, waiter.latest_ms) - waiter.since_ms > 2 * HOUR_MS;
    return waiter;
}

enum record_state queue_record_read(const char *text, struct queue_record *record, struct arena *arena)
{
    struct record_reader reader = record_open(&QUEUE_RECORD, text, arena);
    const struct json *root = reader.root;
    struct queue_record read = {0};
    read.group.name = read_text(&reader, json_get(root, "group"));
    read.group.interval_ms = read_count(&reader, json_get(root, "intervalMs"));
    read.group.max_concurrent = read_count(&reader, json_get(root, "maxConcurrent"));
    read.queue.last_ms = read_count(&reader, json_get(root, "lastMs"));
    read.queue.typical_ms = read_count(&reader, json_get(root, "typicalMs"));
    read.queue.overflowed = read_count(&reader, json_get(root, "overflowed"));
    const struct json *started = read_rows(&reader, json_get(root, "started"), QUEUE_MOST_STARTED);
    const struct json *waiting = read_rows(&reader, json_get(root, "waiting"), QUEUE_MOST_WAITING);
    JSON_FOR_EACH (row, started)
        APPEND(arena, read.queue.started, read_started(&reader, row));
    JSON_FOR_EACH (row, waiting)
        APPEND(arena, read.queue.waiting, read_waiter(&reader, row));
    *record = reader.damaged ? (struct queue_record){0} : read;
    return record_state_of(&reader);
}

static void write_started(struct writer *writer, const struct started *started)
{
    const struct rollout *rollout = &started->rollout;
    write_array(writer, NULL);
    write_string(writer, NULL, KINDS[rollout->object.kind].name);
    write_string(writer, NULL, rollout->object.ns);
    write_string(writer, NULL, rollout->object.name);
    write_integer(writer, NULL, rollout->generation);
    write_digest(writer, rollout->uid);
    write_digest(writer, rollout->change);
    write_digest(writer, rollout->turn);
    write_integer(writer, NULL, started->at_ms);
    write_integer(writer, NULL, started->place_until_ms);
    write_bool(writer, NULL, started->open);
    write_bool(writer, NULL, rollout->leads);
    write_array_end(writer);
}

static void write_waiter(struct writer *writer, const struct waiter *waiter)
{
    write_array(writer, NULL);
    write_digest(writer, waiter->turn);
    write_integer(writer, NULL, waiter->since_ms);
    write_integer(writer, NULL, waiter->due_ms);
    write_integer(writer, NULL, waiter->latest_ms);
    write_integer(writer, NULL, waiter->retries);
    write_bool(writer, NULL, waiter->overflow);
    write_array_end(writer);
}

void queue_record_write(struct buffer *out, const struct queue_record *record)
{
    const struct queue *queue = &record->queue;
    struct writer writer = record_begin(&QUEUE_RECORD, out);
    write_string(&writer, "group", record->group.name);
    write_integer(&writer, "intervalMs", record->group.interval_ms);
    write_integer(&writer, "maxConcurrent", record->group.max_concurrent);
    write_integer(&writer, "lastMs", queue->last_ms);
    write_integer(&writer, "typicalMs", queue->typical_ms);
    write_integer(&writer, "overflowed", queue->overflowed);
    write_array(&writer, "started");
    FOR_EACH (started, queue->started)
        write_started(&writer, started);
    write_array_end(&writer);
    write_array(&writer, "waiting");
    FOR_EACH (waiter, queue->waiting)
        write_waiter(&writer, waiter);
    write_array_end(&writer);
    write_object_end(&writer);
}
