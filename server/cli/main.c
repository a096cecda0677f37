#include <signal.h>

#include "server/cli/complete.h"
#include "server/cli/help.h"

static enum exit_status misused(const char *cause, const struct command *command)
{
    return command_error("%s (see `berth %s%s--help`)", cause, command ? command->name : "",
                         command ? " " : "");
}

/* The second word of the command's name, "" if it has only one, or NULL if the first is not `word`. */
static const char *name_after(const struct command *command, const char *word)
{
    size_t length = strcspn(command->name, " ");
    if (strlen(word) != length || strncmp(command->name, word, length) != 0)
        return NULL;
    return command->name + length + (command->name[length] == ' ');
}

static const struct command *command_named(text_list positional, text_list *operands)
{
    FOR_EACH (command, COMMANDS) {
        const char *second = positional.count > 0 ? name_after(command, positional.items[0]) : NULL;
        if (!second || (*second && (positional.count < 2 || !text_equal(positional.items[1], second))))
            continue;
        size_t used = *second ? 2 : 1;
        *operands = (text_list){positional.items + used, positional.count - used};
        return command;
    }
    return NULL;
}

/* What may follow `word` to name a command: "app or nodes". Empty if it begins none. */
static const char *second_words(struct arena *arena, const char *word)
{
    text_vector seconds = {0};
    FOR_EACH (command, COMMANDS)
        if (name_after(command, word))
            APPEND(arena, seconds, name_after(command, word));
    return arena_join(arena, text_list_of(seconds), " or ");
}

static bool arguments_suit(const struct invocation *invocation, const struct command *command,
                           struct error *error)
{
    const struct arguments *arguments = &invocation->arguments;
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (flag_given(arguments, flag) && !(command->flags & FLAG_BIT(flag)))
            return error_set(error, "%s takes no --%s", command->name, FLAGS[flag].name);
    const char *format = flag_text(arguments, FLAG_OUTPUT);
    if (command->flag_help[FLAG_OUTPUT] != REPORTER_CHOICES && !text_equal(format, "text") &&
        !command_wants_json(invocation))
        return error_set(error, "%s cannot print %s: use text or json", command->name, format);
    if (invocation->operands.count > command->operands.most)
        return error_set(error, "unexpected argument \"%s\"",
                         invocation->operands.items[command->operands.most]);
    if (invocation->operands.count == 0 && command->operands.required)
        return error_set(error, "%s needs %s", command->name, command->operands.required);
    if (arguments->rest.count > 0 && !flag_on(arguments, FLAG_HELM))
        return error_set(error, "unexpected argument \"%s\" after --", arguments->rest.items[0]);
    return true;
}

/* Without a command, it describes all that begin with `word`, or else Berth as a whole. */
static enum exit_status describe(const struct arguments *arguments, const struct command *command,
                                 const char *word)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    if (flag_on(arguments, FLAG_VERSION)) {
        buffer_add(&out, "berth " BERTH_VERSION "\n");
    } else if (!word) {
        help_overview(&out);
    } else {
        FOR_EACH (other, COMMANDS) {
            if (command ? other != command : !name_after(other, word))
                continue;
            buffer_add(&out, out.length ? "\n" : "");
            help_command(&out, other);
        }
    }
    return output_print(&out, EXIT_GO_AHEAD);
}

static enum exit_status dispatch(struct invocation *invocation, text_list given)
{
    struct error error;
    const struct arguments *arguments = &invocation->arguments;
    bool parsed = arguments_parse(invocation->arena, given, &invocation->arguments, &error);
    text_list positional = text_list_of(arguments->positional);
    bool help_word = positional.count > 0 && text_equal(positional.items[0], "help");
    if (help_word)
        positional = (text_list){positional.items + 1, positional.count - 1};
    const char *name = positional.count > 0 ? positional.items[0] : NULL;
    const struct command *command = command_named(positional, &invocation->operands);
    const char *seconds = name && !command ? second_words(invocation->arena, name) : NULL;
    if (seconds && !*seconds)
        return misused(arena_printf(invocation->arena, "unknown command \"%.400s\"", name), NULL);
    if (!parsed)
        return misused(error.text, command);

    /* `berth check --version` must not exit 0: it may be Helm's flag on the wrong side of the dashes. */
    if (given.count == 0 || help_word || flag_on(arguments, FLAG_HELP) ||
        (!name && flag_on(arguments, FLAG_VERSION)))
        return describe(arguments, command, name);
    if (!command)
        return misused(name ? arena_printf(invocation->arena, "%s must be followed by %s", name, seconds)
                            : "name a command",
                       NULL);
    if (!arguments_suit(invocation, command, &error))
        return misused(error.text, command);
    if (!command_configure(invocation->arena, arguments, &invocation->config, &error))
        return command_failed(&error);
    return command->run(invocation);
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it were inherited as ignored, no exit status could be read */
    CLEANUP(arena_free) struct arena arena = {0};
    struct invocation invocation = {.arena = &arena};
    text_list given = {(const char *const *)argv + 1, argc > 0 ? (size_t)argc - 1 : 0};
    if (given.count > 0 && text_equal(given.items[0], "__complete"))
        return (int)complete(&arena, (text_list){given.items + 1, given.count - 1});
    return (int)dispatch(&invocation, given);
}
