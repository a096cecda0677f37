/* Logs become a report whose counts add up, and which the same log given twice does not change. */
#include "fuzz.h"
#include "server/audit_report/report.h"

FUZZ_WITH_JSON_MUTATOR

static int64_t sum(const int64_t *counts, size_t length)
{
    int64_t total = 0;
    for (size_t i = 0; i < length; i++)
        total += counts[i];
    return total;
}

static size_t count_tags(const struct audit_summary *summary)
{
    CLEANUP(buffer_free) struct buffer page = {0};
    report_write_html(&page, summary);
    size_t tags = 0;
    for (const char *at = buffer_text(&page); (at = strchr(at, '<')); at++)
        tags++;
    return tags;
}

static void check_report(const struct audit_summary *summary, struct arena *arena)
{
    REQUIRE(sum(summary->answers, DECISION_COUNT) == summary->writes);
    REQUIRE(sum(summary->verdicts, VERDICT_COUNT) == summary->writes);
    REQUIRE(summary->writes + summary->dry_runs <= summary->input.reviews + summary->input.api_events);
    int64_t on_timeline = 0;
    for (size_t step = 0; step < summary->timeline.steps; step++)
        on_timeline += sum(summary->timeline.counts[step], DECISION_COUNT);
    REQUIRE(on_timeline == summary->writes && summary->waited_ms >= 0);
    CLEANUP(buffer_free) struct buffer text = {0};
    report_write_json(&text, summary, false);
    fuzz_json(arena, buffer_text(&text));
}

void fuzz_one(const char *input, size_t length, struct arena *arena)
{
    const char *path = fuzz_file(input, length), *paths[] = {path, path};
    uint64_t digest = fuzz_digest(input, length);
    struct audit_query query = {INT64_MIN, INT64_MAX, .uid = digest % 4 ? NULL : "1", .limit = 2};
    struct audit_summary once, twice;
    struct error error;
    if (!report_read((text_list){paths, 1}, &query, arena, &once, &error))
        return;
    check_report(&once, arena);

    /* Nothing from a log can open or close an element of the page. */
    static size_t usual_tags;
    size_t tags = count_tags(&once);
    REQUIRE(!usual_tags || tags == usual_tags);
    usual_tags = tags;

    REQUIRE(report_read((text_list){paths, 2}, &query, arena, &twice, &error));
    REQUIRE(twice.writes == once.writes && twice.dropped_lines == once.dropped_lines);
}
