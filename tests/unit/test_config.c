#include "api/config.h"
#include "api/selector_text.h"
#include "api/syntax/times.h"
#include "api/volcano_config.h"
#include "support/test.h"

#define OVERRIDES(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct config parse(const char *text, const char *const *overrides)
{
    struct config config;
    g_autoptr(GError) error = NULL;
    if (!config_parse(&config, text, strlen(text), overrides, &error))
        fail_msg("%s", error->message);
    return config;
}

TEST(a_flag_overrides_the_file_and_the_file_the_default)
{
    g_auto(owned_config) config =
        parse("preemption: yes\nreserveAfter: 1h30m\nmaxHolds: 3\ntopologyLevels: [rack, zone]\nminRuntime:\n",
              OVERRIDES("maxHolds=4", "packing=spread"));
    assert_true(config.policy.preemption && config.group_controller);
    assert_int_equal(config.policy.reserve_after_ms, 90 * MINUTE_MS);
    assert_int_equal(config.policy.max_holds, 4);
    assert_int_equal(config.policy.packing, PACKING_SPREAD);
    assert_string_equal(symbol_text(config.policy.topology_levels.items[1]), "zone");
    assert_int_equal(config.policy.broken_gang_grace_ms, MINUTE_MS);
}

TEST(queues_are_managed_only_under_the_name_volcano_or_on_request)
{
    g_auto(owned_config) usual = parse("", NULL), beside = parse("", OVERRIDES("schedulerNames=muster")),
                         asked = parse("{schedulerNames: [muster], manageQueues: true}", NULL);
    assert_true(usual.policy.manages_queues);
    assert_false(beside.policy.manages_queues);
    assert_true(asked.policy.manages_queues);
}

TEST(a_bad_config_names_the_key_and_the_value)
{
    static const char *const cases[][2] = {
        {"reserveAftr: 5m", "unknown key \"reserveAftr\"; did you mean reserveAfter?"},
        {"broken-gang-grace: 5m", "did you mean brokenGangGrace?"},
        {"reserveAfter: 5", "reserveAfter: \"5\""},
        {"holdPatience: 1m", "holdPatience: \"1m\" is less than 5m"},
        {"preemption: maybe", "preemption: \"maybe\" is neither false nor true"},
        {"maxHolds: -1", "maxHolds: \"-1\" is not a whole number"},
        {"maxHolds: [1]", "maxHolds: a list is out of place"},
        {"schedulerNames: []", "schedulerNames: needs at least one name"},
        {"nodeSelector: a in b", "nodeSelector: \"a in b\" is not a label selector"},
        {"apiVersion: muster.scheduler/v2", "apiVersion is not"},
        {"actions: allocate", "--volcano-config"},
        {"- a", "holds a list"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct config config;
        g_autoptr(GError) error = NULL;
        assert_false(config_parse(&config, cases[i][0], strlen(cases[i][0]), NULL, &error));
        assert_contains(error->message, cases[i][1]);
    }
}

TEST(the_manual_lists_every_key)
{
    g_auto(owned_config) config = parse("", NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    config_append_json(text, &config);
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct json keys;
    g_autofree char *manual = NULL;
    assert_true(json_parse(parser, text->str, text->len, &keys, NULL));
    assert_true(g_file_get_contents("docs/configuration.md", &manual, NULL, NULL));
    JSON_FOR_EACH_MEMBER (member, keys) {
        g_autofree char *row = g_strdup_printf("| `%s` |", json_key(member));
        assert_contains(manual, row);
    }
}

TEST(selectors_match_as_kubectls_do)
{
    static const struct {
        const char *text;
        bool matches;
    } cases[] = {{"", true},         {"pool=a", true},         {"pool == a, gpus>4", true}, {"pool!=a", false},
                 {"other!=a", true}, {"pool in (b, a)", true}, {"pool notin (a,b)", false}, {"pool,!spot", true},
                 {"gpus<8", false}};
    g_autoptr(owned_arena) arena = arena_create();
    struct label node[] = {{arena_symbol(arena, "pool"), arena_symbol(arena, "a")},
                           {arena_symbol(arena, "gpus"), arena_symbol(arena, "8")}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        requirements all;
        if (!selector_text_parse(arena, cases[i].text, &all, NULL) ||
            requirements_match(all, (labels){node, 2}) != cases[i].matches)
            fail_msg("%s", cases[i].text);
    }
}

TEST(durations_are_read_as_go_spells_them)
{
    static const struct {
        const char *text;
        int64_t want_ms; /* -1 if it is refused. */
    } cases[] = {{"0", 0},       {"90s", 90000},    {"1h30m", 5400000}, {"1.5h", 5400000},
                 {"250ms", 250}, {"2d", 172800000}, {"", -1},           {"5", -1},
                 {"-5s", -1},    {"1y", -1},        {"s", -1},          {"99999999999999999999h", -1}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t got_ms;
        if ((duration_parse(cases[i].text, &got_ms, NULL) ? got_ms : -1) != cases[i].want_ms)
            fail_msg("\"%s\"", cases[i].text);
    }
}

/* Returns what has no equivalent, a line each. */
static char *translate(const char *text, struct config *config)
{
    g_autoptr(owned_volcano_config) translation = volcano_config_translate(text, strlen(text), NULL);
    assert_non_null(translation);
    g_autoptr(GString) written = g_string_new(NULL);
    volcano_config_append(written, translation);
    *config = parse(written->str, NULL);
    g_ptr_array_add(translation->losses, NULL);
    return g_strjoinv("\n", (char **)translation->losses->pdata);
}

TEST(volcanos_usual_config_loses_only_drf_and_overcommit)
{
    g_auto(owned_config) config = {0};
    g_autofree char *losses =
        translate("actions: \"enqueue, allocate, backfill\"\ntiers:\n"
                  "- plugins: [{name: priority}, {name: gang, enablePreemptable: false}, {name: conformance}]\n"
                  "- plugins: [{name: overcommit}, {name: drf, enablePreemptable: false}, {name: predicates},\n"
                  "            {name: proportion}, {name: nodeorder}, {name: binpack}]\n",
                  &config);
    assert_true(g_regex_match_simple("^plugin overcommit: .*\nplugin drf: .*$", losses, 0, 0));
    assert_false(config.policy.preemption);
    assert_int_equal(config.policy.packing, PACKING_BINPACK);
}

TEST(volcanos_choices_carry_over_from_a_config_map)
{
    g_auto(owned_config) config = {0};
    g_autofree char *losses =
        translate("kind: ConfigMap\ndata:\n  volcano-scheduler.conf: |\n    actions: enqueue,allocate,preempt,shuffle\n"
                  "    tiers: [{plugins: [{name: nodeorder, arguments: {imagelocality.weight: 5}}, {name: "
                  "\"x\\npreemption: 7\"},\n"
                  "      {name: gang, enableJobReady: false}, {name: sla, arguments: {sla-waiting-time: 1h2m}}]}]\n",
                  &config);
    assert_true(config.policy.preemption && config.policy.preemption_in_queue && !config.policy.reclaim);
    assert_int_equal(config.policy.packing, PACKING_SPREAD);
    assert_int_equal(config.policy.reserve_after_ms, 62 * MINUTE_MS);
    static const char *const named[] = {"action shuffle", "imagelocality.weight", "plugin x", "enableJobReady"};
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        assert_contains(losses, named[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flag_overrides_the_file_and_the_file_the_default),
        cmocka_unit_test(queues_are_managed_only_under_the_name_volcano_or_on_request),
        cmocka_unit_test(a_bad_config_names_the_key_and_the_value),
        cmocka_unit_test(the_manual_lists_every_key),
        cmocka_unit_test(selectors_match_as_kubectls_do),
        cmocka_unit_test(durations_are_read_as_go_spells_them),
        cmocka_unit_test(volcanos_usual_config_loses_only_drf_and_overcommit),
        cmocka_unit_test(volcanos_choices_carry_over_from_a_config_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
