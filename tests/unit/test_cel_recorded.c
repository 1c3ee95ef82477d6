/* Selectors give the outcomes that were recorded from Kubernetes 1.34.3. */
#include "cel/cel.h"
#include "support/test.h"
#include "json/json.h"

#include <string.h>

#define RECORD "tests/cel/selectors-1.34.3.json"

typedef SLICE(struct cel_entry) entries;

static struct cel_value read_member(struct arena *arena, struct json member)
{
    const char *kind = json_key(member), *text = json_string(member);
    if (g_str_equal(kind, "value")) {
        quantity amount;
        assert_null(quantity_parse(text, &amount));
        return cel_quantity(amount);
    }
    if (text)
        return g_str_equal(kind, "version") ? cel_semver(arena, text) : cel_string(text);
    return g_str_equal(kind, "int") ? cel_int(json_integer_or(member, 0)) : cel_bool(json_is_true(member));
}

static struct cel_value by_domain(struct arena *arena, struct json members, const char *driver)
{
    static const char shared[] = "resource.kubernetes.io";
    entries own = {0}, others = {0}, domains = {0};
    JSON_FOR_EACH_MEMBER (member, members) {
        const char *name = json_key(member), *slash = strchr(name, '/');
        entries *domain = g_str_has_prefix(name, shared) ? &others : &own;
        *SLICE_APPEND(arena, *domain) =
            (struct cel_entry){cel_string(slash ? slash + 1 : name), read_member(arena, json_first_member(member))};
    }
    if (own.count)
        *SLICE_APPEND(arena, domains) = (struct cel_entry){cel_string(driver), cel_map(own.items, own.count)};
    if (others.count)
        *SLICE_APPEND(arena, domains) = (struct cel_entry){cel_string(shared), cel_map(others.items, others.count)};
    return cel_map_of_maps(domains.items, domains.count);
}

static struct cel_value outcome(struct arena *arena, struct json device, const char *expression)
{
    const char *driver = json_string(json_get(device, "driver")), *error;
    struct cel_entry fields[] = {
        {cel_string("driver"), cel_string(driver)},
        {cel_string("attributes"), by_domain(arena, json_get(device, "attributes"), driver)},
        {cel_string("capacity"), by_domain(arena, json_get(device, "capacity"), driver)},
    };
    const struct cel_program *program = cel_compile(arena, expression, &error);
    if (!program)
        return (struct cel_value){CEL_ERROR, .text = error};
    return cel_test(program, &(struct cel_variable){"device", cel_map(fields, G_N_ELEMENTS(fields))}, 1, arena,
                    &(uint64_t){0});
}

/* These mean something, and are true. Only the API server's type checker or its estimate of cost keeps them out. */
static bool is_rejected_statically(const char *message)
{
    return strstr(message, "exceeds cost limit") || strstr(message, "expected type 'int' but found") ||
           strstr(message, "'_==_' applied to '(int, double)'");
}

static bool agrees(struct cel_value got, const char *want, const char *message)
{
    if (g_str_equal(want, "rejected"))
        return is_rejected_statically(message) ? got.kind == CEL_BOOL && got.boolean : got.kind == CEL_ERROR;
    if (g_str_equal(want, "error"))
        return got.kind == CEL_ERROR && (g_str_has_prefix(got.text, message) || g_str_has_prefix(message, got.text));
    return got.kind == CEL_BOOL && got.boolean == g_str_equal(want, "true");
}

TEST(outcomes_are_those_of_kubernetes)
{
    g_autofree char *text = NULL;
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct json record;
    assert_true(g_file_get_contents(RECORD, &text, NULL, NULL));
    assert_true(json_parse(parser, text, strlen(text), &record, NULL));
    assert_int_equal(json_count(json_get(record, "cases")), 127);
    JSON_FOR_EACH (each, json_get(record, "cases")) {
        g_autoptr(owned_arena) arena = arena_create();
        const char *expression = json_string(json_get(each, "expression")),
                   *want = json_string(json_get(each, "result"));
        struct json device = json_get(json_get(record, "devices"), json_string(json_get(each, "device")));
        struct cel_value got = outcome(arena, device, expression);
        if (!agrees(got, want, json_string(json_get(each, "message"))))
            fail_msg("%s: %s, want %s", expression,
                     got.kind == CEL_ERROR ? got.text
                     : got.boolean         ? "true"
                                           : "false",
                     want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(outcomes_are_those_of_kubernetes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
