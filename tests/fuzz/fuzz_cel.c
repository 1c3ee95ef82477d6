/* An expression is refused with a reason, or else gives the same result twice, and all its text is UTF-8. */
#include "cel/cel.h"
#include "fuzz.h"

#include <string.h>

static void check_text(struct cel_value text)
{
    const char *at = text.text, *end = at + text.count;
    for (; !g_utf8_validate_len(at, end - at, &at); at++)
        g_assert_cmpint(*at, ==, 0);
}

static void check_same(struct cel_value a, struct cel_value b)
{
    g_assert_cmpint(a.kind, ==, b.kind);
    g_assert_cmpuint(a.count, ==, b.count);
    if (a.kind == CEL_BOOL)
        g_assert_cmpint(a.boolean, ==, b.boolean);
    if (a.kind == CEL_INT)
        g_assert_cmpint(a.integer, ==, b.integer);
    if (a.kind == CEL_STRING || a.kind == CEL_ERROR) {
        g_assert_cmpmem(a.text, a.count, b.text, b.count);
        check_text(a);
    }
    /* Only the last item is followed, since shared items can make a list exponentially large. */
    if ((a.kind == CEL_LIST || a.kind == CEL_OPTIONAL) && a.count)
        check_same(a.items[a.count - 1], b.items[b.count - 1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GString) text = g_string_new_len(size ? (const char *)data : "", (gssize)size);
    const char *error = NULL;
    const struct cel_program *program = cel_compile_sized(arena, text->str, text->len, &error);
    if (!program) {
        g_assert_true(*error && g_utf8_validate(error, -1, NULL));
        return 0;
    }
    struct cel_entry name = {cel_string("name"), cel_string("Größe 8")};
    struct cel_entry domain = {cel_string("a.io"), cel_map(&name, 1)};
    struct cel_entry fields[] = {
        {cel_string("attributes"), cel_map_of_maps(&domain, 1)},
        {cel_string("index"), cel_int(3)},
        {cel_string("memory"), cel_quantity((quantity)80 * QUANTITY_ONE)},
        {cel_string("version"), cel_semver(arena, "1.2.3-rc.1")},
    };
    struct cel_variable device = {"device", cel_map(fields, G_N_ELEMENTS(fields))};
    check_same(cel_evaluate(program, &device, 1, arena), cel_evaluate(program, &device, 1, arena));
    return 0;
}
