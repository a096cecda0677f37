/* `berth why`: explains one pod or workload that exists. */
#include "policy/headroom/judge.h"
#include "server/cache/gather.h"
#include "server/cli/source.h"
#include "server/output/why_output.h"

#define KIND_CHOICES "pod, deployment, statefulset, daemonset or job"

/* KIND/NAME, or KIND NAME. */
static bool read_operands(text_list operands, struct object *object, struct error *error)
{
    const char *first = operands.items[0], *slash = strchr(first, '/');
    if (slash && operands.count > 1)
        return error_set(error, "why explains one object at a time: leave out \"%.253s\"", operands.items[1]);
    object->kind = kind_spelled(first);
    object->name = slash ? slash + 1 : operands.count > 1 ? operands.items[1] : "";
    if (!*object->name)
        return error_set(error, "why needs a kind and a name, such as deployment/api or pod/api-0");
    return object->kind == KIND_POD || KINDS[object->kind].workload ||
           error_set(error, "why cannot explain a \"%.*s\": use " KIND_CHOICES,
                     (int)min64(80, (int64_t)strcspn(first, "/")), first);
}

static const struct object *find(const struct evidence *evidence, struct object wanted, struct error *error)
{
    const struct kind_info *kind = &KINDS[wanted.kind];
    const char *unusable = evidence_unusable(evidence);
    const struct object *found = cluster_find(evidence->cluster, wanted.kind, wanted.ns, wanted.name);
    if (unusable)
        error_set(error, "no usable evidence: %s", unusable);
    else if (!found && evidence->unreadable & KIND_BIT(wanted.kind))
        error_set(error, "why needs the right to list %s", kind->plural);
    else if (!found)
        error_set(error, "there is no %s \"%.253s\" in namespace %s", kind->name, wanted.name, wanted.ns);
    return unusable ? NULL : found;
}

/* What cannot be read is left out, with a warning, since the simulation still has something to say. */
static struct reported read_reports(struct kube *kube, const struct object *object, struct arena *arena)
{
    struct reported reported = {.pods.arena = arena};
    struct error error;
    const char *by_name = arena_printf(arena, "metadata.name=%s", object->name);
    struct collection pods = {kube, &KINDS[KIND_POD], object->ns,
                              .fields = object->kind == KIND_POD ? by_name : NULL};
    component_vector statuses = {0}, workloads = {0};
    if (!gather_components(&pods, COMPONENT_POD, arena, &statuses, &error))
        log_write(LOG_WARNING, "the pods' own messages are left out: %s", error.text);
    FOR_EACH (status, statuses)
        table_put(&reported.pods, status->name, status);
    if (object->kind == KIND_POD)
        return reported;

    struct collection own = {kube, &KINDS[object->kind], object->ns, .fields = by_name};
    struct collection events = {kube, .ns = object->ns,
                                .fields = arena_printf(arena, "involvedObject.name=%s", object->name)};
    if (!gather_components(&own, component_kind_named("", own.kind->name), arena, &workloads, &error) ||
        !gather_events(&events, arena, &reported.events, &error))
        log_write(LOG_WARNING, "failed pod creations may be left out: %s", error.text);
    reported.workload = workloads.items;
    return reported;
}

enum exit_status command_why(struct invocation *invocation)
{
    struct error error;
    struct arena *arena = invocation->arena;
    struct object wanted = {.ns = flag_text(&invocation->arguments, FLAG_NAMESPACE)};
    CLEANUP(source_close) struct source source = {0};
    if (!read_operands(invocation->operands, &wanted, &error) ||
        !source_open_flags(&source, &invocation->arguments, &error) ||
        !source_read(&source, &invocation->config, &error))
        return command_failed(&error);
    wanted.ns = wanted.ns ? wanted.ns : source_namespace(&source);
    const struct object *object = find(&source.view.evidence, wanted, &error);
    if (!object)
        return command_failed(&error);

    struct reported reported = source.kube ? read_reports(source.kube, object, arena) : (struct reported){0};
    struct why_question question = {&source.view.evidence, &invocation->config.headroom, &reported, arena};
    struct why_answer answer = object->kind == KIND_POD
                                   ? why_pod(&question, (const struct pod *)object)
                                   : why_workload(&question, (const struct workload *)object);
    if (!source.kube && !answer.running)
        APPEND(arena, answer.notes, "Berth reads Events and the containers' states only from a live cluster");
    CLEANUP(terminal_free) struct terminal terminal = terminal_open(arena);
    if (command_wants_json(invocation))
        why_write_json(&terminal, object, &answer);
    else
        why_write_text(&terminal, object, &answer, source_describe(&source, arena));
    return output_print(&terminal.text, answer.running ? EXIT_GO_AHEAD : EXIT_WOULD_STALL);
}
