#include "policy/base/timestamp.h"
#include "server/audit_report/report.h"
#include "server/document/writer.h"

static void write_time(struct writer *writer, const char *key, int64_t time_ms)
{
    bool known = time_ms != INT64_MIN && time_ms != INT64_MAX;
    write_string(writer, key, known ? timestamp_format_precise(time_ms).text : NULL);
}

static void write_counts(struct writer *writer, const char *key, text_list names, const int64_t *counts)
{
    write_object(writer, key);
    for (size_t i = 0; i < names.count; i++)
        write_integer(writer, names.items[i], counts[i]);
    write_object_end(writer);
}

static void write_tallies(struct writer *writer, const char *key, const struct tallies *tallies)
{
    write_array(writer, key);
    FOR_EACH (tally, tallies->list) {
        write_object(writer, NULL);
        write_string(writer, "name", (*tally)->name);
        write_integer(writer, "count", (*tally)->count);
        write_object_end(writer);
    }
    write_array_end(writer);
}

static void write_outcome(struct writer *writer, const struct listed *listed)
{
    const struct fact *outcome = &listed->write.outcome;
    if (!listed->write.has_outcome) {
        write_null(writer, "outcome");
        return;
    }
    write_object(writer, "outcome");
    write_string(writer, "outcome", ENDING_NAMES.items[outcome->ending]);
    write_time(writer, "time", outcome->time_ms);
    if (outcome->amount >= 0)
        write_integer(writer, "durationMs", outcome->amount);
    write_optional_string(writer, "cause", outcome->cause);
    write_texts(writer, "explanation", listed->outcome.reasons);
    write_bool(writer, "recovered", listed->write.recovered);
    write_object_end(writer);
}

static void write_request(struct writer *writer, const struct fact *fact, const struct details *details)
{
    write_time(writer, "time", fact->time_ms);
    write_string(writer, "uid", details->uid);
    write_string(writer, "source", fact->type == FACT_REVIEW ? "berth" : "api-server");
    write_string(writer, "user", fact->user);
    write_optional_string(writer, "operation", details->operation);
    write_string(writer, "kind", details->kind);
    write_string(writer, "namespace", fact->ns);
    write_string(writer, "name", details->name);
    write_optional_string(writer, "subresource", details->subresource);
    if (fact->generation)
        write_integer(writer, "generation", fact->generation);
    write_bool(writer, "dryRun", fact->dry_run);
}

static void write_listed(struct writer *writer, const struct listed *listed)
{
    const struct joined *write = &listed->write;
    const struct fact *fact = &write->decision;
    write_object(writer, NULL);
    write_request(writer, fact, &listed->decision);
    write_optional_string(writer, "mode", fact->mode);
    write_string(writer, "verdict", JUDGED_NAMES.items[fact->verdict]);
    write_string(writer, "decision", ANSWER_NAMES.items[fact->answer]);
    write_bool(writer, "allowed", fact_admits(fact));
    write_bool(writer, "wouldRefuse", fact->would_refuse);
    write_optional_string(writer, "rule", fact->rule);
    write_optional_string(writer, "overrideReason", listed->decision.override_reason);
    write_optional_string(writer, "staggerGroup", listed->decision.stagger_group);
    write_optional_string(writer, "cause", fact->cause);
    write_texts(writer, "reasons", listed->decision.reasons);
    write_texts(writer, "fixMessages", listed->decision.fixes);
    write_integer(writer, "reviews", fact->reviews);
    if (fact->delayed)
        write_integer(writer, "waitedMs", fact->waited_ms);
    if (fact->failed)
        write_bool(writer, "notStored", true);
    write_string(writer, "prediction", prediction_name(prediction_of(write)));
    write_optional_string(writer, "mistake", mistake_of(write));
    write_outcome(writer, listed);
    write_object_end(writer);
}

static void write_listing(struct writer *writer, const char *key, const struct listing *listing)
{
    write_array(writer, key);
    FOR_EACH (listed, listing->shown)
        write_listed(writer, listed);
    write_array_end(writer);
}

static void write_score(struct writer *writer, const struct score *score)
{
    static const char *const ENDINGS[ENDING_COUNT] = {"completed", "stalled", "failed", "superseded",
                                                      "noOutcome"};
    for (enum prediction prediction = 0; prediction < PREDICTION_COUNT; prediction++)
        write_counts(writer, prediction_name(prediction), (text_list){ENDINGS, ENDING_COUNT},
                     score->counts[prediction]);
    write_integer(writer, "refused", score->refused);
    write_integer(writer, "goodRollouts", score->trials);
}

static void write_scorecard(struct writer *writer, const struct audit_summary *summary)
{
    write_object(writer, "scorecard");
    write_integer(writer, "goodRolloutsNeeded", TRIALS_NEEDED);
    write_object(writer, "total");
    write_score(writer, &summary->total);
    write_object_end(writer);
    write_array(writer, "namespaces");
    FOR_EACH (score, summary->scores) {
        enum advice advice = summary_advice(summary, *score);
        write_object(writer, NULL);
        write_string(writer, "namespace", (*score)->ns);
        write_string(writer, "mode", (*score)->mode);
        write_string(writer, "advice", ADVICE[advice].name);
        write_string(writer, "evidence", score_explain(*score, advice, summary->arena));
        write_score(writer, *score);
        write_object_end(writer);
    }
    write_array_end(writer);
    write_listing(writer, "mistakes", &summary->mistakes);
    write_object_end(writer);
}

static void write_sightings(struct writer *writer, const char *key, sighting_vector sightings)
{
    write_array(writer, key);
    FOR_EACH (sighting, sightings) {
        write_object(writer, NULL);
        write_string(writer, "file", sighting->file);
        write_integer(writer, "line", (int64_t)sighting->line);
        write_optional_string(writer, "error", sighting->fault);
        if (sighting->content)
            write_json(writer, "content", sighting->content);
        write_object_end(writer);
    }
    write_array_end(writer);
}

static void write_input(struct writer *writer, const struct audit_summary *summary)
{
    const struct input_counts *input = &summary->input;
    write_object(writer, "input");
    write_integer(writer, "files", input->files);
    write_integer(writer, "lines", input->lines);
    write_integer(writer, "reviews", input->reviews);
    write_integer(writer, "apiEvents", input->api_events);
    write_integer(writer, "outcomes", input->outcomes);
    write_integer(writer, "foreign", input->foreign);
    write_integer(writer, "copies", input->copies);
    write_integer(writer, "dropped", summary->dropped_lines);
    write_integer(writer, "unreadable", input->unreadable);
    write_sightings(writer, "unreadableAt", input->faults);
    write_object_end(writer);
}

static void write_filters(struct writer *writer, const struct audit_query *query)
{
    const struct {
        const char *key;
        text_list values;
    } lists[] = {{"namespace", query->namespaces}, {"workload", query->workloads},
                 {"user", query->users},           {"verdict", query->verdicts},
                 {"decision", query->decisions},   {"outcome", query->outcomes}};
    write_object(writer, "filters");
    if (query->since_ms != INT64_MIN)
        write_time(writer, "since", query->since_ms);
    if (query->until_ms != INT64_MAX)
        write_time(writer, "until", query->until_ms);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (lists[i].values.count > 0)
            write_texts(writer, lists[i].key, lists[i].values);
    if (query->dry_runs != DRY_RUNS_TOO)
        write_bool(writer, "dryRun", query->dry_runs == DRY_RUNS_ONLY);
    write_optional_string(writer, "uid", query->uid);
    write_object_end(writer);
}

static void write_totals(struct writer *writer, const struct audit_summary *summary)
{
    write_object(writer, "totals");
    write_integer(writer, "writes", summary->writes);
    write_integer(writer, "dryRuns", summary->dry_runs);
    write_integer(writer, "wouldRefuse", summary->would_refuse);
    write_integer(writer, "notStored", summary->not_stored);
    write_counts(writer, "byDecision", ANSWER_NAMES, summary->answers);
    write_counts(writer, "byVerdict", JUDGED_NAMES, summary->verdicts);
    write_object_end(writer);
}

static void write_by_user(struct writer *writer, const char *key, const struct tallies *users,
                          const struct listing *listing)
{
    write_object(writer, key);
    write_integer(writer, "count", listing->total);
    write_tallies(writer, "byUser", users);
    write_listing(writer, "latest", listing);
    write_object_end(writer);
}

static void write_delays(struct writer *writer, const struct audit_summary *summary)
{
    write_object(writer, "delays");
    write_integer(writer, "count", summary->delayed);
    write_integer(writer, "totalMs", summary->waited_ms);
    write_integer(writer, "longestMs", summary->longest_wait_ms);
    write_tallies(writer, "byNamespace", &summary->delayed_namespaces);
    write_object_end(writer);
}

static void write_timeline(struct writer *writer, const struct timeline *timeline)
{
    write_object(writer, "timeline");
    write_time(writer, "start", timeline->steps ? timeline->start_ms : INT64_MIN);
    write_integer(writer, "stepSeconds", timeline->step_ms / SECOND_MS);
    write_array(writer, "steps");
    for (size_t i = 0; i < timeline->steps; i++)
        write_counts(writer, NULL, ANSWER_NAMES, timeline->counts[i]);
    write_array_end(writer);
    write_object_end(writer);
}

void report_write_json(struct buffer *out, const struct audit_summary *summary, bool indented)
{
    struct writer writer = {.out = out, .indented = indented};
    write_object(&writer, NULL);
    write_string(&writer, "schema", "berth.audit-report.v1");
    write_string(&writer, "headline", summary_headline(summary));
    write_time(&writer, "from", summary->first_ms);
    write_time(&writer, "to", summary->last_ms);
    write_filters(&writer, summary->query);
    write_input(&writer, summary);
    write_texts(&writer, "caveats", summary_caveats(summary));
    write_totals(&writer, summary);
    write_scorecard(&writer, summary);
    write_tallies(&writer, "causes", &summary->causes);
    write_tallies(&writer, "unchecked", &summary->unchecked);
    write_tallies(&writer, "rules", &summary->rules);
    write_by_user(&writer, "refusals", &summary->refused_users, &summary->refusals);
    write_by_user(&writer, "overrides", &summary->overriding_users, &summary->overrides);
    write_delays(&writer, summary);
    write_object(&writer, "backgroundWrites");
    write_tallies(&writer, "byAction", &summary->background);
    write_integer(&writer, "failed", summary->failed_background_writes);
    write_object_end(&writer);
    write_timeline(&writer, &summary->timeline);
    write_listing(&writer, "decisions", &summary->decisions);
    write_integer(&writer, "decisionsOmitted",
                  summary->decisions.total - (int64_t)summary->decisions.shown.count);
    if (summary->query->uid)
        write_sightings(&writer, "lines", summary->wanted);
    write_object_end(&writer);
    buffer_add(out, "\n");
}
