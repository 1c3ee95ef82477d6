#include "support/test.h"
#include "json/documents.h"
#include "json/writer.h"

#include <string.h>

static struct json parsed(struct json_parser *parser, const char *text)
{
    struct json root;
    assert_true(json_parse(parser, text, strlen(text), &root, NULL));
    return root;
}

/* Each document as "LINE:JSON" or "!ERROR", joined by spaces. */
static char *read_all(const char *bytes, size_t length)
{
    g_autoptr(owned_documents) documents = documents_open(bytes, length);
    GString *out = g_string_new(NULL);
    for (struct document document; documents_next(documents, &document);) {
        g_string_append(out, out->len ? " " : "");
        if (document.error) {
            g_string_append_printf(out, "!%s", document.error);
        } else {
            g_string_append_printf(out, "%u:", document.line);
            json_append(out, document.root);
        }
    }
    return g_string_free(out, false);
}

TEST(absent_values_are_harmless)
{
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct json root = parsed(parser, "{\"a\":{\"n\":1,\"b\":\"x\"},\"z\":null,\"l\":[1,null,[2],{}]}");
    assert_string_equal(json_string(json_path(root, "a.b")), "x");
    assert_null(json_string(json_path(root, "z.b.c")));
    assert_false(json_present(json_get(root, "z")));
    assert_int_equal(json_integer_or(json_path(root, "a.b"), 7), 7);
    assert_int_equal(json_count(json_get(root, "l")), 4);

    g_autoptr(GString) seen = g_string_new(NULL);
    JSON_FOR_EACH_MEMBER (member, root) {
        g_string_append(seen, json_key(member));
        JSON_FOR_EACH (item, member)
            json_append(seen, item);
    }
    assert_string_equal(seen->str, "azl1null[2]{}");
}

TEST(numbers_read_as_text)
{
    static const char *const cases[][2] = {
        {"0.1", "0.1"}, {"-9223372036854775808", "-9223372036854775808"}, {"1e3", "1000"},
        {"\"4\"", "4"}, {"18446744073709551615", "18446744073709551615"}, {"200000000000000000000", "2e+20"},
    };
    g_autoptr(owned_json_parser) parser = json_parser_create();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char buffer[JSON_NUMBER_TEXT_BYTES];
        assert_string_equal(json_text(parsed(parser, cases[i][0]), buffer), cases[i][1]);
    }
    assert_int_equal(json_integer_or(parsed(parser, "2.0"), -1), 2);
    assert_int_equal(json_integer_or(parsed(parser, "2.5"), -1), -1);
    assert_int_equal(json_integer_or(parsed(parser, "1e19"), -1), -1);
}

TEST(the_deepest_object_that_a_server_stores_round_trips)
{
    g_autofree char *open = g_strnfill(10000, '['), *close = g_strnfill(10000, ']');
    g_autofree char *text = g_strconcat("{\"a\":", open, close, ",\"b\":[true,false]}", NULL);
    g_autoptr(owned_json_parser) parser = json_parser_create();
    g_autoptr(GString) out = g_string_new(NULL);
    json_append(out, parsed(parser, text));
    assert_string_equal(out->str, text);
}

#define BAD "\xef\xbf\xbd"

TEST(whatever_go_passes_on_can_be_read)
{
    static const char *const cases[][2] = {
        {"{\"caf\xe9\":\"é\"}", "{\"caf" BAD "\":\"é\"}"},
        {"[\"\xf0\x9f\",\"\xc0\x80\",\"\xed\xa0\x80\"]", "[\"" BAD BAD "\",\"" BAD BAD "\",\"" BAD BAD BAD "\"]"},
        {"[\"\\ud800\",\"\\uDC00x\",\"\\ud800\\u0041\"]", "[\"" BAD "\",\"" BAD "x\",\"" BAD "A\"]"},
        {"\"\\udc00\"", "\"" BAD "\""},
        {"\"\\ud83d\\ud83d\\ude00 \\\\ud800 \\\" 1e999\"", "\"" BAD "😀 \\\\ud800 \\\" 1e999\""},
        {"[1e999,-1.5E+99999999999999999999,1e-999,7]", "[1e+308,-1e+308,0,7]"},
    };
    g_autoptr(owned_json_parser) parser = json_parser_create();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) out = g_string_new(NULL);
        json_append(out, parsed(parser, cases[i][0]));
        assert_string_equal(out->str, cases[i][1]);
    }
    g_autofree char *digits = g_strnfill(400, '9');
    assert_true(json_double_or(parsed(parser, digits), 0) > 1e300);
}

TEST(what_is_cut_short_stays_unreadable)
{
    static const char whole[] = "[\"\xe9\\ud83d\\ude00\xf0\x9f\x98\x80\\\\\",1e999]";
    g_autoptr(owned_json_parser) parser = json_parser_create();
    for (size_t length = 1; length < sizeof whole; length++) {
        g_autofree char *cut = g_memdup2(whole, length);
        struct json root;
        assert_int_equal(json_parse(parser, cut, length, &root, NULL), length == strlen(whole));
    }
}

TEST(writer_separates_and_indents)
{
    static const char *const wanted[] = {
        "{\"s\":\"a\\\"\",\"l\":[1,0.5],\"e\":{}}",
        "{\n  \"s\": \"a\\\"\",\n  \"l\": [\n    1,\n    0.5\n  ],\n  \"e\": {}\n}\n",
    };
    for (int indented = 0; indented < 2; indented++) {
        g_autoptr(GString) out = g_string_new(NULL);
        struct json_writer writer = {.out = out, .indented = indented};
        json_begin_object(&writer, NULL);
        json_write_string(&writer, "s", "a\"");
        json_begin_array(&writer, "l");
        json_write_integer(&writer, NULL, 1);
        json_write_double(&writer, NULL, 0.5);
        json_end_array(&writer);
        json_begin_object(&writer, "e");
        json_end_object(&writer);
        json_end_object(&writer);
        assert_string_equal(out->str, wanted[indented]);
    }
}

TEST(files_read_as_people_save_them)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"---\n# nothing\n---\nnull\n...\n", ""},
        {"\xef\xbb\xbf"
         "a: 1\r\n--- # next\r\n\r\nb: |\r\n  x\r\n",
         "1:{\"a\":1} 4:{\"b\":\"x\\u000a\"}"},
        {"a: 1\n\xef\xbb\xbf---\nb: 2", "1:{\"a\":1} 3:{\"b\":2}"},
        {"%YAML 1.1\n---\n  a: 1\n  b: 2\n", "3:{\"a\":1,\"b\":2}"},
        {"{\"a\":\"}\"}{\"b\":2}\n\t{\"c\":3}\n---\nd: 4", "1:{\"a\":\"}\"} 1:{\"b\":2} 2:{\"c\":3} 4:{\"d\":4}"},
        {"apiVersion: a\nkind: b\napiVersion: c\nkind: d",
         "1:{\"apiVersion\":\"a\",\"kind\":\"b\"} 3:{\"apiVersion\":\"c\",\"kind\":\"d\"}"},
        {"\"a\": 1", "1:{\"a\":1}"},
        {"  \"a\": 1", "1:{\"a\":1}"},
        {"{\"a\": 1,\n}", "1:{\"a\":1}"},
        {"{\"a\": 1 # it's }\n}", "1:{\"a\":1}"},
        {"{a: 1, b: [x],}", "1:{\"a\":1,\"b\":[\"x\"]}"},
        {"[yes, No, 'yes', ~, 010, 0x1F, 1_000, 1e3, .5, 09, 1:30, 2001-01-01, 1.2.3, 4Gi, !!str 5, !!int '6', -]",
         "1:[true,false,\"yes\",null,8,31,1000,1000,0.5,9,\"1:30\",\"2001-01-01\",\"1.2.3\",\"4Gi\",\"5\",6,\"-\"]"},
        {"1: a\non: b\nk: 1\nk: 2", "1:{\"1\":\"a\",\"true\":\"b\",\"k\":2}"},
        {"a: &x {p: 1, q: 1}\nb: {<<: *x, q: 2}", "1:{\"a\":{\"p\":1,\"q\":1},\"b\":{\"p\":1,\"q\":2}}"},
        {"{<<: [{p: 1}, {p: 2, q: 2}]}", "1:{\"q\":2,\"p\":1}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *got = read_all(cases[i][0], strlen(cases[i][0]));
        assert_string_equal(got, cases[i][1]);
    }
}

TEST(utf16_reads_like_utf8)
{
    static const char little[] = "\xff\xfe"
                                 "a\0:\0 \0\xe9\0",
                      big[] = "\xfe\xff\0a\0:\0 \0\xe9";
    g_autofree char *from_little = read_all(little, sizeof little - 1), *from_big = read_all(big, sizeof big - 1);
    assert_string_equal(from_little, "1:{\"a\":\"é\"}");
    assert_string_equal(from_big, from_little);
    g_autofree char *cut = read_all(little, sizeof little - 2);
    assert_contains(cut, "!the byte-order mark says UTF-16: ");
    g_autofree char *unmarked = read_all(big + 2, sizeof big - 3);
    assert_contains(unmarked, "UTF-16 without a byte-order mark");
}

TEST(errors_name_the_place_and_spare_other_documents)
{
    static const char *const cases[][2] = {
        {"a: 1\n---\nb: 1\n\tc: 2\n---\nd: 1", "!line 4, column 1: a tab indents this line"},
        {"a: [\n---\nd: 1", " 3:{\"d\":1}"},
        {"{\"a\": 1\n \"b\": 2}", "!line 2, column 5: did not find expected ',' or '}'"},
        {"\n{\"a\": NaN}", "!line 2: the JSON that begins here has text that is not in double quotes"},
        {"a: &x [*x]", "!line 1, column 8: the alias *x has no"},
        {"a: 1\nb: \xff", "!line 2, column 4: invalid leading UTF-8"},
        {"a: {{ .Values.x }}", "!line 1, column 5: a key must be"},
        {"a: .inf", "no form in JSON"},
        {"<<: 3", "<< needs a mapping"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *got = read_all(cases[i][0], strlen(cases[i][0]));
        assert_contains(got, cases[i][1]);
    }
}

TEST(limits_refuse_bombs)
{
    g_autoptr(GString) bomb = g_string_new("k0: &k0 [x, x]\n");
    for (int i = 1; i < 60; i++)
        g_string_append_printf(bomb, "k%d: &k%d [*k%d, *k%d]\n", i, i, i - 1, i - 1);
    g_autofree char *expanded = read_all(bomb->str, bomb->len);
    assert_contains(expanded, "aliases expand the document beyond the limit");

    g_autofree char *deep = g_strnfill(100000, '[');
    g_autofree char *nested = read_all(deep, strlen(deep));
    assert_contains(nested, "nested beyond the limit of 200 levels");
}

TEST(a_single_document_is_asked_for)
{
    static const char one[] = "---\na: 1\n---\nnull\n", two[] = "a: 1\n---\nb: 2\n";
    struct json root;
    g_autoptr(GError) error = NULL;
    g_autoptr(owned_documents) good = documents_open(one, strlen(one)), bad = documents_open(two, strlen(two));
    assert_true(documents_only(good, &root, NULL));
    assert_int_equal(json_integer_or(json_get(root, "a"), 0), 1);
    assert_false(documents_only(bad, &root, &error));
    assert_contains(error->message, "line 3: a second document");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(absent_values_are_harmless),
        cmocka_unit_test(numbers_read_as_text),
        cmocka_unit_test(the_deepest_object_that_a_server_stores_round_trips),
        cmocka_unit_test(whatever_go_passes_on_can_be_read),
        cmocka_unit_test(what_is_cut_short_stays_unreadable),
        cmocka_unit_test(writer_separates_and_indents),
        cmocka_unit_test(files_read_as_people_save_them),
        cmocka_unit_test(utf16_reads_like_utf8),
        cmocka_unit_test(errors_name_the_place_and_spare_other_documents),
        cmocka_unit_test(limits_refuse_bombs),
        cmocka_unit_test(a_single_document_is_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
