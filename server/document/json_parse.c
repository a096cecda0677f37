/* cJSON's parser, allocating from an arena and with its known traps closed. */
#include <ctype.h>
#include <pthread.h>

#include "server/document/tree.h"

enum { ESCAPE_BYTES = 6 };

static _Thread_local struct arena *current_arena;
static _Thread_local bool exhausted;

static void *allocate(size_t size)
{
    void *memory = arena_try_alloc(current_arena, size);
    if (!memory)
        exhausted = true;
    return memory;
}

static void leave_to_arena(void *memory)
{
    (void)memory;
}

static void install_hooks(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, leave_to_arena});
}

struct position position_after(struct position start, const char *text, size_t length)
{
    for (const char *newline; length && (newline = memchr(text, '\n', length)); text = newline + 1) {
        length -= (size_t)(newline + 1 - text);
        start = (struct position){start.line + 1, 1};
    }
    start.column += length;
    return start;
}

bool position_prefix(struct position position, struct error *error)
{
    return error_prefix(error, "line %zu, column %zu", position.line, position.column);
}

bool tree_too_large(const struct arena *arena, struct error *error)
{
    if (!arena->at_limit)
        return error_set(error, "out of memory");
    return error_set(error, "the document is too large for the memory allowed, %zu MiB", arena->limit >> 20);
}

static bool four_hex_digits(const char *text, size_t length)
{
    for (size_t i = 0; i < 4; i++)
        if (i >= length || !isxdigit((unsigned char)text[i]))
            return false;
    return true;
}

/* Whether the text starts with a \u escape from D000 up whose second digit is one of these. */
static bool is_surrogate(const char *text, const char *end, const char *second_digits)
{
    return end - text >= ESCAPE_BYTES && text[0] == '\\' && text[1] == 'u' &&
           tolower((unsigned char)text[2]) == 'd' && four_hex_digits(text + 2, 4) &&
           strchr(second_digits, text[3]);
}

/*
 * cJSON ends a string at a NUL, which would let "a\u0000x" pass for "a", and reads a bad \u escape as one.
 * It also refuses half a surrogate pair. Kubernetes stores both, so they become U+FFFD in a copy instead of
 * failing the whole object.
 */
static const char *with_safe_escapes(struct arena *arena, const char *text, size_t length, size_t *fault,
                                     struct error *error)
{
    const char *found = memchr(text, '\0', length);
    if (found) {
        *fault = (size_t)(found - text);
        error_set(error, "invalid JSON: a NUL byte");
        return NULL;
    }
    char *copy = NULL;
    for (size_t at = 0; at < length && (found = memchr(text + at, '\\', length - at));) {
        at = (size_t)(found - text) + 2;
        if (at > length || found[1] != 'u')
            continue;
        *fault = at - 2;
        if (!four_hex_digits(text + at, length - at)) {
            error_set(error, "invalid JSON: \\u needs four hexadecimal digits");
            return NULL;
        }
        if (is_surrogate(found, text + length, "89abAB") &&
            is_surrogate(found + ESCAPE_BYTES, text + length, "cdefCDEF")) {
            at += ESCAPE_BYTES;
            continue;
        }
        if (memcmp(text + at, "0000", 4) != 0 && !is_surrogate(found, text + length, "89abABcdefCDEF"))
            continue;
        if (!copy) {
            copy = arena_try_alloc(arena, length);
            if (!copy) {
                tree_too_large(arena, error);
                return NULL;
            }
            memcpy(copy, text, length);
        }
        memset(copy + at, 'f', 3);
        copy[at + 3] = 'd';
    }
    return copy ? copy : text;
}

struct nesting {
    int64_t deepest, last;
    bool quoted; /* at the end */
};

/* With `pruned`, a copy of the text, it blanks there what is inside a tree's last level. */
static struct nesting follow_nesting(const char *text, size_t length, char *pruned)
{
    struct nesting nesting = {0};
    bool escaped = false;
    for (size_t i = 0; i < length; i++) {
        int64_t before = nesting.last;
        if (text[i] == '"' && !escaped)
            nesting.quoted = !nesting.quoted;
        else if (!nesting.quoted)
            nesting.last += (text[i] == '{' || text[i] == '[') - (text[i] == '}' || text[i] == ']');
        escaped = nesting.quoted && !escaped && text[i] == '\\';
        nesting.deepest = max64(nesting.deepest, nesting.last);
        if (pruned && min64(before, nesting.last) >= TREE_MAX_DEPTH)
            pruned[i] = ' ';
    }
    return nesting;
}

/* cJSON stops at the bracket after such a comma, or just past it. */
static bool follows_last_comma(const char *text, size_t length, size_t fault)
{
    if (fault >= length || (fault > 0 && text[fault - 1] == '}'))
        fault--;
    if (text[fault] != '}' && text[fault] != ']')
        return false;
    while (fault > 0 && isspace((unsigned char)text[fault - 1]))
        fault--;
    return fault > 0 && text[fault - 1] == ',';
}

/* cJSON gives only an offset, so the text up to there has to tell the cause. */
static const char *syntax_fault(const char *text, size_t length, size_t fault, struct nesting nesting)
{
    if (length == 0)
        return "the text is empty";
    if (nesting.deepest > TEXT_MAX_DEPTH)
        return TOO_DEEP;
    if (nesting.quoted || (nesting.last > 0 && fault + 1 >= length))
        return "it ends too early";
    return follows_last_comma(text, length, fault) ? "a comma too many" : "unexpected text";
}

static const struct json *parse_pruned(struct arena *arena, const char *text, size_t length, size_t *fault,
                                       struct error *error)
{
    char *pruned = arena_try_alloc(arena, length);
    if (!pruned) {
        tree_too_large(arena, error);
        return NULL;
    }
    follow_nesting(text, length, memcpy(pruned, text, length));
    return tree_parse(arena, pruned, length, fault, error);
}

const struct json *tree_parse(struct arena *arena, const char *text, size_t length, size_t *fault,
                              struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_hooks);
    text = with_safe_escapes(arena, length ? text : "", length, fault, error);
    if (!text)
        return NULL;

    struct arena_mark mark = arena_mark(arena);
    current_arena = arena;
    exhausted = false;
    const char *end = text;
    const cJSON *root = cJSON_ParseWithLengthOpts(text, length, &end, false);
    current_arena = NULL;
    while (root && end < text + length && isspace((unsigned char)*end))
        end++;
    *fault = (size_t)(end - text);
    if (root && *fault == length)
        return tree_value(root);
    if (exhausted) {
        tree_too_large(arena, error);
        return NULL;
    }
    struct nesting nesting = follow_nesting(text, length, NULL);
    if (!root && nesting.deepest > TREE_MAX_DEPTH && nesting.deepest <= TEXT_MAX_DEPTH) {
        arena_rewind(arena, mark);
        return parse_pruned(arena, text, length, fault, error);
    }
    error_set(error, "invalid JSON: %s",
              root ? "unexpected text after the value" : syntax_fault(text, length, *fault, nesting));
    return NULL;
}

const struct json *json_parse(struct arena *arena, const char *text, size_t length, struct error *error)
{
    size_t fault = 0;
    const struct json *root = tree_parse(arena, text, length, &fault, error);
    if (!root)
        position_prefix(position_after(FIRST_POSITION, text, fault), error);
    return root;
}
