/* The plan of suspension, against a small stand-in for the API server that honours versions. */
#include "fixture.h"
#include "policy/suspension/fit.h"
#include "policy/suspension/plan.h"

#define START_MS (20000 * DAY_MS)

static struct suspension_rules rules;
static struct suspension_question question;
static struct namespace_object *shop;
static int versions;

static enum send_state send_state_by_name(void *context, const struct step *step)
{
    (void)context;
    return text_equal(step->object.name, "failing") ? SEND_BACKING_OFF : SEND_READY;
}

static struct named_zone utc;
static struct table zones;

/* Every kind here has its metadata right after its name. */
static struct metadata *metadata_of(struct object *object)
{
    return &((struct namespace_object *)object)->metadata;
}

static void set(struct object *object, const char *key, const char *value)
{
    struct metadata *metadata = metadata_of(object);
    label_set kept = {0};
    FOR_EACH (annotation, metadata->annotations)
        if (!text_equal(annotation->key, key))
            EXTEND(kept, *annotation);
    if (value)
        EXTEND(kept, {key, value});
    metadata->annotations = kept;
    metadata->version = TEXT("%d", ++versions);
}

static void annotate(struct object *object, const char *key, const char *value)
{
    set(object, suspension_key(&rules, key, &given.arena), value);
}

static void set_level(struct object *object, int32_t level)
{
    if (object->kind == KIND_CRON_JOB)
        ((struct cron_job *)object)->suspended = level == 0;
    else
        ((struct workload *)object)->replicas = level;
    metadata_of(object)->version = TEXT("%d", ++versions);
}

static struct object *add_member(enum kind kind, const char *name, int32_t level, const char *record)
{
    struct object *object = kind == KIND_CRON_JOB ? &ADD(cron_job, kind, name)->object
                                                  : &add_running(kind, name, asking("cpu=100m"), "")->object;
    set_level(object, level);
    annotate(object, kind == KIND_CRON_JOB ? CRON_MARK_KEY : REPLICAS_KEY, record);
    return object;
}

static void begin(const char *prefix, const char *desired)
{
    static const struct stagger_rules STAGGER = {.timeouts = {.rollout_timeout_ms = MINUTE_MS}};
    start_over();
    rules = (struct suspension_rules){prefix, "kube-ns-suspender", "UTC", HOUR_MS, false};
    question = (struct suspension_question){{&rules, NULL, "berth-system", START_MS},
                                            &STAGGER,
                                            &given.rules,
                                            .send_state = send_state_by_name,
                                            .zones = &zones};
    zones = (struct table){.arena = &given.arena};
    table_put(&zones, question.query.rules->timezone, &utc);
    shop = ADD(namespace_object, KIND_NAMESPACE, "shop");
    annotate(&shop->object, DESIRED_STATE_KEY, desired);
}

static struct suspension_plan planned(void)
{
    question.query.evidence = indexed();
    return suspension_plan(&question, &given.arena);
}

static void store(struct suspension_plan *plan, const struct step *step)
{
    FOR_EACH (object, given.objects) {
        if ((*object)->kind != step->object.kind || !text_equal((*object)->name, step->object.name) ||
            step->type == STEP_NONE || !text_equal(metadata_of(*object)->version, step->version))
            continue;
        FOR_EACH (edit, step->edits)
            set(*object, edit->key, edit->value);
        /* One entry of managedFields stands for all of Berth's. */
        if (step->own_entries)
            metadata_of(*object)->own_entries = 0;
        else if (step->type != STEP_FORGET)
            metadata_of(*object)->own_entries = 1;
        metadata_of(*object)->version = TEXT("%d", ++versions);
        if (step->type == STEP_SLEEP || step->type == STEP_WAKE)
            set_level(*object, step->level);
        if (step->type == STEP_SLEEP || step->type == STEP_GIVE_UP)
            history_count(&plan->histories.items[step->history_at], step, question.query.now_ms);
        if (step->start.group)
            APPEND(&given.arena, plan->starts, step->start);
    }
}

/* One pass. Gives its steps but the note, as "record a, sleep b". */
static const char *pass(void)
{
    static const char *const NAMES[STEP_TYPES] = {"",       "",        "record", "sleep",
                                                  "disown", "give up", "wake",   "forget"};
    struct suspension_plan plan = planned();
    text_vector words = {0};
    FOR_EACH (ns, plan.namespaces) {
        store(&plan, &ns->note);
        FOR_EACH (step, ns->steps) {
            store(&plan, step);
            APPEND(&given.arena, words, TEXT("%s %s", NAMES[step->type], step->object.name));
        }
    }
    histories_sort(question.histories = plan.histories);
    question.starts = plan.starts;
    return arena_join(&given.arena, text_list_of(words), ", ");
}

static const char *levels(void)
{
    text_vector words = {0};
    member_vector members = members_of(&rules, indexed()->cluster, "shop", &given.arena);
    FOR_EACH (member, members)
        APPEND(
            &given.arena, words,
            TEXT("%d%s%s", member->level, member->record ? "/" : "", member->record ? member->record : ""));
    return arena_join(&given.arena, text_list_of(words), " ");
}

static const char *settled(void)
{
    for (int i = 0; i < 6; i++)
        pass();
    assert_string_equal(pass(), "");
    return levels();
}

TEST(each_member_comes_to_rest)
{
    static const struct {
        const char *desired;
        enum kind kind;
        int32_t level;
        const char *record, *expected;
    } CASES[] = {
        {"Suspended", KIND_DEPLOYMENT, 3, NULL, "0/3"},
        {"Suspended", KIND_STATEFUL_SET, 3, "7", "0/3"},
        {"Suspended", KIND_DEPLOYMENT, 3, "x", "0/3"},
        {"Suspended", KIND_DEPLOYMENT, 0, NULL, "0"},
        {"Suspended", KIND_DEPLOYMENT, 0, "7", "0/7"},
        {"Suspended", KIND_CRON_JOB, 1, NULL, "0/true"},
        {"Suspended", KIND_CRON_JOB, 0, NULL, "0"},
        {"Running", KIND_DEPLOYMENT, 0, "7", "7"},
        {"Running", KIND_DEPLOYMENT, 2, "7", "2"},
        {"Running", KIND_DEPLOYMENT, 0, NULL, "0"},
        {"Running", KIND_DEPLOYMENT, 0, "0", "0"},
        {"Running", KIND_DEPLOYMENT, 0, "-1", "0/-1"},
        {"Running", KIND_DEPLOYMENT, 0, "4294967297", "0/4294967297"},
        {"Running", KIND_CRON_JOB, 0, "true", "1"},
        {"Running", KIND_CRON_JOB, 0, NULL, "0"},
        {"Paused", KIND_DEPLOYMENT, 3, NULL, "3"},
        {"Paused", KIND_DEPLOYMENT, 0, "3", "0/3"},
        {NULL, KIND_DEPLOYMENT, 0, "3", "0/3"},
    };
    for (size_t row = 0; row < ROWS(CASES); row++) {
        begin(SUSPENSION_PREFIX, CASES[row].desired);
        add_member(CASES[row].kind, "a", CASES[row].level, CASES[row].record);
        assert_row(row, settled(), CASES[row].expected);
    }
}

TEST(only_what_the_old_tool_left_asleep_has_its_cron_jobs_resumed)
{
    static const struct {
        const char *prefix, *controller;
        int32_t level;
        const char *record, *expected;
    } CASES[] = {
        {TAKEOVER_PREFIX, NULL, 0, "2", "2 1"},   {TAKEOVER_PREFIX, "kube-ns-suspender", 0, NULL, "0 1"},
        {TAKEOVER_PREFIX, NULL, 2, NULL, "2 0"},  {TAKEOVER_PREFIX, "other", 0, "2", "0/2 0"},
        {SUSPENSION_PREFIX, NULL, 0, "2", "2 0"},
    };
    for (size_t row = 0; row < ROWS(CASES); row++) {
        begin(CASES[row].prefix, STATE_SUSPENDED);
        annotate(&shop->object, CONTROLLER_KEY, CASES[row].controller);
        add_member(KIND_DEPLOYMENT, "a", CASES[row].level, CASES[row].record);
        add_member(KIND_CRON_JOB, "b", 0, NULL);
        settled();
        annotate(&shop->object, DESIRED_STATE_KEY, STATE_RUNNING);
        assert_row(row, settled(), CASES[row].expected);
    }
}

TEST(only_rounds_in_quick_succession_make_it_give_up)
{
    for (int64_t gap_ms = ROUND_GAP_MS; gap_ms <= ROUND_GAP_MS + 1; gap_ms++) {
        begin(SUSPENSION_PREFIX, STATE_SUSPENDED);
        struct object *api = add_member(KIND_DEPLOYMENT, "api", 2, NULL);
        for (int round = 0; round < MOST_ROUNDS; round++) {
            assert_string_equal(settled(), "0/2");
            question.query.now_ms += gap_ms;
            set_level(api, 2);
        }
        assert_string_equal(settled(), gap_ms == ROUND_GAP_MS ? "2/2" : "0/2");
        annotate(&shop->object, DESIRED_STATE_KEY, STATE_RUNNING);
        assert_string_equal(settled(), "2");
        assert_int_equal(metadata_of(api)->annotations.count, 0);
    }
}

TEST(a_record_is_put_back_after_a_rollback_but_not_after_its_removal_by_hand)
{
    begin(SUSPENSION_PREFIX, STATE_SUSPENDED);
    struct object *api = add_member(KIND_DEPLOYMENT, "api", 2, NULL);
    settled();
    annotate(api, REPLICAS_KEY, "9");
    ((struct workload *)api)->pod.identity.body++;
    assert_string_equal(settled(), "0/2");
    annotate(api, REPLICAS_KEY, NULL);
    assert_string_equal(settled(), "0");
    ((struct workload *)api)->pod.identity.body++;
    assert_string_equal(settled(), "0");
}

static void set_state(const char *desired)
{
    question.query.now_ms += MINUTE_MS;
    annotate(&shop->object, DESIRED_STATE_KEY, desired);
}

TEST(a_record_that_comes_back_after_the_wake_starts_nothing_under_any_leader)
{
    static const enum kind MEMBERS[] = {KIND_DEPLOYMENT, KIND_STATEFUL_SET, KIND_CRON_JOB};
    for (size_t row = 0; row < 4 * COUNT_OF(MEMBERS); row++) {
        bool removed_by_hand = row & 1, sleeps_at_once = row & 2,
             cron_job = MEMBERS[row / 4] == KIND_CRON_JOB;
        const char *key = cron_job ? CRON_MARK_KEY : REPLICAS_KEY;
        begin(SUSPENSION_PREFIX, STATE_SUSPENDED);
        struct object *member = add_member(MEMBERS[row / 4], "a", 3, NULL);
        settled();
        if (removed_by_hand)
            annotate(member, key, NULL);
        set_state(STATE_RUNNING);
        settled();
        set_level(member, 0);
        annotate(member, key, cron_job ? "true" : "3");
        question.histories = (history_vector){0};
        if (sleeps_at_once)
            set_state(STATE_SUSPENDED);
        assert_int_equal(planned().asleep, 0);
        assert_row(row, settled(), "0");
    }
}

TEST(a_rollback_gives_a_parked_workload_no_record_but_a_person_can)
{
    begin(SUSPENSION_PREFIX, STATE_SUSPENDED);
    struct object *api = add_member(KIND_DEPLOYMENT, "api", 0, NULL);
    settled();
    annotate(api, REPLICAS_KEY, "3");
    ((struct workload *)api)->pod.identity.body++;
    assert_string_equal(settled(), "0");
    annotate(api, REPLICAS_KEY, "2");
    settled();
    set_state(STATE_RUNNING);
    assert_string_equal(settled(), "2");
}

TEST(a_record_that_may_be_due_is_never_taken_for_stale)
{
    enum { SHOWN_LATE, EARLIER_VERSION, OLD_TOOL, CORRECTED, SITUATIONS };
    for (size_t row = 0; row < SITUATIONS; row++) {
        begin(row == OLD_TOOL ? TAKEOVER_PREFIX : SUSPENSION_PREFIX, STATE_RUNNING);
        struct object *api = add_member(KIND_DEPLOYMENT, "api", 0, row == CORRECTED ? "many" : NULL);
        settled();
        annotate(api, REPLICAS_KEY, "3");
        metadata_of(api)->own_entries = row == SHOWN_LATE;
        if (row == EARLIER_VERSION)
            annotate(&shop->object, OBSERVED_KEY, "v1 Suspended 2024-10-04T00:00:00Z 00000000");
        if (row == OLD_TOOL) {
            set_state(STATE_SUSPENDED);
            settled();
            set_state(STATE_RUNNING);
        }
        assert_row(row, settled(), "3");
    }
}

TEST(giving_up_in_an_earlier_sleep_does_not_count)
{
    static const char *const CASES[][2] = {
        {"2024-10-03T23:59:59Z", "0/2"}, {"2024-10-04T00:00:00Z", "2"}, {"by hand", "2"}};
    for (size_t row = 0; row < ROWS(CASES); row++) {
        begin(SUSPENSION_PREFIX, STATE_SUSPENDED);
        settled();
        annotate(add_member(KIND_DEPLOYMENT, "api", 2, NULL), GAVE_UP_KEY, CASES[row][0]);
        assert_row(row, settled(), CASES[row][1]);
    }
}

TEST(a_required_controller_name_must_be_there)
{
    static const char *const CASES[][2] = {{NULL, "2"}, {"other", "2"}, {"kube-ns-suspender", "0/2"}};
    for (size_t row = 0; row < ROWS(CASES); row++) {
        begin(TAKEOVER_PREFIX, STATE_SUSPENDED);
        rules.require_controller_name = true;
        annotate(&shop->object, CONTROLLER_KEY, CASES[row][0]);
        add_member(KIND_DEPLOYMENT, "api", 2, NULL);
        assert_row(row, settled(), CASES[row][1]);
        assert_int_equal(namespace_is_suspended(&rules, shop, "berth-system"), row == 2);
    }
}

TEST(waking_goes_in_order_at_the_groups_pace)
{
    begin(SUSPENSION_PREFIX, STATE_RUNNING);
    add_member(KIND_CRON_JOB, "a", 0, "true");
    add_member(KIND_DEPLOYMENT, "b", 0, "1");
    add_member(KIND_DEPLOYMENT, "c", 0, "1");
    add_member(KIND_STATEFUL_SET, "failing", 0, "1");
    struct workload *db = (struct workload *)add_member(KIND_STATEFUL_SET, "z", 0, "1");
    set(&shop->object, STAGGER_INTERVAL_KEY, "10s");
    set(&shop->object, STAGGER_LIMIT_KEY, "1");
    assert_string_equal(pass(), "wake z");
    assert_string_equal(pass(), "forget z");
    assert_int_equal(planned().next_ms, START_MS + MINUTE_MS);
    db->status.replicas = db->status.updated = db->status.ready = db->status.available = 1;
    assert_int_equal(planned().next_ms, START_MS + 10 * SECOND_MS);
    question.query.now_ms += 10 * SECOND_MS;
    assert_string_equal(pass(), "wake b");
    question.query.now_ms += MINUTE_MS - 1;
    assert_string_equal(pass(), "forget b");
    question.query.now_ms++;
    assert_string_equal(pass(), "wake c, wake a");
}

TEST(a_wake_warns_only_when_the_whole_does_not_fit)
{
    for (int fits = 0; fits < 2; fits++) {
        begin(SUSPENSION_PREFIX, STATE_RUNNING);
        add_node("n1", fits ? "cpu=600m" : "cpu=500m");
        add_member(KIND_DEPLOYMENT, "a", 0, "3");
        add_member(KIND_STATEFUL_SET, "b", 0, "3");
        const struct namespace_plan *ns = planned().namespaces.items;
        assert_int_equal(ns->steps.count, 2);
        assert_int_equal(ns->news.count, fits ? 1 : 2);
        if (!fits)
            assert_contains(ns->news.items[1].message, "no longer fits");
    }
}

TEST(the_workloads_of_a_wake_share_one_work_budget)
{
    begin(SUSPENSION_PREFIX, STATE_RUNNING);
    for (int i = 0; i < 20; i++)
        add_node(TEXT("n%d", i), "cpu=1");
    for (int i = 0; i < 100; i++)
        add_member(KIND_DEPLOYMENT, TEXT("w%d", i), 0, "3");
    const struct evidence *evidence = indexed();
    int64_t spent = 0;
    member_vector members = members_of(&rules, evidence->cluster, "shop", &given.arena);
    assert_contains(wake_shortage(evidence, &given.rules, members, &spent, &given.arena), "no longer fit");
    assert_in_range(spent, given.rules.work_budget, 2 * given.rules.work_budget);
}

/* Plans are stored late, in part and more than once, while users scale, park and change their minds. */
TEST(no_count_is_lost_whatever_the_order)
{
    for (uint64_t seed = 1, run = 0; run < 300; run++) {
        begin(SUSPENSION_PREFIX, STATE_SUSPENDED);
        int32_t wanted[] = {2, 3, 1};
        struct object *members[] = {add_member(KIND_STATEFUL_SET, "a", 2, NULL),
                                    add_member(KIND_DEPLOYMENT, "b", 3, NULL),
                                    add_member(KIND_CRON_JOB, "c", 1, NULL)};
        struct suspension_plan plans[] = {planned(), planned(), planned()};
        for (int move = 0; move < 60; move++) {
            int64_t pick = random_between(&seed, 0, 2), what = random_between(&seed, 0, 9);
            struct suspension_plan *plan = &plans[pick];
            if (what == 0) {
                annotate(&shop->object, DESIRED_STATE_KEY, pick ? STATE_SUSPENDED : STATE_RUNNING);
            } else if (what == 1) {
                wanted[pick] = (int32_t)random_between(&seed, 0, pick == 2 ? 1 : 4);
                set_level(members[pick], wanted[pick]);
                if (!wanted[pick])
                    annotate(members[pick], pick == 2 ? CRON_MARK_KEY : REPLICAS_KEY, NULL);
            } else if (what < 5) {
                *plan = planned();
            } else {
                store(plan, &plan->namespaces.items->note);
                FOR_EACH (step, plan->namespaces.items->steps)
                    if (random_between(&seed, 0, 2))
                        store(plan, step);
            }
        }
        annotate(&shop->object, DESIRED_STATE_KEY, STATE_RUNNING);
        assert_row(run, settled(), TEXT("%d %d %d", wanted[0], wanted[1], wanted[2]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(each_member_comes_to_rest),
        POLICY_TEST(only_what_the_old_tool_left_asleep_has_its_cron_jobs_resumed),
        POLICY_TEST(only_rounds_in_quick_succession_make_it_give_up),
        POLICY_TEST(a_record_is_put_back_after_a_rollback_but_not_after_its_removal_by_hand),
        POLICY_TEST(a_record_that_comes_back_after_the_wake_starts_nothing_under_any_leader),
        POLICY_TEST(a_rollback_gives_a_parked_workload_no_record_but_a_person_can),
        POLICY_TEST(a_record_that_may_be_due_is_never_taken_for_stale),
        POLICY_TEST(giving_up_in_an_earlier_sleep_does_not_count),
        POLICY_TEST(a_required_controller_name_must_be_there),
        POLICY_TEST(waking_goes_in_order_at_the_groups_pace),
        POLICY_TEST(a_wake_warns_only_when_the_whole_does_not_fit),
        POLICY_TEST(the_workloads_of_a_wake_share_one_work_budget),
        POLICY_TEST(no_count_is_lost_whatever_the_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
