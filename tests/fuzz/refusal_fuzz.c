/* Whatever the API server says of a pod, Berth's text is short and on one line, and no webhook's word is
 * proof. */
#include "fuzz.h"
#include "server/dry_run/refusal.h"

void fuzz_one(const char *input, size_t length, struct arena *arena)
{
    (void)length;
    static const int STATUSES[] = {400, 403, 404, 422, 500};
    const char *by_webhook =
        arena_printf(arena, "admission webhook \"a.example\" denied the request: %s", input);
    for (size_t i = 0; i < COUNT_OF(STATUSES); i++) {
        const char *text = refusal_read(STATUSES[i], input, arena).text;
        REQUIRE(strlen(text) < 2000 && !strpbrk(text, "\r\n\x1b"));
        REQUIRE(text_equal(refusal_read(STATUSES[i], by_webhook, arena).text, "admission webhook a.example"));
    }
}
