#include "server/document/tree.h"

static void *duplicate(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_try_alloc(arena, size);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

static bool own_text(struct arena *arena, char **text)
{
    if (!*text)
        return true;
    *text = duplicate(arena, *text, strlen(*text) + 1);
    return *text != NULL;
}

static cJSON *copy_node(struct arena *arena, const cJSON *node)
{
    cJSON *copy = duplicate(arena, node, sizeof *node);
    if (!copy || !own_text(arena, &copy->string) || !own_text(arena, &copy->valuestring))
        return NULL;
    copy->next = copy->prev = NULL;
    cJSON **tail = &copy->child;
    for (const cJSON *child = node->child; child; child = child->next) {
        *tail = copy_node(arena, child);
        if (!*tail)
            return NULL;
        tail = &(*tail)->next;
    }
    return copy;
}

const struct json *json_copy(struct arena *arena, const struct json *value)
{
    return tree_value(copy_node(arena, tree_node(value)));
}

const struct json *tree_with_string(struct arena *arena, const struct json *object, const char *key,
                                    const char *text)
{
    cJSON *nodes = arena_try_alloc(arena, 2 * sizeof *nodes);
    if (!nodes)
        return NULL;
    nodes[0] = *tree_node(object);
    nodes[1] = (cJSON){
        .next = nodes[0].child, .type = cJSON_String, .string = (char *)key, .valuestring = (char *)text};
    nodes[0].child = &nodes[1];
    return own_text(arena, &nodes[1].valuestring) ? tree_value(nodes) : NULL;
}
