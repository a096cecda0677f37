/*
 * Files of YAML or JSON give the same objects when they are written out as JSON and read again, and wherever
 * the reader's chunks end in them.
 */
#include "fuzz.h"
#include "server/document/documents.h"
#include "server/document/writer.h"

enum { CHUNK_BYTES = 64 << 10 };

static bool add_object(void *seen, const struct json *object, struct arena *scratch, struct error *error)
{
    (void)scratch, (void)error;
    REQUIRE(json_string(json_get(object, "kind")));
    write_json(&(struct writer){.out = seen}, NULL, object);
    buffer_add(seen, "\n");
    return true;
}

/* A line of JSON for each object, or NULL after an error. */
static const char *objects_of(struct arena *arena, const char *text, size_t length)
{
    CLEANUP(buffer_free) struct buffer seen = {0};
    struct error error;
    if (documents_read_text("input", text, length,
                            &(struct document_visitor){.object = add_object, .context = &seen}, &error))
        return arena_text(arena, seen.bytes, seen.length);
    REQUIRE(text_starts_with(error.text, "input: "));
    return NULL;
}

static void check_one_document(struct arena *arena, const char *input, size_t length)
{
    struct error error;
    const struct json *root;
    if (!document_load(arena, fuzz_file(input, length), &root, &error))
        return;
    const char *text = fuzz_json_text(arena, root);
    REQUIRE(text_equal(fuzz_json_text(arena, fuzz_json(arena, text)), text));
}

/* Empty lines come first, so many that the first chunk ends after `cut` bytes of the input. */
static const char *objects_when_cut(struct arena *arena, const char *input, size_t length, size_t cut)
{
    char *padded = arena_alloc(arena, CHUNK_BYTES + length, 1);
    memset(padded, '\n', CHUNK_BYTES - cut);
    memcpy(padded + CHUNK_BYTES - cut, input, length);
    return objects_of(arena, padded, CHUNK_BYTES - cut + length);
}

void fuzz_one(const char *input, size_t length, struct arena *arena)
{
    check_one_document(arena, input, length);
    const char *objects = objects_of(arena, input, length);
    if (!objects)
        return;
    /* An item that takes its kind from its list may be called a list itself. */
    const char *again = objects_of(arena, objects, strlen(objects));
    REQUIRE(strstr(objects, "List") || fuzz_same_json(objects, again));

    uint64_t digest = fuzz_digest(input, length);
    bool utf16 = strlen(input) < length || *input == '\xff' || *input == '\xfe';
    /* The first chunk alone tells JSON from YAML. */
    size_t cut = digest / 16 % (length + 1), opening = strspn(input, "[{ \t\r\n\xef\xbb\xbf");
    if (digest % 16 == 0 && !utf16 && cut > opening && cut < CHUNK_BYTES)
        REQUIRE(text_equal(objects_when_cut(arena, input, length, cut), objects));
}
