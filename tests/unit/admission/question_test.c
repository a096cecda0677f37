#include "server/admission/question.h"

#include "scene.h"
#include "testing.h"

/* A strict, enforcing Berth, asked about a Deployment that is too large for the only node. */
struct setting {
    struct cache *cache;
    struct cache_view view;
    struct arena arena;
    struct config config;
    struct review review;
    struct question question;
};

static int open_setting(void **state)
{
    static struct setting setting;
    setting = (struct setting){.cache = scene_cache(), .config = config_defaults()};
    setting.config.mode = MODE_ENFORCE;
    setting.config.strict.refuse_unknown = true;
    setting.review = scene_creation(&setting.arena, (struct scene_deployment){"api", "1", "2", 1});
    setting.question = (struct question){
        .review = &setting.review, .evidence = &setting.view.evidence, .config = &setting.config};
    cache_read(setting.cache, DEFAULT_AGE_LIMITS, &setting.view);
    *state = &setting;
    return 0;
}

static int close_setting(void **state)
{
    struct setting *setting = *state;
    cache_release(setting->cache);
    cache_free(setting->cache);
    arena_free(&setting->arena);
    return 0;
}

static void running_out_of_memory_at_any_point_admits(void **state)
{
    struct setting *setting = *state;
    enum { BLOCK = 1 << 20, STEP = 16 };
    size_t exhausted = 0;
    for (size_t room = 0;; room += STEP, exhausted++) {
        CLEANUP(arena_free) struct arena arena = {.limit = BLOCK};
        assert_non_null(arena_try_alloc(&arena, BLOCK / 2));
        assert_true(room < BLOCK / 4);
        arena.next = arena.end - room;
        struct decision decision = question_decide(&setting->question, &arena).decision;
        if (decision.refusal) {
            assert_contains(decision.refusal, "Deployment shop/api would stall");
            break;
        }
        assert_string_equal(decision_verdict(&decision), "unknown");
        assert_int_equal(decision.finding.cause, CAUSE_OUT_OF_MEMORY);
        assert_int_equal(decision_warnings(&decision).count, 1);
    }
    assert_true(exhausted > 0);
}

static void a_refusal_needs_sight_of_the_namespaces(void **state)
{
    struct setting *setting = *state;
    setting->view.evidence.unreadable = KIND_BIT(KIND_NAMESPACE);
    struct decision decision = question_decide(&setting->question, &setting->arena).decision;
    assert_null(decision.refusal);
    assert_int_equal(decision.rule, RULE_UNCONFIRMED);
    assert_contains(arena_join(&setting->arena, decision_warnings(&decision), "\n"),
                    "may not read namespaces");
}

static void strictness_refuses_stale_evidence_but_not_berths_own_shortcoming(void **state)
{
    struct setting *setting = *state;
    setting->view.evidence.unusable = "the evidence is too old";
    assert_contains(question_decide(&setting->question, &setting->arena).decision.refusal, "too old");
    setting->review.object =
        scene_document(&setting->arena, (struct scene_deployment){"api", "1", "lots", 1});
    struct decision decision = question_decide(&setting->question, &setting->arena).decision;
    assert_null(decision.refusal);
    assert_int_equal(decision.finding.cause, CAUSE_UNREADABLE_OBJECT);
}

#define SETTING_TEST(test) cmocka_unit_test_setup_teardown(test, open_setting, close_setting)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SETTING_TEST(running_out_of_memory_at_any_point_admits),
        SETTING_TEST(a_refusal_needs_sight_of_the_namespaces),
        SETTING_TEST(strictness_refuses_stale_evidence_but_not_berths_own_shortcoming),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
