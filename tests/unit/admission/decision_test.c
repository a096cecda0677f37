#include "server/admission/decision.h"

#include "scene.h"
#include "testing.h"

/* A strict, enforcing Berth, asked about a Deployment that is too large for the only node. */
struct court {
    struct cache *cache;
    struct cache_view view;
    struct arena arena;
    struct config config;
    struct review review;
    struct question question;
};

static int open_court(void **state)
{
    static struct court court;
    court = (struct court){.cache = scene_cache(), .config = config_defaults()};
    court.config.mode = MODE_ENFORCE;
    court.config.strict.refuse_unknown = true;
    court.review = scene_creation(&court.arena, (struct scene_deployment){"api", "1", "2", 1});
    court.question =
        (struct question){.review = &court.review, .evidence = &court.view.evidence, .config = &court.config};
    cache_read(court.cache, DEFAULT_AGE_LIMITS, &court.view);
    *state = &court;
    return 0;
}

static int close_court(void **state)
{
    struct court *court = *state;
    cache_release(court->cache);
    cache_free(court->cache);
    arena_free(&court->arena);
    return 0;
}

static void running_out_of_memory_at_any_point_admits(void **state)
{
    struct court *court = *state;
    enum { BLOCK = 1 << 20, STEP = 16 };
    size_t exhausted = 0;
    for (size_t room = 0;; room += STEP, exhausted++) {
        CLEANUP(arena_free) struct arena arena = {.limit = BLOCK};
        assert_non_null(arena_try_alloc(&arena, BLOCK / 2));
        assert_true(room < BLOCK / 4);
        arena.next = arena.end - room;
        struct decision decision = decision_make(&court->question, &arena);
        if (decision.refusal) {
            assert_contains(decision.refusal, "Deployment shop/api would stall");
            break;
        }
        assert_string_equal(decision_verdict(&decision), "unknown");
        assert_int_equal(decision.finding.cause, CAUSE_OUT_OF_MEMORY);
        assert_int_equal(decision.warnings.count, 1);
    }
    assert_true(exhausted > 0);
}

static void a_refusal_needs_sight_of_the_namespaces(void **state)
{
    struct court *court = *state;
    court->view.evidence.unreadable = KIND_BIT(KIND_NAMESPACE);
    struct decision decision = decision_make(&court->question, &court->arena);
    assert_null(decision.refusal);
    assert_int_equal(decision.rule, RULE_UNCONFIRMED);
    assert_contains(arena_join(&court->arena, decision.warnings, "\n"), "may not read namespaces");
}

static void strictness_refuses_stale_evidence_but_not_berths_own_shortcoming(void **state)
{
    struct court *court = *state;
    court->view.evidence.unusable = "the evidence is too old";
    assert_contains(decision_make(&court->question, &court->arena).refusal, "too old");
    court->review.object = scene_document(&court->arena, (struct scene_deployment){"api", "1", "lots", 1});
    struct decision decision = decision_make(&court->question, &court->arena);
    assert_null(decision.refusal);
    assert_int_equal(decision.finding.cause, CAUSE_UNREADABLE_OBJECT);
}

#define COURT_TEST(test) cmocka_unit_test_setup_teardown(test, open_court, close_court)

int main(void)
{
    const struct CMUnitTest tests[] = {
        COURT_TEST(running_out_of_memory_at_any_point_admits),
        COURT_TEST(a_refusal_needs_sight_of_the_namespaces),
        COURT_TEST(strictness_refuses_stale_evidence_but_not_berths_own_shortcoming),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
