#include "server/audit_report/unzip.h"

#include <errno.h>

enum { GZIP_ONLY = 16, MAGIC_BYTES = 2 };
static void refill(struct unzip *unzip)
{
    z_stream *stream = &unzip->stream;
    memmove(unzip->input, stream->next_in, stream->avail_in);
    stream->next_in = unzip->input;
    stream->avail_in +=
        (uInt)fread(unzip->input + stream->avail_in, 1, sizeof unzip->input - stream->avail_in, unzip->file);
}

static void inflate_some(struct unzip *unzip)
{
    z_stream *stream = &unzip->stream;
    int status = inflate(stream, Z_NO_FLUSH);
    if (status == Z_STREAM_END) {
        unzip->stage = BETWEEN_MEMBERS;
    } else if (status != Z_OK) {
        error_set(&unzip->damage, "the gzip data %s",
                  status == Z_BUF_ERROR ? "ends too early" : "is damaged");
        unzip->stage = ENDED;
    }
}

static void copy_some(struct unzip *unzip)
{
    z_stream *stream = &unzip->stream;
    uInt length = stream->avail_in < stream->avail_out ? stream->avail_in : stream->avail_out;
    memcpy(stream->next_out, stream->next_in, length);
    stream->next_in += length;
    stream->avail_in -= length;
    stream->next_out += length;
    stream->avail_out -= length;
    if (length == 0)
        unzip->stage = ENDED;
}

static ssize_t unzip_read(void *cookie, char *bytes, size_t size)
{
    struct unzip *unzip = cookie;
    z_stream *stream = &unzip->stream;
    uInt room = size < sizeof unzip->input ? (uInt)size : sizeof unzip->input;
    stream->next_out = (Bytef *)bytes;
    stream->avail_out = room;
    while (stream->avail_out > 0 && unzip->stage != ENDED) {
        if (stream->avail_in < MAGIC_BYTES)
            refill(unzip);
        if (ferror(unzip->file))
            return -1;
        if (unzip->stage == IN_MEMBER) {
            inflate_some(unzip);
        } else if (unzip->stage == IN_PLAIN_TEXT) {
            copy_some(unzip);
        } else {
            bool gzip =
                stream->avail_in >= MAGIC_BYTES && memcmp(stream->next_in, "\x1f\x8b", MAGIC_BYTES) == 0;
            unzip->stage = gzip ? IN_MEMBER : IN_PLAIN_TEXT;
            inflateReset(stream);
        }
    }
    return (ssize_t)(room - stream->avail_out);
}

static int unzip_close(void *cookie)
{
    struct unzip *unzip = cookie;
    inflateEnd(&unzip->stream);
    if (unzip->file != stdin)
        fclose(unzip->file);
    return 0;
}

FILE *unzip_open(struct unzip *unzip, FILE *file)
{
    if (!file)
        return NULL;
    *unzip = (struct unzip){file, .stream = {.next_in = unzip->input}};
    FILE *inflated = inflateInit2(&unzip->stream, MAX_WBITS + GZIP_ONLY) == Z_OK
                         ? fopencookie(unzip, "r", (cookie_io_functions_t){unzip_read, .close = unzip_close})
                         : NULL;
    if (!inflated) {
        unzip_close(unzip);
        errno = ENOMEM;
    }
    return inflated;
}
