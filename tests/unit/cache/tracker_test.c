/* Random histories through the store's event ring, the tracker and its record, against what really happened.
 */
#include <stdio.h>
#include <stdlib.h>

#include "server/records/rollouts_record.h"
#include "store_fixture.h"

enum { BUSY = 4, SETTLED = 20, STEPS = 150, MOST_ROLLOUTS = STEPS + 1, ROOMY_EVENT_RING = 256 };

struct rollout_truth {
    int uid, generation, last_generation;
    enum outcome_type outcome, logged;
};

struct app {
    int uid, generation, image, replicas, version; /* the uid is 0 while it does not exist */
    bool done;
    struct rollout_truth *rollout;
};

static struct history {
    struct arena arena;
    struct store *store;
    struct rollout_tracker tracker;
    struct buffer record;
    kind_set unreadable;
    struct app apps[BUSY + SETTLED];
    struct rollout_truth rollouts[MOST_ROLLOUTS];
    size_t rollout_count, lines;
    int uids, version;
    bool exact;
    int completed_generation[STEPS + BUSY + SETTLED + 1]; /* by uid */
} history;

static const struct json *document_of(size_t index)
{
    const struct app *app = &history.apps[index];
    return store_document(
        &history.arena,
        arena_printf(&history.arena,
                     "{'metadata':{'name':'app-%zu','uid':'%d','generation':%d,'resourceVersion':'%d'},"
                     "'spec':{'replicas':%d,'template':{'spec':{'containers':[{'name':'a','image':'v%d'}]}}},"
                     "'status':{'observedGeneration':%d,'replicas':%d,'updatedReplicas':%d,"
                     "'availableReplicas':%d}}",
                     index, app->uid, app->generation, app->version, app->replicas, app->image,
                     app->generation, app->replicas, app->done ? app->replicas : 0, app->replicas));
}

static void put(size_t index)
{
    struct error error;
    assert_int_equal(store_put(history.store, KIND_DEPLOYMENT, document_of(index), &history.arena, &error),
                     STORE_OK);
}

static void list(bool with_objects)
{
    store_mark(history.store, KIND_DEPLOYMENT);
    for (size_t i = 0; with_objects && i < ROWS(history.apps); i++)
        if (history.apps[i].uid)
            put(i);
    store_sweep(history.store, KIND_DEPLOYMENT);
}

static void end_rollout(struct app *app, enum outcome_type outcome)
{
    if (app->rollout)
        app->rollout->outcome = outcome;
    app->rollout = NULL;
}

enum move { MOVE_TEMPLATE, MOVE_SCALE, MOVE_ANNOTATE, MOVE_DELETE, MOVE_FINISH };

static void play(size_t index, enum move move)
{
    struct app *app = &history.apps[index];
    if (!app->uid) {
        *app = (struct app){.uid = ++history.uids, .replicas = 1};
        move = MOVE_TEMPLATE;
    }
    if (move == MOVE_TEMPLATE || move >= MOVE_DELETE)
        end_rollout(app, move == MOVE_FINISH ? OUTCOME_COMPLETED : OUTCOME_SUPERSEDED);
    app->version = ++history.version;
    app->generation += move <= MOVE_ANNOTATE;
    app->image += move == MOVE_TEMPLATE;
    app->replicas += move == MOVE_SCALE;
    if (move <= MOVE_SCALE && !app->rollout) {
        app->rollout = &history.rollouts[history.rollout_count++];
        *app->rollout = (struct rollout_truth){app->uid, .generation = app->generation};
    }
    if (app->rollout)
        app->rollout->last_generation = app->generation;
    app->done = !app->rollout;
    if (move != MOVE_DELETE) {
        put(index);
        return;
    }
    store_delete(history.store, KIND_DEPLOYMENT, document_of(index));
    app->uid = 0;
}

static void on_outcome(void *context, const struct outcome_event *entry)
{
    (void)context;
    const struct tracked_rollout *tracked = entry->tracked;
    long uid = strtol(tracked->uid, NULL, 10);
    history.lines++;
    assert_true(uid > SETTLED);
    if (entry->outcome.type == OUTCOME_COMPLETED)
        history.completed_generation[uid] = (int)tracked->last_generation;
    if (!history.exact)
        return;
    struct rollout_truth *truth = history.rollouts, *end = truth + history.rollout_count;
    while (truth < end && (truth->uid != uid || truth->generation != tracked->generation))
        truth++;
    assert_true(truth < end);
    assert_int_equal(entry->outcome.type, truth->outcome);
    assert_int_equal(tracked->last_generation, truth->last_generation);
    assert_true(entry->duration_ms >= 0);
    truth->logged = entry->outcome.type;
}

static void pass(void)
{
    struct evidence evidence = {store_read(history.store), .unreadable = history.unreadable};
    struct outcome_inputs inputs = {&evidence, .rules = {1000, 1000}, .arena = &history.arena,
                                    .on_outcome = on_outcome};
    tracker_advance(&history.tracker, store_event_ring(history.store), &inputs);
    store_release(history.store);
    arena_reset(&history.arena);
}

static void save(void)
{
    buffer_clear(&history.record);
    rollouts_record_write(&history.record, &history.tracker);
}

static void change_leader(void)
{
    struct error error;
    tracker_free(&history.tracker);
    assert_true(rollouts_record_read(buffer_text(&history.record), 0, &history.tracker, &error));
}

static void start_process(size_t event_ring_capacity)
{
    store_free(history.store);
    history.store = store_new();
    assert_true(store_open_event_ring(history.store, event_ring_capacity));
    list(true);
}

static void begin(size_t event_ring_capacity, bool exact)
{
    history = (struct history){.exact = exact};
    for (size_t i = BUSY; i < ROWS(history.apps); i++)
        history.apps[i] = (struct app){++history.uids, 3, 1, 1, ++history.version, .done = true};
    start_process(event_ring_capacity);
    pass();
    save();
}

static void end(void)
{
    tracker_free(&history.tracker);
    store_free(history.store);
    buffer_free(&history.record);
    arena_free(&history.arena);
}

static void play_at_random(uint64_t *seed, bool restarts)
{
    for (int step = 0; step < STEPS; step++) {
        int64_t move = min64(MOVE_FINISH, random_between(seed, 0, MOVE_FINISH + 1));
        play((size_t)random_between(seed, 0, BUSY - 1), (enum move)move);
        int64_t event = random_between(seed, 0, 29);
        if (event < 6)
            pass();
        if (event < 2)
            save();
        if (event == 6 && restarts)
            start_process(store_event_ring(history.store)->capacity);
        if (event == 6 || event == 7)
            change_leader();
    }
    pass();
}

static void every_end_is_logged_truly_across_changes_of_leader(void **state)
{
    (void)state;
    for (uint64_t run = 1; run <= 40; run++) {
        uint64_t seed = run;
        begin(ROOMY_EVENT_RING, true);
        play_at_random(&seed, false);
        assert_true(history.lines > 0);
        for (size_t i = 0; i < history.rollout_count; i++)
            assert_int_equal(history.rollouts[i].logged, history.rollouts[i].outcome);
        end();
    }
}

static void after_restarts_and_overflows_the_latest_rollout_is_logged(void **state)
{
    (void)state;
    for (uint64_t run = 1; run <= 40; run++) {
        uint64_t seed = run;
        begin(1 + run % 8, false);
        play_at_random(&seed, true);
        size_t running = 0;
        for (size_t i = 0; i < BUSY; i++) {
            const struct app *app = &history.apps[i];
            running += app->rollout != NULL;
            for (size_t j = 0; app->done && j < history.rollout_count; j++)
                if (history.rollouts[j].uid == app->uid)
                    assert_true(history.completed_generation[app->uid] >= history.rollouts[j].generation);
        }
        assert_int_equal(history.tracker.rollouts.count, running);
        end();
    }
}

static void losing_the_right_to_list_ends_nothing_and_regaining_it_repeats_nothing(void **state)
{
    (void)state;
    begin(ROOMY_EVENT_RING, true);
    play(0, MOVE_TEMPLATE);
    pass();
    history.unreadable = KIND_BIT(KIND_DEPLOYMENT);
    list(false);
    pass();
    history.unreadable = 0;
    list(true);
    pass();
    assert_int_equal(history.lines, 0);
    play(0, MOVE_FINISH);
    pass();
    assert_int_equal(history.lines, 1);
    end();
}

static void a_record_is_bounded_and_the_next_leader_finds_what_it_left_out(void **state)
{
    (void)state;
    begin(ROOMY_EVENT_RING, false);
    play(0, MOVE_TEMPLATE);
    pass();
    struct rollout_tracker crowded = {.whole = true};
    for (int i = 0; i < 5000; i++) {
        struct tracked_rollout tracked = {.kind = KIND_JOB};
        snprintf(tracked.uid, sizeof tracked.uid, "%d", 1000 + i);
        assert_non_null(tracker_add(&crowded, &tracked));
    }
    CLEANUP(buffer_free) struct buffer text = {0};
    rollouts_record_write(&text, &crowded);
    tracker_free(&crowded);
    assert_true(text.length < ROLLOUTS_RECORD_BYTES + 1024);
    assert_contains(buffer_text(&text), "\"whole\":false");

    buffer_clear(&history.record);
    buffer_add(&history.record,
               "{\"schema\":\"berth.rollouts.v1\",\"versions\":{\"Deployment\":\"99\"},\"whole\":false}");
    change_leader();
    pass();
    assert_int_equal(history.tracker.rollouts.count, 1);
    end();
}

static void a_damaged_record_leaves_an_empty_tracker(void **state)
{
    (void)state;
    static const char *const RECORDS[] = {
        "", "[]", "{\"schema\":\"berth.rollouts.v2\"}",
        "{\"schema\":\"berth.rollouts.v1\",\"whole\":true,\"versions\":{\"Job\":\"1\"},\"rollouts\":[{}]}"};
    for (size_t i = 0; i < ROWS(RECORDS); i++) {
        struct rollout_tracker tracker = {0};
        struct error error;
        assert_false(rollouts_record_read(RECORDS[i], 0, &tracker, &error));
        assert_contains(error.text, ROLLOUTS_KEY);
        assert_false(tracker.whole || tracker.versioned || tracker.rollouts.count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_end_is_logged_truly_across_changes_of_leader),
        cmocka_unit_test(after_restarts_and_overflows_the_latest_rollout_is_logged),
        cmocka_unit_test(losing_the_right_to_list_ends_nothing_and_regaining_it_repeats_nothing),
        cmocka_unit_test(a_record_is_bounded_and_the_next_leader_finds_what_it_left_out),
        cmocka_unit_test(a_damaged_record_leaves_an_empty_tracker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
