#include "server/helm/merge.h"

#include "server/document/writer.h"

static void write_merged(struct writer *writer, const char *key, const struct json *wanted,
                         const struct json *live);

static bool same_scalar(const struct json *a, const struct json *b)
{
    int64_t left = 0, right = 0;
    if (json_integer(a, &left) && json_integer(b, &right))
        return left == right;
    return json_type(a) == json_type(b) && json_is_true(a) == json_is_true(b) &&
           text_equal(json_string(a), json_string(b));
}

/* Items match by their list's patchMergeKey. In a list without one, such as tolerations, they match by their
 * values. */
static bool is_same_item(const struct json *wanted, const struct json *live)
{
    static const char *const MERGE_KEYS[] = {"mountPath", "containerPort", "name", "topologyKey", "ip"};
    for (size_t i = 0; i < COUNT_OF(MERGE_KEYS); i++)
        if (json_get(wanted, MERGE_KEYS[i]))
            return same_scalar(json_get(wanted, MERGE_KEYS[i]), json_get(live, MERGE_KEYS[i]));
    JSON_FOR_EACH (member, wanted)
        if (!same_scalar(member, json_get(live, json_key(member) ? json_key(member) : "")))
            return false;
    return true;
}

static bool is_list_of_objects(const struct json *value)
{
    enum { MOST_ITEMS = 1000 }; /* matching them takes the square */
    return json_type(value) == JSON_ARRAY && json_count(value) <= MOST_ITEMS &&
           (!json_first(value) || json_type(json_first(value)) == JSON_OBJECT);
}

static void write_merged_list(struct writer *writer, const char *key, const struct json *wanted,
                              const struct json *live)
{
    write_array(writer, key);
    JSON_FOR_EACH (item, live) {
        const struct json *match = json_first(wanted);
        while (match && !is_same_item(match, item))
            match = json_next(match);
        write_merged(writer, NULL, match, item);
    }
    JSON_FOR_EACH (item, wanted) {
        const struct json *match = json_first(live);
        while (match && !is_same_item(item, match))
            match = json_next(match);
        if (!match)
            write_json(writer, NULL, item);
    }
    write_array_end(writer);
}

static const char *image_name(const char *image)
{
    const char *slash = strrchr(image, '/');
    return slash ? slash + 1 : image;
}

/* A webhook that points images at a mirror, or pins their digests, does so again on Helm's write. */
static bool is_rewritten_image(const char *wanted, const char *live)
{
    if (!wanted || !live || !text_starts_with(image_name(live), image_name(wanted)))
        return false;
    char next = image_name(live)[strlen(image_name(wanted))];
    return next == '\0' || next == '@';
}

static void write_merged(struct writer *writer, const char *key, const struct json *wanted,
                         const struct json *live)
{
    if (json_type(wanted) == JSON_OBJECT && json_type(live) == JSON_OBJECT) {
        write_object(writer, key);
        JSON_FOR_EACH (member, wanted)
            write_merged(writer, json_key(member), member, json_get(live, json_key(member)));
        JSON_FOR_EACH (member, live)
            if (!json_get(wanted, json_key(member)))
                write_json(writer, json_key(member), member);
        write_object_end(writer);
    } else if (is_list_of_objects(wanted) && is_list_of_objects(live)) {
        write_merged_list(writer, key, wanted, live);
    } else if (json_type(wanted) == JSON_ABSENT ||
               (text_equal(key, "image") && is_rewritten_image(json_string(wanted), json_string(live)))) {
        if (live)
            write_json(writer, key, live);
    } else {
        write_json(writer, key, wanted);
    }
}

static void write_members(struct writer *writer, const struct json *object, const char *const *keys)
{
    for (; *keys; keys++)
        if (json_get(object, *keys))
            write_json(writer, *keys, json_get(object, *keys));
}

static void write_what_stays(struct writer *writer, const struct json *live, enum merge_extent extent)
{
    write_object(writer, NULL);
    write_object(writer, "metadata");
    write_members(writer, json_get(live, "metadata"), (const char *const[]){"annotations", NULL});
    write_object_end(writer);
    if (extent == MERGE_ALL) {
        write_members(writer, live, (const char *const[]){"spec", NULL});
    } else {
        write_object(writer, "spec");
        write_members(writer, json_get(live, "spec"),
                      (const char *const[]){"strategy", "updateStrategy", "paused", NULL});
        write_object(writer, "template");
        write_object(writer, "spec");
        write_members(writer, json_at(live, "spec.template.spec"),
                      (const char *const[]){"tolerations", "priorityClassName", "schedulerName", NULL});
        for (int depth = 0; depth < 3; depth++)
            write_object_end(writer);
    }
    write_object_end(writer);
}

/* The text may hold values of the release. */
static const struct json *parse_and_wipe(struct buffer *text, struct arena *arena)
{
    struct error unused;
    const struct json *document =
        text->failed ? NULL : json_parse(arena, buffer_text(text), text->length, &unused);
    if (text->bytes)
        explicit_bzero(text->bytes, text->capacity);
    buffer_free(text);
    return document;
}

const struct json *merge_with_live(const struct json *manifest, const struct json *live,
                                   enum merge_extent extent, struct arena *arena)
{
    struct buffer text = {0};
    write_what_stays(&(struct writer){.out = &text}, live, extent);
    const struct json *stays = parse_and_wipe(&text, arena);
    if (!stays)
        return NULL;
    write_merged(&(struct writer){.out = &text}, NULL, manifest, stays);
    return parse_and_wipe(&text, arena);
}
