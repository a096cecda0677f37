#include "testing.h"

#include "server/document/json_stream.h"
#include "server/document/writer.h"

static void add_line(struct buffer *out, const char *label, const struct json *value)
{
    buffer_add(out, label);
    write_json(&(struct writer){.out = out}, NULL, value);
    buffer_add(out, "\n");
}

static void parsing_and_writing(void **state)
{
    (void)state;
    static const struct {
        const char *text, *outcome;
    } rows[] = {
        {" {\"a\": [1, true, null, \"\\u00e9\\n\"]} ", "{\"a\":[1,true,null,\"\xc3\xa9\\n\"]}\n"},
        {"[9007199254740991, 1e15, 0.1, 1e999]", "[9007199254740991,1000000000000000,0.1,1e999]\n"},
        {"[9223372036854775807]", "[9223372036854775807]\n"},
        {"\"a\\u0000x\"", "\"a\xef\xbf\xbdx\"\n"},
        {"\"a\\\\u0000x\"", "\"a\\\\u0000x\"\n"},
        {"\"\\ud83d\\uDE00\\ud7ff\"", "\"\xf0\x9f\x98\x80\xed\x9f\xbf\"\n"},
        {"\"\\uDE00\\ud83d\\ud83d\\ude00\\ud83d\"",
         "\"\xef\xbf\xbd\xef\xbf\xbd\xf0\x9f\x98\x80\xef\xbf\xbd\"\n"},
        {"\"\xff\"", "\"\\ufffd\"\n"},
        {"\"\\uZZZZ\"", "line 1, column 2: invalid JSON: \\u needs four hexadecimal digits"},
        {"{}\n x", "line 2, column 2: invalid JSON: unexpected text after the value"},
        {"{\"a\": [1", "it ends too early"},
        {"", "the text is empty"},
    };
    for (size_t i = 0; i < ROWS(rows); i++) {
        CLEANUP(arena_free) struct arena arena = {0};
        CLEANUP(buffer_free) struct buffer out = {0};
        struct error error;
        const struct json *value = json_parse(&arena, rows[i].text, strlen(rows[i].text), &error);
        add_line(&out, "", value);
        assert_contains(value ? buffer_text(&out) : error.text, rows[i].outcome);
    }
}

static bool on_item(void *out, const struct json *item, const struct json *head, size_t line,
                    struct error *error)
{
    (void)head, (void)error;
    buffer_printf(out, "%zu ", line);
    add_line(out, "item ", item);
    return true;
}

static bool on_document(void *out, const struct json *document, size_t line, struct error *error)
{
    (void)error;
    buffer_printf(out, "%zu ", line);
    add_line(out, "document ", document);
    return true;
}

static void stream_in_pieces(const char *text, size_t piece, struct buffer *out)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct stream_sink sink = {on_item, on_document, out, &arena, &arena};
    CLEANUP(json_stream_free) struct json_stream stream = {.sink = &sink, .position = FIRST_POSITION};
    struct error error;
    bool ok = true;
    for (size_t at = 0, length = strlen(text); ok && at < length; at += piece)
        ok = json_stream_feed(&stream, text + at, length - at < piece ? length - at : piece, NULL, &error);
    if (!ok || !json_stream_end(&stream, &error))
        buffer_add(out, error.text);
}

static void a_stream_reads_the_same_however_it_is_cut(void **state)
{
    (void)state;
    static const struct {
        const char *text, *outcome;
    } rows[] = {
        {"{\"items\" :\n [ {\"a\":\"],}\\\"\\\\\"} ,\n{\"items\":[1,2]}], \"kind\":\"List\"}",
         "2 item {\"a\":\"],}\\\"\\\\\"}\n3 item {\"items\":[1,2]}\n1 document "
         "{\"items\":[],\"kind\":\"List\"}\n"},
        {"{\"a\":1}\n\n{\"items\":[ ]}\n", "1 document {\"a\":1}\n3 document {\"items\":[]}\n"},
        {"[1,[2]]", "1 item 1\n1 item [2]\n1 document []\n"},
        {"{\"x\\\"items\":[1],\"myitems\":[2]}", "1 document {\"x\\\"items\":[1],\"myitems\":[2]}\n"},
        {"{\"items\":[1,]}", "1 item 1\nline 1, column 13: invalid JSON: a comma too many"},
        {"{\"items\":[\n  {\"a\":?}]}", "line 2, column 8: invalid JSON: unexpected text"},
        {"{\"items\":[1\n],\n\"b\":?}", "1 item 1\nline 3, column 5: invalid JSON: unexpected text"},
        {"{\"items\":[1}]", "1 item 1\nline 1, column 12: invalid JSON: unexpected text"},
        {"{\"items\":[{\"a\":\"b", "line 1, column 18: invalid JSON: it ends too early"},
        {"{}<html>", "1 document {}\nline 1, column 3: invalid JSON: unexpected text"},
    };
    for (size_t i = 0; i < ROWS(rows); i++) {
        for (size_t piece = 1; piece <= strlen(rows[i].text); piece++) {
            CLEANUP(buffer_free) struct buffer out = {0};
            stream_in_pieces(rows[i].text, piece, &out);
            assert_string_equal(buffer_text(&out), rows[i].outcome);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(parsing_and_writing),
                                       cmocka_unit_test(a_stream_reads_the_same_however_it_is_cut)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
