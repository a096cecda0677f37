/* Others that want the same room: pending pods, unfinished rollouts, holds, and the rest of a release. */
#include "fixture.h"

static const char STALLS[] = "stalls insufficient-cpu";

static struct workload *fresh(const char *name, const char *requests)
{
    return manifest(KIND_DEPLOYMENT, name, 1, asking(requests));
}

static struct pod_spec *asking_in(const char *requests, const char *zone)
{
    struct pod_spec *spec = asking(requests);
    EXTEND(spec->node_selector, {ZONE, zone});
    return spec;
}

TEST(pending_pods_that_can_schedule_go_first)
{
    add_node("n1", "cpu=2");
    add_pod("other", NULL, NULL, asking("cpu=3"));
    assert_outcome(fresh("api", "cpu=2"), "fits");
    struct pod *pending = add_pod("other", NULL, NULL, asking("cpu=1"));
    assert_outcome(fresh("api", "cpu=2"), STALLS);
    pending->unschedulable = true;
    assert_outcome(fresh("api", "cpu=2"), "at-risk pending-pods");
}

TEST(a_hold_lowers_a_fit_but_proves_no_stall)
{
    add_node("n1", "cpu=2");
    EXTEND(given.evidence.held, fresh("api", "cpu=2"));
    assert_outcome(fresh("api", "cpu=2"), "fits");
    assert_outcome(fresh("web", "cpu=1"), "at-risk held-room");
    assert_outcome(fresh("web", "cpu=3"), STALLS);
}

TEST(a_held_change_may_be_what_makes_room)
{
    add_node("n1", "cpu=4");
    EXTEND(given.evidence.held,
           revised(add_running(KIND_DEPLOYMENT, "web", asking("cpu=3"), "n1"), asking("cpu=1")));
    add_job_pod("n1", asking("cpu=500m"));
    assert_int_equal(judged(fresh("api", "cpu=3")).verdict, VERDICT_AT_RISK);
}

TEST(an_unfinished_rollout_takes_room_or_frees_it)
{
    add_node("n1", "cpu=4");
    roll_out(add_running(KIND_DEPLOYMENT, "web", asking("cpu=1"), "n1"), asking("cpu=3"), "");
    assert_outcome(fresh("api", "cpu=1"), "fits");
    assert_outcome(fresh("api", "cpu=2"), "at-risk placement");
}

TEST(a_rollout_may_wait_for_one_on_distant_nodes)
{
    add_zoned_node("n1", "cpu=2", "east");
    add_zoned_node("n2", "cpu=3", "west");
    roll_out(add_running(KIND_DEPLOYMENT, "mover", asking("cpu=2"), "n1"), asking_in("cpu=2", "west"), "");
    roll_out(add_running(KIND_DEPLOYMENT, "shrinker", asking("cpu=2"), "n2"), asking_in("cpu=1", "west"), "");
    assert_outcome(manifest(KIND_DEPLOYMENT, "api", 1, asking_in("cpu=2", "east")), "fits");
}

TEST(a_rollout_may_preempt_its_way_out_of_the_room)
{
    add_zoned_node("n1", "cpu=2", "east");
    add_zoned_node("n2", "cpu=2", "west");
    add_pod("other", NULL, "n2", asking("cpu=2"));
    struct pod_spec *urgent = asking_in("cpu=2", "west");
    roll_out(add_running(KIND_DEPLOYMENT, "mover", asking("cpu=2"), "n1"), urgent, "");
    struct workload *api = manifest(KIND_DEPLOYMENT, "api", 1, asking_in("cpu=2", "east"));
    assert_outcome(api, STALLS);
    urgent->priority_class = add_priority_class("high", 10)->object.name;
    assert_outcome(api, "at-risk preemption");
}

TEST(preemption_may_take_away_the_pod_that_attracts)
{
    add_zoned_node("n1", "cpu=2", "east");
    add_running(KIND_DEPLOYMENT, "db", asking("cpu=1"), "n1");
    struct pod_spec *spec = asking("cpu=1");
    spec->priority_class = add_priority_class("high", 10)->object.name;
    EXTEND(spec->affinity, term_on(ZONE, "app=db"));
    assert_outcome(manifest(KIND_DEPLOYMENT, "api", 1, spec), "fits");
    add_pod("other", NULL, "n1", asking("cpu=1"));
    assert_outcome(manifest(KIND_DEPLOYMENT, "api", 1, spec), "at-risk preemption");
}

TEST(a_rollout_may_take_away_the_pod_that_attracts)
{
    add_zoned_node("n1", "cpu=8", "east");
    add_zoned_node("n2", "cpu=1", "west");
    roll_out(add_running(KIND_DEPLOYMENT, "db", asking("cpu=1"), "n1"), asking_in("cpu=1", "west"), "");
    struct pod_spec *spec = asking("cpu=1");
    EXTEND(spec->affinity, term_on(ZONE, "app=db"));
    assert_outcome(manifest(KIND_DEPLOYMENT, "api", 1, spec), "at-risk placement");
}

static struct release release;

static void bring(void *object)
{
    EXTEND(release.objects, object);
}

static struct workload *hook(const char *name, const char *annotations, const char *requests)
{
    struct workload *job = manifest(KIND_JOB, name, 1, asking(requests));
    job->metadata.annotations = labels(annotations);
    return job;
}

static struct release_findings judged_release(void)
{
    return release_judge(indexed(), &given.rules, &release, &given.arena);
}

/* "api fits, web stalls" */
static const char *verdicts(void)
{
    struct release_findings result = judged_release();
    text_vector changes = {0};
    FOR_EACH (finding, result.findings)
        APPEND(&given.arena, changes,
               TEXT("%s %s", finding->workload->object.name, verdict_name(finding->verdict)));
    return arena_join(&given.arena, text_list_of(changes), ", ");
}

static void new_release_on(const char *allocatable)
{
    start_over();
    release = (struct release){.operation = RELEASE_UPGRADE};
    add_node("n1", allocatable);
}

TEST(workloads_that_fit_one_by_one_stall_together)
{
    new_release_on("cpu=3");
    bring(fresh("api", "cpu=2"));
    bring(fresh("web", "cpu=2"));
    struct workload *unmodelled = fresh("log", NULL);
    EXTEND(((struct pod_spec *)unmodelled->pod.spec)->claims, "later");
    bring(unmodelled);
    assert_string_equal(verdicts(), "api stalls, web stalls, log at-risk");
    struct release_findings result = judged_release();
    assert_int_equal(result.verdict, VERDICT_STALLS);
    assert_contains(text_of(result.findings.items[0]), "fits alone, but not with the rest of the release");
    assert_contains(text_of(result.findings.items[0]), "request at most 1 cpu");
}

TEST(surges_take_turns)
{
    new_release_on("cpu=3100m");
    bring(revised(add_running(KIND_DEPLOYMENT, "api", asking("cpu=1"), "n1"), asking("cpu=1")));
    bring(revised(add_running(KIND_DEPLOYMENT, "web", asking("cpu=1"), "n1"), asking("cpu=1")));
    assert_string_equal(verdicts(), "api fits, web fits");
    assert_contains(notes_of(judged_release().findings.items[1]), "take turns");
    add_node("n2", "cpu=2");
    assert_string_equal(notes_of(judged_release().findings.items[1]), "");
}

TEST(hooks_run_in_order_before_and_after)
{
    new_release_on("cpu=3");
    bring(hook("report", "helm.sh/hook=post-upgrade", "cpu=2"));
    bring(hook("b", "helm.sh/hook=pre-upgrade", "cpu=3"));
    bring(hook("a", "helm.sh/hook=pre-upgrade", "cpu=3"));
    bring(hook("z", "helm.sh/hook=pre-upgrade,helm.sh/hook-weight=-1", "cpu=3"));
    bring(hook("seed", "helm.sh/hook=pre-install", "cpu=9"));
    bring(hook("undo", "helm.sh/hook=pre-rollback", "cpu=9"));
    bring(hook("smoke", "helm.sh/hook=test", "cpu=9"));
    bring(fresh("api", "cpu=2"));
    assert_string_equal(verdicts(), "z fits, a fits, b fits, api fits, report stalls");
    assert_string_equal(arena_join(&given.arena, text_list_of(judged_release().hook_order), " "),
                        "z a b report");
    release.operation = RELEASE_INSTALL;
    assert_string_equal(verdicts(), "seed stalls, api fits");
}

TEST(a_post_hook_does_not_wait_for_competitors)
{
    new_release_on("cpu=4");
    roll_out(add_running(KIND_DEPLOYMENT, "stranger", asking("cpu=1"), "n1"), asking("cpu=3"), "");
    bring(fresh("api", NULL));
    bring(hook("report", "helm.sh/hook=post-upgrade", "cpu=2"));
    assert_string_equal(verdicts(), "api fits, report at-risk");

    new_release_on("cpu=3");
    roll_out(add_running(KIND_STATEFUL_SET, "stranger", asking("cpu=2"), "n1"), asking("cpu=9"), "");
    bring(fresh("api", "cpu=3"));
    bring(hook("report", "helm.sh/hook=post-upgrade", "cpu=1"));
    assert_string_equal(verdicts(), "api fits, report at-risk");
}

TEST(dropped_workloads_and_new_quotas_come_after_the_pre_hooks)
{
    new_release_on("cpu=2");
    EXTEND(given.evidence.dropped, add_running(KIND_DEPLOYMENT, "old", asking("cpu=2"), "n1"));
    bring(hook("migrate", "helm.sh/hook=pre-upgrade", "cpu=1"));
    bring(fresh("api", "cpu=2"));
    assert_string_equal(verdicts(), "migrate stalls, api fits");
    add_node("n2", "cpu=1");
    struct quota *own = COPY(struct quota, add_quota("compute", "cpu=3"));
    own->hard = amounts("cpu=500m");
    bring(own);
    assert_string_equal(verdicts(), "migrate fits, api stalls");
}

TEST(a_scale_down_frees_room_for_the_rest)
{
    static const struct {
        const char *places;
        bool paused;
    } rows[] = {{"n1 n1 n1", false}, {"n1 n1 n1 -", false}, {"n1 n1 n1", true}};
    for (size_t i = 0; i < ROWS(rows); i++) {
        new_release_on("cpu=3");
        struct workload *web =
            revised(add_running(KIND_DEPLOYMENT, "web", asking("cpu=1"), rows[i].places), NULL);
        web->replicas = 1;
        web->paused = rows[i].paused;
        bring(web);
        bring(fresh("api", "cpu=2"));
        assert_row(i, verdicts(), "web fits, api fits");
    }
}

TEST(two_new_revisions_have_different_hashes)
{
    new_release_on("cpu=1");
    struct pod_spec *spec = asking(NULL);
    struct affinity_term term = term_on(HOST, "app");
    EXTEND(term.match_label_keys, "pod-template-hash");
    EXTEND(spec->anti_affinity, term);
    bring(manifest(KIND_DEPLOYMENT, "api", 1, spec));
    bring(manifest(KIND_DEPLOYMENT, "web", 1, spec));
    assert_string_equal(verdicts(), "api fits, web fits");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(pending_pods_that_can_schedule_go_first),
        POLICY_TEST(a_hold_lowers_a_fit_but_proves_no_stall),
        POLICY_TEST(a_held_change_may_be_what_makes_room),
        POLICY_TEST(an_unfinished_rollout_takes_room_or_frees_it),
        POLICY_TEST(a_rollout_may_wait_for_one_on_distant_nodes),
        POLICY_TEST(a_rollout_may_preempt_its_way_out_of_the_room),
        POLICY_TEST(preemption_may_take_away_the_pod_that_attracts),
        POLICY_TEST(a_rollout_may_take_away_the_pod_that_attracts),
        POLICY_TEST(workloads_that_fit_one_by_one_stall_together),
        POLICY_TEST(surges_take_turns),
        POLICY_TEST(hooks_run_in_order_before_and_after),
        POLICY_TEST(a_post_hook_does_not_wait_for_competitors),
        POLICY_TEST(dropped_workloads_and_new_quotas_come_after_the_pre_hooks),
        POLICY_TEST(a_scale_down_frees_room_for_the_rest),
        POLICY_TEST(two_new_revisions_have_different_hashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
