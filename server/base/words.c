#include "server/base/words.h"

static struct word short_flag(struct word_reader *reader, const char *letters)
{
    reader->attached = letters[1] ? letters + 1 : NULL;
    return (struct word){WORD_FLAG, arena_printf(reader->arena, "-%c", letters[0])};
}

static struct word long_flag(struct word_reader *reader, const char *text)
{
    reader->attached = strchr(text, '=');
    return (struct word){WORD_FLAG, arena_text(reader->arena, text, strcspn(text, "="))};
}

static const char *take(struct word_reader *reader)
{
    return reader->next < reader->words.count ? reader->words.items[reader->next++] : NULL;
}

bool word_next(struct word_reader *reader, struct word *word)
{
    if (reader->attached) {
        *word = short_flag(reader, reader->attached);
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
        *word = (struct word){WORD_AFTER_DASHES, text};
    else if (text[0] != '-' || !text[1])
        *word = (struct word){WORD_PLAIN, text};
    else
        *word = text[1] == '-' ? long_flag(reader, text) : short_flag(reader, text + 1);
    return true;
}

const char *word_value(struct word_reader *reader, bool needs_value)
{
    const char *attached = reader->attached;
    bool has_equals = attached && attached[0] == '=';
    if (!needs_value && !has_equals)
        return "true";
    reader->attached = NULL;
    return has_equals ? attached + 1 : attached ? attached : take(reader);
}

bool word_names(const struct word *word, const char *name, char letter)
{
    return word->text[1] == '-' ? text_equal(word->text + 2, name) : word->text[1] == letter;
}

bool switch_parse(const char *text, bool *on)
{
    static const char *const YES[] = {"1", "t", "T", "true", "TRUE", "True"};
    static const char *const NO[] = {"0", "f", "F", "false", "FALSE", "False"};
    *on = text_listed(TEXT_LIST(YES), text);
    return *on || text_listed(TEXT_LIST(NO), text);
}
