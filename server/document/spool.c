#include "server/document/spool.h"

#include <errno.h>
#include <stdlib.h>

#include "server/document/writer.h"

enum { MEMORY_BYTES = 4 << 20 };

static bool file_failure(struct error *error)
{
    return error_set(error, "cannot use a temporary file for a list whose kind follows its items: %s",
                     strerror(errno));
}

static bool spill(struct spool *spool, struct error *error)
{
    if (!spool->overflow)
        spool->overflow = tmpfile();
    if (!spool->overflow || fputs(buffer_text(&spool->text), spool->overflow) < 0 ||
        fflush(spool->overflow) != 0)
        return file_failure(error);
    buffer_clear(&spool->text);
    return true;
}

/* One line a value: its line, its index and its JSON. */
bool spool_add(struct spool *spool, const struct json *value, struct item_place place, struct error *error)
{
    buffer_printf(&spool->text, "%zu %zu ", place.line, place.index);
    write_json(&(struct writer){.out = &spool->text}, NULL, value);
    buffer_add(&spool->text, "\n");
    if (spool->text.failed)
        return error_set(error, "out of memory");
    return spool->text.length < MEMORY_BYTES || spill(spool, error);
}

bool spool_drain(struct spool *spool, struct arena *arena,
                 bool (*take)(void *context, const struct json *value, struct item_place place,
                              struct error *error),
                 void *context, struct error *error)
{
    if (!spool->overflow && !spool->text.length)
        return true;
    if (!spool->overflow)
        spool->overflow = fmemopen(spool->text.bytes, spool->text.length, "r");
    else if (!spill(spool, error))
        return false;
    if (!spool->overflow || fseek(spool->overflow, 0, SEEK_SET) != 0)
        return file_failure(error);

    char *line = NULL;
    size_t capacity = 0;
    bool ok = true;
    while (ok && getline(&line, &capacity, spool->overflow) > 0) {
        char *rest;
        struct item_place place = {.line = strtoul(line, &rest, 10)};
        place.index = strtoul(rest, &rest, 10);
        const struct json *value = json_parse(arena, rest, strlen(rest), error);
        ok = value && take(context, value, place, error);
    }
    ok = ok && (feof(spool->overflow) || file_failure(error));
    free(line);
    spool_free(spool);
    return ok;
}

void spool_free(struct spool *spool)
{
    if (spool->overflow)
        fclose(spool->overflow);
    spool->overflow = NULL;
    buffer_free(&spool->text);
}
