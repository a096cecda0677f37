#include "server/cli/complete.h"

struct completion {
    struct arena *arena;
    const char *typed;
    text_vector offers;
    bool files;
};

static void offer(struct completion *completion, const char *word)
{
    if (text_starts_with(word, completion->typed) && !text_listed(text_list_of(completion->offers), word))
        APPEND(completion->arena, completion->offers, word);
}

/* The flag that `word` spells, with or without `=VALUE`, if it takes a value. */
static const struct flag_info *flag_with_value(const char *word)
{
    size_t length = strcspn(word, "=");
    for (const struct flag_info *flag = FLAGS; flag < FLAGS + FLAG_COUNT; flag++) {
        bool by_letter = length == 2 && word[0] == '-' && word[1] == flag->letter;
        bool by_name = length == strlen(flag->name) + 2 && text_starts_with(word, "--") &&
                       text_starts_with(word + 2, flag->name);
        if (flag->placeholder && (by_letter || by_name))
            return flag;
    }
    return NULL;
}

/* Choices are a list only when they read "a, b or c". */
static void offer_values(struct completion *completion, const struct flag_info *flag)
{
    completion->files = strstr(flag->placeholder, "FILE") || strstr(flag->placeholder, "DIR");
    text_vector values = {0};
    for (const char *rest = flag->choices; rest && *rest;) {
        size_t length = strcspn(rest, ", ");
        APPEND(completion->arena, values, arena_text(completion->arena, rest, length));
        rest += length;
        const char *separator = text_starts_with(rest, ", ") ? ", " : *rest ? " or " : "";
        if (!text_starts_with(rest, separator))
            return;
        rest += strlen(separator);
    }
    FOR_EACH (value, values)
        offer(completion, *value);
}

static void offer_flags(struct completion *completion, const struct command *command)
{
    flag_set flags = FLAG_BIT(FLAG_HELP) | (command ? command->flags : FLAG_BIT(FLAG_VERSION));
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (flags & FLAG_BIT(flag))
            offer(completion, arena_printf(completion->arena, "--%s", FLAGS[flag].name));
}

static void offer_commands(struct completion *completion, const struct arguments *arguments)
{
    struct arena *arena = completion->arena;
    const char *given = "";
    FOR_EACH (word, arguments->positional)
        if (*given || !text_equal(*word, "help"))
            given = arena_printf(arena, "%s%s ", given, *word);

    const struct command *named = NULL;
    FOR_EACH (command, COMMANDS) {
        if (text_starts_with(given, arena_printf(arena, "%s ", command->name))) {
            named = command;
        } else if (text_starts_with(command->name, given) && completion->typed[0] != '-') {
            const char *rest = command->name + strlen(given);
            offer(completion, arena_text(arena, rest, strcspn(rest, " ")));
        }
    }
    if (completion->typed[0] == '-')
        offer_flags(completion, named);
    else
        completion->files = named && strstr(named->usage, "FILE...");
}

enum exit_status complete(struct arena *arena, text_list argv)
{
    struct completion completion = {arena, argv.count > 0 ? argv.items[argv.count - 1] : "", {0}, false};
    text_list before = {argv.items, argv.count > 0 ? argv.count - 1 : 0};
    const char *previous = before.count > 0 ? before.items[before.count - 1] : "";
    const struct flag_info *awaiting = strchr(previous, '=') ? NULL : flag_with_value(previous);
    const char *equals = strchr(completion.typed, '=');
    if (equals && !awaiting) {
        awaiting = flag_with_value(completion.typed);
        completion.typed = awaiting ? equals + 1 : completion.typed;
    }

    struct arguments arguments;
    struct error ignored;
    if (text_listed(before, "--"))
        completion.files = true;
    else if (awaiting)
        offer_values(&completion, awaiting);
    else if (arguments_parse(arena, before, &arguments, &ignored))
        offer_commands(&completion, &arguments);

    CLEANUP(buffer_free) struct buffer out = {0};
    FOR_EACH (word, completion.offers)
        buffer_printf(&out, "%s\n", *word);
    buffer_add(&out, completion.files ? ":0\n" : ":4\n");
    return output_print(&out, EXIT_GO_AHEAD);
}
