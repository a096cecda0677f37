#include "server/audit_report/lines.h"

#include "server/audit_report/array.h"
#include "server/audit_report/unzip.h"
#include "server/document/text_input.h"

struct splitter {
    void (*take)(void *context, struct log_line line);
    void *context;
    size_t number;
    struct buffer begun; /* a line that goes on in the next chunk */
    bool too_long;
};

/* NULs too: logrotate's copytruncate can leave a hole of them before the first line. */
static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\0';
}

static void continue_line(struct splitter *splitter, const char *text, size_t length)
{
    for (; splitter->begun.length == 0 && length > 0 && is_blank(*text); length--)
        text++;
    splitter->too_long |= splitter->begun.length + length > LONGEST_LOG_LINE;
    if (!splitter->too_long)
        buffer_append(&splitter->begun, text, length);
}

static void end_line(struct splitter *splitter)
{
    struct log_line line = {splitter->begun.bytes, splitter->begun.length, ++splitter->number, NULL};
    while (line.length > 0 && is_blank(line.text[line.length - 1]))
        line.length--;
    if (splitter->too_long || splitter->begun.failed)
        line.damage = splitter->too_long ? "the line is longer than 24 MiB" : "out of memory";
    if (line.length > 0 || line.damage)
        splitter->take(splitter->context, line);
    buffer_clear(&splitter->begun);
    splitter->too_long = false;
}

static void split(struct splitter *splitter, const struct buffer *chunk)
{
    const char *text = buffer_text(chunk), *end = text + chunk->length;
    for (const char *newline; (newline = memchr(text, '\n', (size_t)(end - text))); text = newline + 1) {
        continue_line(splitter, text, (size_t)(newline - text));
        end_line(splitter);
    }
    continue_line(splitter, text, (size_t)(end - text));
}

/* `good` is false if the present chunk is the last that could be read. */
static bool split_all(struct splitter *splitter, struct text_input *input, bool good, struct error *error)
{
    while (input->chunk.length > 0) {
        split(splitter, &input->chunk);
        if (!good)
            break;
        good = text_input_next(input, error);
    }
    return good;
}

bool log_lines_read(const char *path, void (*take)(void *context, struct log_line line), void *context,
                    struct error *error)
{
    struct unzip unzip;
    CLEANUP(text_input_close) struct text_input input = {0};
    bool good = text_input_open(&input, unzip_open(&unzip, text_input_file(path)), error);
    if (!good && input.chunk.length == 0)
        return error_prefix(error, "%s", text_input_name(path));

    struct splitter splitter = {.take = take, .context = context};
    good = good && log_is_array(buffer_text(&input.chunk))
               ? log_array_read(&input, take, context, &splitter.number, error)
               : split_all(&splitter, &input, good, error);
    const char *cause = !good ? error->text : unzip.damage.text[0] ? unzip.damage.text : NULL;
    if (cause) {
        error_set(error, "%s, so the rest of the file is lost", cause);
        take(context, (struct log_line){.number = splitter.number + 1, .damage = error->text});
    } else {
        end_line(&splitter);
    }
    buffer_free(&splitter.begun);
    return true;
}
