#include "server/cli/help.h"

enum { FLAG_COLUMN = 30 };

static void add_section(struct buffer *out, const char *title, const char *lines)
{
    buffer_printf(out, "\n%s:\n", title);
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        buffer_printf(out, "  %.*s\n", (int)(end - lines), lines);
}

static void add_flag(struct buffer *out, const struct flag_info *flag, const char *own_help)
{
    size_t start = out->length;
    if (flag->letter)
        buffer_printf(out, "  -%c, ", flag->letter);
    else
        buffer_add(out, "      ");
    buffer_printf(out, "--%s %s", flag->name, flag->placeholder ? flag->placeholder : "");
    int padding = (int)max64(1, FLAG_COLUMN - (int64_t)(out->length - start));
    buffer_printf(out, "%*s%s", padding, "", own_help ? own_help : flag->help);
    if (flag->fallback)
        buffer_printf(out, " (default %s)", flag->fallback);
    buffer_add(out, "\n");
}

void help_overview(struct buffer *out)
{
    buffer_add(out, "Berth tells whether a Kubernetes rollout can finish, before it starts.\n");
    add_section(out, "Usage", "berth COMMAND [flags]\nberth help COMMAND\nberth --version\n");
    buffer_add(out, "\nCommands:\n");
    FOR_EACH (command, COMMANDS)
        buffer_printf(out, "  %-15s %s\n", command->name, command->summary);
    add_section(out, "Exit status",
                "0  go ahead\n1  it would stall, or it is not ready\n2  bad input, or no usable evidence\n");
}

void help_command(struct buffer *out, const struct command *command)
{
    buffer_add(out, command->description);
    add_section(out, "Usage", command->usage);
    add_section(out, "Examples", command->examples);
    buffer_add(out, "\nFlags:\n");
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (command->flags & FLAG_BIT(flag) || flag == FLAG_HELP)
            add_flag(out, &FLAGS[flag], command->flag_help[flag]);
}
