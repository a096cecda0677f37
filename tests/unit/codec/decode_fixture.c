#include "decode_fixture.h"

#include <inttypes.h>

#include "server/document/documents.h"

struct arena *decoding_arena(void)
{
    static struct arena arena;
    return &arena;
}

static bool take(void *context, const struct json *object, struct arena *scratch, struct error *error)
{
    (void)scratch, (void)error;
    *(const struct json **)context = object;
    return true;
}

const struct json *yaml_object(const char *text)
{
    const struct json *document = NULL;
    struct document_visitor visitor = {.object = take, .context = &document, .keep = decoding_arena()};
    struct error error;
    if (!documents_read_text("test.yaml", text, strlen(text), &visitor, &error))
        fail_msg("%s in %s", error.text, text);
    return document;
}

const void *try_decoding(const char *kind, const char *fields, struct error *error)
{
    const char *name = text_starts_with(fields, "metadata:") ? "" : "metadata: {name: x}, ";
    const struct json *document =
        yaml_object(arena_printf(decoding_arena(), "--- {kind: %s, %s%s}", kind, name, fields));
    return decode_object(decoding_arena(), decode_kind(document), document, "shop", error);
}

const void *decoded(const char *kind, const char *fields)
{
    struct error error;
    const void *object = try_decoding(kind, fields, &error);
    if (!object)
        fail_msg("%s in %s", error.text, fields);
    return object;
}

const struct pod_spec *decoded_spec(const char *fields)
{
    const struct workload *workload =
        decoded("Deployment", arena_printf(decoding_arena(), "spec: {template: {spec: {%s}}}", fields));
    return workload->pod.spec;
}

const char *resources_text(resource_list list)
{
    struct arena *arena = decoding_arena();
    text_vector parts = {0};
    FOR_EACH (amount, list)
        APPEND(arena, parts,
               arena_printf(arena, "%s=%" PRId64, amount->name, quantity_units(amount->name, amount->value)));
    return arena_join(arena, text_list_of(parts), " ");
}

const char *selector_text(const struct selector *selector)
{
    static const char *const OPERATORS[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
    if (!selector->present || selector->requirements.count == 0)
        return selector->present ? "everything" : "nothing";
    struct arena *arena = decoding_arena();
    text_vector parts = {0};
    FOR_EACH (one, selector->requirements)
        APPEND(arena, parts,
               arena_printf(arena, "%s %s%s%s", one->key, OPERATORS[one->op], one->values.count ? " " : "",
                            arena_join(arena, one->values, ",")));
    return arena_join(arena, text_list_of(parts), "; ");
}
