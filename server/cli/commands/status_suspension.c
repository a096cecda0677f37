/* Each namespace that opts in to suspension. */
#include "policy/suspension/survey.h"
#include "server/base/zones.h"
#include "server/cli/commands/status.h"

typedef VECTOR(struct survey) survey_vector;

static const void *read_namespaces(const struct status *status, struct error *error)
{
    (void)error;
    const struct suspension_rules *rules = &status->config->suspension;
    struct survey_question question = {rules, &status->source->view.evidence, status->own_namespace,
                                       status->now_ms};
    survey_vector *surveys = NEW(status->arena, survey_vector);
    namespace_vector namespaces = survey_namespaces(&question, status->arena);
    FOR_EACH (ns, namespaces) {
        struct named_zone zone =
            zone_look_up(status->arena, intent_zone_name(rules, (*ns)->metadata.annotations));
        APPEND(status->arena, *surveys, survey_of(&question, *ns, zone, status->arena));
    }
    return surveys;
}

static const char *next_change(const struct status *status, const struct intent *intent)
{
    int64_t time_ms = min64(intent->suspend_ms, intent->wake_ms);
    if (time_ms == INT64_MAX)
        return "-";
    return arena_printf(status->arena, "%s in %s, at %s", time_ms == intent->wake_ms ? "wakes" : "suspends",
                        duration_format(max64(time_ms - status->now_ms, SECOND_MS)).text,
                        timestamp_format(time_ms).text);
}

static void write_terminal(const struct status *status, const void *content, struct terminal *terminal)
{
    const survey_vector *surveys = content;
    struct arena *arena = status->arena;
    struct text_table text_table = status_text_table(terminal, "NAMESPACE|STATE|ASLEEP|NEXT");
    FOR_EACH (survey, *surveys) {
        const char *row[] = {
            survey->ns->object.name, phase_name(survey->phase),
            arena_printf(arena, "%lld/%zu", (long long)survey->asleep, survey->members.count),
            next_change(status, &survey->intent)};
        text_table_texts(&text_table, (text_list){row, COUNT_OF(row)});
    }
    status_print_text_table(&text_table);
    FOR_EACH (survey, *surveys)
        FOR_EACH (problem, survey->problems) {
            terminal_move_to(terminal, 2);
            terminal_paragraph(terminal, STYLE_YELLOW, 4,
                               arena_printf(arena, "%s: %s", survey->ns->object.name, problem->message));
        }
}

static void write_time(struct writer *writer, const char *key, int64_t time_ms)
{
    write_string(writer, key, time_ms == INT64_MAX ? NULL : timestamp_format(time_ms).text);
}

static void write_namespaces(const struct status *status, const void *content, struct writer *writer,
                             const char *key)
{
    (void)status;
    const survey_vector *surveys = content;
    write_array(writer, key);
    FOR_EACH (survey, *surveys) {
        write_object(writer, NULL);
        write_string(writer, "name", survey->ns->object.name);
        write_string(writer, "state", phase_name(survey->phase));
        write_string(writer, "desiredState", survey->intent.state);
        write_integer(writer, "workloads", (int64_t)survey->members.count);
        write_integer(writer, "asleep", survey->asleep);
        write_time(writer, "nextSuspendTime", survey->intent.suspend_ms);
        write_time(writer, "nextWakeTime", survey->intent.wake_ms);
        write_array(writer, "problems");
        FOR_EACH (problem, survey->problems)
            write_string(writer, NULL, problem->message);
        write_array_end(writer);
        write_object_end(writer);
    }
    write_array_end(writer);
}

const struct status_section SUSPENSION_SECTION = {"namespaces", "Suspension", read_namespaces, write_terminal,
                                                  write_namespaces};
