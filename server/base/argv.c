#include "server/base/argv.h"

static struct argv_token short_flag(struct argv_reader *reader, const char *letters)
{
    reader->attached = letters[1] ? letters + 1 : NULL;
    return (struct argv_token){TOKEN_FLAG, arena_printf(reader->arena, "-%c", letters[0])};
}

static struct argv_token long_flag(struct argv_reader *reader, const char *text)
{
    reader->attached = strchr(text, '=');
    return (struct argv_token){TOKEN_FLAG, arena_text(reader->arena, text, strcspn(text, "="))};
}

static const char *take(struct argv_reader *reader)
{
    return reader->next < reader->argv.count ? reader->argv.items[reader->next++] : NULL;
}

bool argv_next(struct argv_reader *reader, struct argv_token *token)
{
    if (reader->attached) {
        *token = short_flag(reader, reader->attached);
        return true;
    }
    const char *text = take(reader);
    if (!reader->after_dashes && text_equal(text, "--")) {
        reader->after_dashes = true;
        text = take(reader);
    }
    if (!text)
        return false;
    if (reader->after_dashes)
        *token = (struct argv_token){TOKEN_AFTER_DASHES, text};
    else if (text[0] != '-' || !text[1])
        *token = (struct argv_token){TOKEN_PLAIN, text};
    else
        *token = text[1] == '-' ? long_flag(reader, text) : short_flag(reader, text + 1);
    return true;
}

const char *argv_value(struct argv_reader *reader, bool needs_value)
{
    const char *attached = reader->attached;
    bool has_equals = attached && attached[0] == '=';
    if (!needs_value && !has_equals)
        return "true";
    reader->attached = NULL;
    return has_equals ? attached + 1 : attached ? attached : take(reader);
}

bool token_names(const struct argv_token *token, const char *name, char letter)
{
    return token->text[1] == '-' ? text_equal(token->text + 2, name) : token->text[1] == letter;
}

bool switch_parse(const char *text, bool *on)
{
    static const char *const YES[] = {"1", "t", "T", "true", "TRUE", "True"};
    static const char *const NO[] = {"0", "f", "F", "false", "FALSE", "False"};
    *on = text_listed(TEXT_LIST(YES), text);
    return *on || text_listed(TEXT_LIST(NO), text);
}
