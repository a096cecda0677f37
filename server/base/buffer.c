#include "server/base/buffer.h"

#include <openssl/asn1.h>
#include <stdio.h>
#include <stdlib.h>

static bool reserve(struct buffer *buffer, size_t more)
{
    if (buffer->failed)
        return false;
    if (buffer->bytes && more < buffer->capacity - buffer->length)
        return true;
    size_t needed = buffer->length + more + 1;
    size_t capacity = buffer->capacity < 128 ? 256 : 2 * buffer->capacity;
    capacity = capacity < needed ? needed : capacity;
    char *bytes = more > SIZE_MAX / 4 ? NULL : realloc(buffer->bytes, capacity);
    buffer->failed = !bytes;
    if (bytes) {
        buffer->bytes = bytes;
        buffer->capacity = capacity;
    }
    return bytes != NULL;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    if (length == 0 || !reserve(buffer, length))
        return;
    memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
}

void buffer_add(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(small, sizeof small, format, again);
    va_end(again);
    if (length < 0)
        buffer->failed = true;
    else if ((size_t)length < sizeof small)
        buffer_append(buffer, small, (size_t)length);
    else if (reserve(buffer, (size_t)length))
        buffer->length +=
            (size_t)vsnprintf(buffer->bytes + buffer->length, (size_t)length + 1, format, arguments);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

/* The length of the valid UTF-8 sequence at `text`, or 0. */
static size_t read_code_point(const char *text, uint32_t *code)
{
    unsigned long value = (unsigned char)*text;
    int length = value < 0x80 ? 1 : UTF8_getc((const unsigned char *)text, (int)strnlen(text, 4), &value);
    *code = (uint32_t)value;
    return length < 0 || value > 0x10ffff ? 0 : (size_t)length;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

static void add_escaped(struct buffer *buffer, const char *text, bool quoted, bool keep_newlines)
{
    const char *plain = text;
    while (*text) {
        uint32_t code;
        size_t length = read_code_point(text, &code);
        bool delimiter = quoted && (code == '"' || code == '\\');
        if (length && !delimiter && (!is_control(code) || (keep_newlines && code == '\n'))) {
            text += length;
            continue;
        }
        buffer_append(buffer, plain, (size_t)(text - plain));
        if (!length)
            buffer_add(buffer, "\\ufffd");
        else if (delimiter || code == '\n')
            buffer_printf(buffer, "\\%c", code == '\n' ? 'n' : (char)code);
        else
            buffer_printf(buffer, "\\u%04x", code);
        text += length ? length : 1;
        plain = text;
    }
    buffer_append(buffer, plain, (size_t)(text - plain));
}

void buffer_add_quoted(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, "\"", 1);
    add_escaped(buffer, text, true, false);
    buffer_append(buffer, "\"", 1);
}

void buffer_add_printable(struct buffer *buffer, const char *text, bool keep_newlines)
{
    add_escaped(buffer, text, false, keep_newlines);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->length ? buffer->bytes : "";
}

void buffer_clear(struct buffer *buffer)
{
    buffer->length = 0;
    buffer->failed = false;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
