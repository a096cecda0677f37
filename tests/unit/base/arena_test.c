#include "testing.h"

#include "policy/base/arena.h"

struct two_arenas {
    struct arena outer, inner;
    int resumed;
};

static void exhaust_outer(void *context)
{
    arena_alloc(&((struct two_arenas *)context)->outer, 2, 1 << 20);
}

static void exhaust_outer_inside_inner(void *context)
{
    struct two_arenas *arenas = context;
    arenas->resumed += 1 + arena_attempt(&arenas->inner, exhaust_outer, arenas);
}

static void exhaust_outer_then_inner(void *context)
{
    struct two_arenas *arenas = context;
    assert_false(arena_attempt(&arenas->outer, exhaust_outer_inside_inner, arenas));
    arena_alloc(&arenas->inner, 2, 1 << 20);
}

static void unwinding_ends_the_attempts_on_other_arenas_that_it_passes(void **state)
{
    (void)state;
    struct two_arenas arenas = {{.limit = 1 << 20}, {.limit = 1 << 20}, 0};
    assert_false(arena_attempt(&arenas.inner, exhaust_outer_then_inner, &arenas));
    assert_true(arenas.outer.at_limit && arenas.inner.at_limit);
    assert_int_equal(arenas.resumed, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unwinding_ends_the_attempts_on_other_arenas_that_it_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
