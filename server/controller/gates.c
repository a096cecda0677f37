/* Removes Berth's scheduling gate from the pods that policy/stagger/gates.h says may start. */
#include "policy/stagger/gates.h"
#include "server/base/clock.h"
#include "server/controller/event.h"
#include "server/controller/gauge.h"
#include "server/controller/recent_starts.h"
#include "server/document/string_object.h"

static const struct metric GATED = {.name = "berth_gated_pods",
                                    .help =
                                        "Pods that wait at Berth's scheduling gate. Only the leader counts.",
                                    .type = METRIC_GAUGE,
                                    .labels = {"waiting_for"}};
static const char *const WAIT_NAMES[WAIT_COUNT] = {[WAIT_FOR_SLOT] = "slot",
                                                   [WAIT_FOR_GROUP] = "group",
                                                   [WAIT_FOR_OWNER] = "owner",
                                                   [WAIT_FOR_RETRY] = "retry"};

static struct write release_of(const char *ns, const char *name, const char *uid)
{
    return (struct write){.action = "release-gate",
                          .method = WRITE_STRATEGIC_PATCH,
                          .kind = &KINDS[KIND_POD],
                          .ns = ns,
                          .name = name,
                          .once_in_ms = MINUTE_MS,
                          .identity = uid};
}

static enum send_state send_state(void *context, const struct pod *pod)
{
    struct write write = release_of(pod->object.ns, pod->object.name, pod->gated->uid);
    return write_send_state(context, &write);
}

static bool prepare(struct pass *pass, struct error *error)
{
    struct recent_starts *recent = pass->state;
    return recent->loaded || recent_starts_load(recent, &POD_STARTS, pass, error);
}

static void plan(struct pass *pass, const struct evidence *evidence)
{
    const struct recent_starts *recent = pass->state;
    struct gate_question question = {
        evidence->cluster, &pass->config->stagger, recent->starts, pass->now_ms, send_state, pass};
    struct gate_plan *plan = pass->plan = NEW(pass->arena, struct gate_plan);
    *plan = gates_plan(&question, pass->arena);
}

/* Other gates stay. The uid makes it fail on another pod of the same name. */
static enum write_result send_release(struct pass *pass, const struct gate_release *release)
{
    CLEANUP(buffer_free) struct buffer body = {0};
    struct writer writer = {.out = &body};
    write_object(&writer, NULL);
    WRITE_STRINGS(&writer, "metadata", {"uid", release->uid});
    write_object(&writer, "spec");
    write_array(&writer, "schedulingGates");
    WRITE_STRINGS(&writer, NULL, {"$patch", "delete"}, {"name", STAGGER_GATE});
    write_array_end(&writer);
    write_object_end(&writer);
    write_object_end(&writer);
    struct write write = release_of(release->start.ns, release->start.name, release->uid);
    write.reason = release->reason;
    write.body = &body;
    return write_send(pass, &write);
}

/* In each group, a start counts from the API server's answer, and a refused one gives its turn back. */
static bool release_paced(struct pass *pass, struct gate_plan *plan, struct error *error)
{
    paced_starts *starts = &plan->starts;
    size_t earlier = starts->count;
    FOR_EACH (release, plan->releases)
        if (release->start.group)
            APPEND(pass->arena, *starts, release->start);
    if (starts->count > earlier && !recent_starts_save(pass->state, pass, *starts, error))
        return false;
    starts->count = earlier;
    FOR_EACH (release, plan->releases) {
        if (!release->start.group)
            continue;
        enum write_result result = send_release(pass, release);
        release->start.time_ms = clock_now_ms();
        if (result == WRITE_DONE || result == WRITE_UNCERTAIN)
            starts->items[starts->count++] = release->start;
        if (result != WRITE_DONE)
            pass_again_in(pass, 0);
    }
    return recent_starts_replace(pass->state, *starts, error);
}

static bool act(struct pass *pass, struct error *error)
{
    struct gate_plan *plan = pass->plan;
    PUBLISH_COUNTS(&GATED, WAIT_NAMES, plan->waiting);
    pass_again_at(pass, plan->next_ms);
    bool paced = release_paced(pass, plan, error);
    FOR_EACH (release, plan->releases)
        if (!release->start.group)
            send_release(pass, release);
    FOR_EACH (notice, plan->notices)
        event_emit(pass, &(struct event){&KINDS[notice->object.kind], notice->object.ns, notice->object.name,
                                         notice->uid, notice->warning, notice->reason, notice->message,
                                         .once_in_ms = HOUR_MS});
    return paced;
}

static void forget(void *state)
{
    struct recent_starts *recent = state;
    arena_free(&recent->arena);
    PUBLISH_COUNTS(&GATED, WAIT_NAMES, NULL);
}

const struct reconciler GATES_RECONCILER = {
    .name = "gates",
    .kinds = KIND_BIT(KIND_POD) | KIND_BIT(KIND_NAMESPACE) | KIND_BIT(KIND_REPLICA_SET),
    .workloads = true,
    .state_size = sizeof(struct recent_starts),
    .prepare = prepare,
    .plan = plan,
    .act = act,
    .forget = forget,
};
