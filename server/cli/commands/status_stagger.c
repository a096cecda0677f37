/* Each stagger group with its queue. */
#include <stdlib.h>

#include "server/cli/commands/status.h"
#include "server/records/queue_lease.h"

#define LIST_TIMEOUT_MS (30 * SECOND_MS)

static void add_group(const struct status *status, record_vector *records, const struct stagger_group *group)
{
    FOR_EACH (record, *records) {
        if (text_equal(record->group.name, group->name)) {
            record->group = *group;
            return;
        }
    }
    APPEND(status->arena, *records, {.group = *group});
}

static void add_namespaces(const struct status *status, record_vector *records)
{
    FOR_EACH_ENTRY (entry, cluster_objects(status->source->view.evidence.cluster, KIND_NAMESPACE, "")) {
        const struct namespace_object *ns = entry->value;
        struct stagger_member member = {.ns = ns->object.name, .ns_annotations = ns->metadata.annotations};
        /* Skip a namespace that names a configured group: without --config, that group's settings are
         * unknown. */
        if (label_value(member.ns_annotations, STAGGER_GROUP_KEY))
            continue;
        text_vector complaints = {0};
        struct stagger_group group =
            stagger_group_of(&status->config->stagger, member, &complaints, status->arena);
        FOR_EACH (complaint, complaints)
            log_write(LOG_WARNING, "%s: %s", member.ns, *complaint);
        if (group.name)
            add_group(status, records, &group);
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct queue_record *)a)->group.name, ((const struct queue_record *)b)->group.name);
}

/* When the first waiter comes back, or 0. */
static int64_t next_due_ms(const struct queue *queue, int64_t now_ms)
{
    int64_t next_ms = 0;
    FOR_EACH (waiter, queue->waiting)
        if (waiter_expected(waiter, now_ms) && (!next_ms || waiter->due_ms < next_ms))
            next_ms = waiter->due_ms;
    return next_ms;
}

static const char *rollout_names(const struct status *status, const struct queue *queue)
{
    text_vector names = {0};
    FOR_EACH (started, queue->started)
        if (started->place_until_ms > status->now_ms)
            APPEND(status->arena, names,
                   arena_printf(status->arena, "%s/%s", started->rollout.object.ns,
                                started->rollout.object.name));
    return names.count ? arena_join(status->arena, text_list_of(names), ", ") : "-";
}

static const char *count_text(struct arena *arena, int64_t count)
{
    return arena_printf(arena, "%lld", (long long)count);
}

static void write_terminal(const struct status *status, const record_vector *records)
{
    struct arena *arena = status->arena;
    struct text_table table =
        status_text_table(status->terminal, "GROUP|INTERVAL|LIMIT|RUNNING|WAITING|NEXT|ROLLOUTS");
    FOR_EACH (record, *records) {
        const struct stagger_group *group = &record->group;
        int64_t next_ms = next_due_ms(&record->queue, status->now_ms);
        const char *row[] = {
            group->name,
            group->interval_ms ? arena_copy(arena, duration_format(group->interval_ms).text) : "-",
            group->max_concurrent ? count_text(arena, group->max_concurrent) : "-",
            count_text(arena, queue_running(&record->queue, status->now_ms)),
            count_text(arena, queue_waiting(&record->queue, status->now_ms)),
            next_ms ? arena_printf(arena, "in %s",
                                   duration_format(max64(next_ms - status->now_ms, SECOND_MS)).text)
                    : "-",
            rollout_names(status, &record->queue),
        };
        text_table_texts(&table, TEXT_LIST(row));
    }
    status_print_text_table(&table);
}

static void write_rollouts(struct writer *writer, const struct queue *queue, int64_t now_ms)
{
    write_array(writer, "rollouts");
    FOR_EACH (started, queue->started) {
        if (started->place_until_ms <= now_ms)
            continue;
        write_object(writer, NULL);
        write_string(writer, "kind", KINDS[started->rollout.object.kind].name);
        write_string(writer, "namespace", started->rollout.object.ns);
        write_string(writer, "name", started->rollout.object.name);
        write_string(writer, "started", timestamp_format(started->at_ms).text);
        write_object_end(writer);
    }
    write_array_end(writer);
}

static void write_groups(const struct status *status, const record_vector *records, struct writer *writer)
{
    FOR_EACH (record, *records) {
        int64_t next_ms = next_due_ms(&record->queue, status->now_ms);
        write_object(writer, NULL);
        write_string(writer, "name", record->group.name);
        write_integer(writer, "intervalMs", record->group.interval_ms);
        write_integer(writer, "maxConcurrent", record->group.max_concurrent);
        write_integer(writer, "running", queue_running(&record->queue, status->now_ms));
        write_integer(writer, "waiting", queue_waiting(&record->queue, status->now_ms));
        write_string(writer, "next", next_ms ? timestamp_format(next_ms).text : NULL);
        write_rollouts(writer, &record->queue, status->now_ms);
        write_object_end(writer);
    }
}

bool status_stagger(const struct status *status, struct error *error)
{
    struct lease_call call = {.kube = status->source->kube,
                              .ns = status->own_namespace,
                              .timeout_ms = LIST_TIMEOUT_MS,
                              .arena = status->arena};
    record_vector stored = {0}, records = {0};
    if (!call.kube) {
        log_write(LOG_WARNING, "a snapshot has no Leases, so every queue shows as empty");
    } else if (!queue_lease_list(&call, &stored, error)) {
        return error_prefix(error, "cannot read the stagger queues in %s", call.ns);
    }
    /* A namespace's Lease outlasts its group. One that still has a group is added again below. */
    FOR_EACH (record, stored) {
        queue_settle(&record->queue, status->source->view.evidence.cluster, status->now_ms);
        bool idle =
            !queue_waiting(&record->queue, status->now_ms) && !queue_running(&record->queue, status->now_ms);
        if (!idle || !text_starts_with(record->group.name, STAGGER_NAMESPACE_PREFIX))
            APPEND(status->arena, records, *record);
    }
    FOR_EACH (group, status->config->stagger.groups)
        add_group(status, &records, group);
    add_namespaces(status, &records);
    if (records.count)
        qsort(records.items, records.count, sizeof *records.items, by_name);
    if (status->writer)
        write_groups(status, &records, status->writer);
    else
        write_terminal(status, &records);
    return true;
}
