/* Label selectors as text, and label and node selectors as JSON, are read and then matched. */
#include "api/decode/selectors.h"
#include "api/selector_text.h"
#include "fuzz.h"

static void try_text(struct arena *arena, const char *text, labels sample)
{
    requirements first, second;
    if (!selector_text_parse(arena, text, &first, NULL))
        return;
    g_autoptr(GString) written = g_string_new(NULL);
    selector_text_append(written, first);
    g_assert_true(selector_text_parse(arena, written->str, &second, NULL));
    g_assert_cmpuint(requirements_fold(0, first), ==, requirements_fold(0, second));
    g_assert_true(requirements_match(first, sample) == requirements_match(second, sample));
}

static void try_json(struct arena *arena, const uint8_t *data, size_t size, labels sample)
{
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct reader reader = {.decoder = &(struct decoder){0}, .arena = arena};
    if (!json_parse(parser, (const char *)data, size, &reader.root, NULL))
        return;
    struct selector selector = read_selector(&reader, reader.root, 0);
    struct node_selector nodes = read_node_selector(&reader, reader.root);
    selector_matches(&selector, sample);
    node_selector_matches(&nodes, sample.items[0].value, sample);
    g_free(reader.problem);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    g_autoptr(owned_arena) arena = arena_create();
    struct label sample[] = {{arena_symbol(arena, "a"), arena_symbol(arena, "b")},
                             {arena_symbol(arena, "n"), arena_symbol(arena, "7")}};
    try_text(arena, text, (labels){sample, G_N_ELEMENTS(sample)});
    try_json(arena, data, size, (labels){sample, G_N_ELEMENTS(sample)});
    return 0;
}
