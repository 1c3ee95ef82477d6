/* The stored usage record: its size, what it gives up to fit, and what is refused. */
#include "api/usage_format.h"
#include "base/containers.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define SAMPLE "tests/fuzz/corpus/usage/version-1.json" /* Never edited: clusters hold records like it. */
enum { JANUARY_2027 = 57 * 12 };

/* So many namespaces, each with a name and figures that pack as badly as real ones can. */
static void add_day(GArray *rows, GRand *random, int namespaces)
{
    static const char *const resources[] = {"cpu", "memory", "nvidia.com/gpu"};
    static const double most[] = {1e10, 1e17, 1e6};
    for (int i = 0; i < namespaces; i++) {
        g_autoptr(owned_arena) arena = arena_create();
        g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)&i, sizeof i);
        for (size_t j = 0; j < G_N_ELEMENTS(resources); j++) {
            struct usage_row row = {{arena_symbol(arena, arena_printf(arena, "queue-%d", i % 50)),
                                     arena_symbol(arena, arena_printf(arena, "team-%.12s", digest)),
                                     arena_symbol(arena, i % 3 ? "H100" : "T4"), arena_symbol(arena, resources[j])},
                                    g_rand_double(random) * most[j]};
            row.lost = i % 10 ? 0 : row.used * g_rand_double(random);
            usage_rows_add(rows, &row);
        }
    }
}

static struct usage_record *make_days(int days, int namespaces)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct usage_record *record = usage_record_create();
    for (int day = 0; day < days; day++) {
        g_autoptr(GArray) rows = usage_rows_create();
        add_day(rows, random, namespaces);
        int64_t from_ms = usage_month_start_ms(JANUARY_2027) + day * USAGE_DAY_MS;
        usage_record_add(record, &(struct usage_period){from_ms, from_ms + USAGE_DAY_MS, rows});
    }
    return record;
}

static double cpu_in(const struct usage_record *record)
{
    double sum = 0;
    GARRAY_FOR_EACH (const struct usage_period, period, record->periods)
        GARRAY_FOR_EACH (const struct usage_row, row, period->rows)
            sum += row->key[USAGE_RESOURCE] == resource_cpu() ? row->used + row->lost : 0;
    return sum;
}

static struct usage_record *store_and_read(struct usage_record *record, const char *what)
{
    double before = cpu_in(record);
    g_autofree char *text = usage_encode(record, USAGE_DEFAULT_NAME, NULL);
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct json root;
    assert_true(json_parse(parser, text, strlen(text), &root, NULL));
    size_t bytes = strlen(json_string(json_get(json_get(root, "binaryData"), USAGE_DATA_KEY))) / 4 * 3;
    printf("%s: %zu kB\n", what, bytes / 1000);
    assert_in_range(bytes, 1, 1 << 20);
    struct usage_record *read;
    assert_int_equal(usage_decode(root, &read, NULL), USAGE_READ);
    assert_true(fabs(cpu_in(read) / before - 1) < 1e-7);
    return read;
}

TEST(a_month_of_a_thousand_namespaces_keeps_every_day_and_name)
{
    g_autoptr(owned_usage_record) month = make_days(31, 1000), read = store_and_read(month, "a month");
    assert_int_equal(read->periods->len, 31);
    assert_int_equal(usage_period_at(read, 30)->rows->len, 3000);

    g_autoptr(owned_usage_record) present = make_days(1, 1000);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    add_day(present->recent, random, 1000);
    usage_rows_sum(present->recent);
    usage_record_destroy(store_and_read(present, "the present record"));
}

TEST(a_larger_month_gives_up_days_and_then_names_but_keeps_its_sums)
{
    g_autoptr(owned_usage_record) month = make_days(8, 7000), read = store_and_read(month, "7,000 namespaces");
    assert_int_equal(read->periods->len, 4);
    assert_int_equal(usage_period_at(read, 0)->rows->len, 21000);

    g_autoptr(owned_usage_record) day = make_days(1, 40000), thinned = store_and_read(day, "40,000 namespaces");
    assert_in_range(usage_period_at(thinned, 0)->rows->len, 30000, 119999);
    assert_true(symbol_find(USAGE_OTHER));
}

TEST(days_of_different_months_are_never_joined)
{
    g_autoptr(owned_usage_record) record = make_days(33, 2);
    while (usage_record_shrink(record))
        continue;
    assert_int_equal(record->periods->len, 2);
    assert_int_equal(usage_period_at(record, 1)->from_ms, usage_month_start_ms(JANUARY_2027 + 1));
}

TEST(the_sample_of_version_1_is_read_whole)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(SAMPLE, &text, NULL, NULL));
    g_autoptr(owned_usage_record) record = NULL;
    assert_int_equal(usage_parse_json(text, strlen(text), &record, NULL), USAGE_READ);
    assert_int_equal(record->through_ms, 1796126400000);
    assert_int_equal(record->periods->len, 3);
    const struct usage_row *recent = &g_array_index(record->recent, struct usage_row, 0);
    assert_string_equal(symbol_text(recent->key[USAGE_NAMESPACE]), "vision");
    assert_true(recent->used == 1500000 && record->window_s == 200000);
    assert_int_equal(record->idling_paid_ms, 1796130000000);
    const struct gang_memory *gang = &g_array_index(record->gangs, struct gang_memory, 0);
    assert_int_equal(gang->id, 0xf00dfacecafe0123);
    assert_int_equal(gang->reclaimed_ms, 1796100000000);
    assert_int_equal(gang->holding.setbacks, 2);
    assert_int_equal(gang->preempting.until_ms, 1796126460000);
}

TEST(a_bad_field_is_named)
{
    static const struct {
        const char *from, *to, *want;
        enum usage_reading reading;
    } cases[] = {
        {"\"version\":1", "\"version\":2", "version: 2", USAGE_TOO_NEW},
        {"\"version\":1", "\"version\":\"1\"", "version", USAGE_DAMAGED},
        {"\"through\":", "\"through\":-", "through: not a time", USAGE_DAMAGED},
        {"\"queue\":[0", "\"queue\":[99", "queue: no such name", USAGE_DAMAGED},
        {"\"pool\":[", "\"pool\":[0,", "pool: not a list", USAGE_DAMAGED},
        {"\"used\":[", "\"used\":[-", "used: not an amount", USAGE_DAMAGED},
        {"\"window\":200000", "\"window\":1e300", "window: not an amount", USAGE_DAMAGED},
        {"\"from\":1795910400000", "\"from\":1995910400000", "periods: not in order", USAGE_DAMAGED},
        {"\"setbacks\":2", "\"setbacks\":256", "setbacks", USAGE_DAMAGED},
    };
    g_autofree char *sample = NULL;
    assert_true(g_file_get_contents(SAMPLE, &sample, NULL, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = g_string_new(sample);
        assert_int_equal(g_string_replace(text, cases[i].from, cases[i].to, 1), 1);
        g_autoptr(GError) error = NULL;
        struct usage_record *record;
        assert_int_equal(usage_parse_json(text->str, text->len, &record, &error), cases[i].reading);
        assert_null(record);
        assert_contains(error->message, cases[i].want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_month_of_a_thousand_namespaces_keeps_every_day_and_name),
        cmocka_unit_test(a_larger_month_gives_up_days_and_then_names_but_keeps_its_sums),
        cmocka_unit_test(days_of_different_months_are_never_joined),
        cmocka_unit_test(the_sample_of_version_1_is_read_whole),
        cmocka_unit_test(a_bad_field_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
