#include "kube/mirror.h"
#include "support/test.h"

#include <string.h>

#define OBJECT(name, uid, version)                                                                                     \
    "{\"metadata\":{\"name\":\"" name "\",\"uid\":\"" uid "\",\"resourceVersion\":\"" version "\"}}"
#define EVENT(type, object) "{\"type\":\"" type "\",\"object\":" object "}\n"

static void note_put(const struct kube_identity *identity, struct json object G_GNUC_UNUSED, void *changes)
{
    g_string_append_printf(changes, "+%s%s ", identity->name, identity->uid);
}

static void note_delete(const struct kube_identity *identity, void *changes)
{
    g_string_append_printf(changes, "-%s%s ", identity->name, identity->uid);
}

static void list(struct kube_mirror *mirror, const char *items, bool whole)
{
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct json root;
    assert_true(json_parse(parser, items, strlen(items), &root, NULL));
    kube_mirror_begin_list(mirror);
    JSON_FOR_EACH (item, root)
        kube_mirror_put(mirror, item);
    if (whole)
        kube_mirror_end_list(mirror, "9");
}

TEST(events_do_not_depend_on_how_the_stream_is_cut)
{
    static const char *const events[] = {
        EVENT("ADDED", OBJECT("a", "1", "1")),
        EVENT("MODIFIED", OBJECT("b", "1", "2")),
        "\r\n",
        EVENT("MODIFIED", OBJECT("a", "2", "3")),
        EVENT("DELETED", OBJECT("b", "1", "4")),
        EVENT("DELETED", OBJECT("c", "1", "5")),
        EVENT("BOOKMARK", OBJECT("", "", "6")),
        "{\"type\":\"ADD",
        NULL,
    };
    g_autofree char *stream = g_strjoinv("", (char **)events);
    size_t length = strlen(stream);
    for (size_t chunk = 1; chunk <= length; chunk += 7) {
        g_autoptr(GString) changes = g_string_new(NULL), received = g_string_new(NULL);
        struct kube_mirror *mirror = kube_mirror_create(&(struct kube_mirror_hooks){note_put, note_delete, changes});
        for (size_t at = 0; at < length; at += chunk) {
            g_string_append_len(received, stream + at, (gssize)MIN(chunk, length - at));
            assert_int_equal(kube_mirror_read_events(mirror, received, NULL), 0);
        }
        assert_string_equal(changes->str, "+a1 +b1 -a1 +a2 -b1 ");
        assert_string_equal(kube_mirror_version(mirror), "6");
        assert_string_equal(received->str, "{\"type\":\"ADD");
        kube_mirror_destroy(mirror);
    }
}

TEST(a_stream_stops_at_an_error_or_at_what_cannot_be_read)
{
    static const struct {
        const char *line;
        int code;
    } cases[] = {
        {EVENT("ERROR", "{\"code\":410,\"message\":\"too old\"}"), 410},
        {EVENT("ERROR", "{\"code\":0}"), 500},
        {EVENT("ADDED", "{}"), 500},
        {EVENT("RENAMED", OBJECT("a", "1", "1")), 500},
        {"<html>\n", 500},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) changes = g_string_new(NULL), received = g_string_new(cases[i].line);
        struct kube_mirror *mirror = kube_mirror_create(&(struct kube_mirror_hooks){note_put, note_delete, changes});
        g_string_append(received, EVENT("ADDED", OBJECT("later", "1", "2")));
        assert_int_equal(kube_mirror_read_events(mirror, received, NULL), cases[i].code);
        assert_string_equal(changes->str, "");
        assert_string_equal(kube_mirror_version(mirror), "");
        kube_mirror_destroy(mirror);
    }
}

TEST(a_relist_reports_only_differences_and_deletes_only_when_whole)
{
    g_autoptr(GString) changes = g_string_new(NULL);
    struct kube_mirror *mirror = kube_mirror_create(&(struct kube_mirror_hooks){note_put, note_delete, changes});
    list(mirror, "[" OBJECT("same", "1", "1") "," OBJECT("changed", "1", "2") "," OBJECT("remade", "1", "3") "]",
         false);
    list(mirror, "[" OBJECT("z", "1", "4") "," OBJECT("gone", "1", "5") "]", false);
    assert_null(strchr(changes->str, '-'));

    g_string_truncate(changes, 0);
    list(mirror, "[" OBJECT("same", "1", "1") "," OBJECT("changed", "1", "6") "," OBJECT("remade", "2", "7") "]", true);
    assert_string_equal(changes->str, "+changed1 -remade1 +remade2 -gone1 -z1 ");
    struct kube_identity found;
    assert_false(kube_mirror_find(mirror, "", "gone", &found));
    assert_true(kube_mirror_find(mirror, "", "changed", &found));
    assert_string_equal(found.resource_version, "6");
    kube_mirror_destroy(mirror);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_do_not_depend_on_how_the_stream_is_cut),
        cmocka_unit_test(a_stream_stops_at_an_error_or_at_what_cannot_be_read),
        cmocka_unit_test(a_relist_reports_only_differences_and_deletes_only_when_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
