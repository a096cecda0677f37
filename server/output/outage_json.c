/* `-o json` of `simulate`: the report of `check`, with a list of outages. */
#include "server/output/reporter.h"

static void write_name(struct writer *writer, const struct object *object)
{
    write_object(writer, NULL);
    write_string(writer, "kind", KINDS[object->kind].name);
    write_string(writer, "namespace", object->ns);
    write_string(writer, "name", object->name);
}

static void write_affected(struct writer *writer, const struct outage_finding *finding)
{
    write_array(writer, "short");
    FOR_EACH (affected, finding->workloads)
        if (affected->missing > 0) {
            write_name(writer, &affected->finding.workload->object);
            write_integer(writer, "pods", affected->missing);
            write_object_end(writer);
        }
    write_array_end(writer);
    write_array(writer, "budgets");
    FOR_EACH (blocking, finding->budgets) {
        write_name(writer, &blocking->budget->object);
        write_integer(writer, "pods", blocking->pods);
        write_string(writer, "message", blocking->message);
        write_object_end(writer);
    }
    write_array_end(writer);
    write_array(writer, "barePods");
    FOR_EACH (pod, finding->bare_pods) {
        write_name(writer, &(*pod)->object);
        write_object_end(writer);
    }
    write_array_end(writer);
}

static void write_fixes(struct writer *writer, const struct outage_finding *finding)
{
    write_array(writer, "fixes");
    FOR_EACH (fix, finding->fixes) {
        write_object(writer, NULL);
        write_string(writer, "message", fix->message);
        write_integer(writer, "addNodes", fix->nodes);
        write_string(writer, "like", fix->like);
        write_object_end(writer);
    }
    write_array_end(writer);
}

/* The report's workloads come first. They are those of a single outage, and none under --each. */
static struct writer *begin_outages(struct report_output *output, const struct outage_entry *entry)
{
    struct writer *writer = NEW(output->terminal.arena, struct writer);
    *writer = (struct writer){.out = &output->terminal.text, .indented = true};
    report_begin(writer);
    if (!entry->name)
        FOR_EACH (affected, entry->finding.workloads)
            report_add(writer, &affected->finding);
    write_array_end(writer);
    write_array(writer, "outages");
    return writer;
}

static void add_outage(struct report_output *output, const struct outage_entry *entry)
{
    struct writer *writer = output->state = output->state ? output->state : begin_outages(output, entry);
    const struct outage_finding *finding = &entry->finding;
    write_object(writer, NULL);
    write_string(writer, "type", outage_type_name(entry->outage.type));
    write_string(writer, "name", entry->name);
    write_array(writer, "nodes");
    FOR_EACH (state, entry->outage.nodes)
        write_string(writer, NULL, (*state)->name);
    write_array_end(writer);
    write_string(writer, "verdict", verdict_name(finding->verdict));
    write_string(writer, "forecast", forecast_name(finding->forecast));
    write_string(writer, "cause", cause_name(finding->cause));
    write_integer(writer, "pods", finding->pods);
    write_texts(writer, "reasons", text_list_of(finding->reasons));
    write_texts(writer, "notes", text_list_of(finding->notes));
    write_affected(writer, finding);
    write_fixes(writer, finding);
    write_object_end(writer);
}

static void end(struct report_output *output)
{
    report_end(output->state, &output->report);
}

const struct report_format OUTAGE_JSON = {.add_outage = add_outage, .end = end};
