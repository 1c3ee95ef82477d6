/* The CEL evaluator: its language, its libraries, what it refuses, and its limits. */
#include "cel/cel.h"
#include "support/test.h"

#include <string.h>

struct failure {
    const char *expression, *message;
};

/* "true", "false", or the message of whichever step failed. */
static const char *outcome(struct arena *arena, const char *expression)
{
    const char *error;
    const struct cel_program *program = cel_compile(arena, expression, &error);
    if (!program)
        return arena_printf(arena, "refused: %s", error);
    struct cel_value result = cel_test(program, NULL, 0, arena, &(uint64_t){0});
    if (result.kind == CEL_ERROR)
        return arena_printf(arena, "failed: %s", result.text);
    return result.boolean ? "true" : "false";
}

static void expect(const char *expression, const char *start, const char *part)
{
    g_autoptr(owned_arena) arena = arena_create();
    const char *got = outcome(arena, expression);
    if (!g_str_has_prefix(got, start) || !strstr(got, part))
        fail_msg("%.300s: %s, want %s %s", expression, got, start, part);
}

static void expect_true(const char *const *expressions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        expect(expressions[i], "true", "");
}

TEST(literals_and_precedence)
{
    static const char *const cases[] = {
        "0x1F == 31 && 0x1Fu == 31u && 017 == 17 && .5 == 5e-1 && -9223372036854775808 < 0",
        "'\\x41\\101\\u0041\\U00000041' == \"AAAA\" && size('\\xe9') == 1 && size(b'é') == 2",
        "r'\\n'.size() == 2 && \"\"\"a\"b\"\"\" == 'a\"b' && size('a\\000b') == 3",
        "2 + 3 * 4 - 10 / 3 % 2 == 13 && 7 - 2 - 1 == 4 && -(2 + 1) == -3 && 4 -1 == 3",
        "true || false && false",
        "(false ? 1 : false ? 2 : 3) == 3 // and a comment",
        "[4, 5,][1] == 5 && {'a-b': 6,}.`a-b` == 6 && {'if': 1}.if == 1",
        "-7 / 2 == -3 && -7 % 2 == -1 && 1.0 / 0.0 > 1e308 && 4294967295u * 4294967297u > 0u",
    };
    expect_true(cases, G_N_ELEMENTS(cases));
}

TEST(comparisons_and_conversions)
{
    static const char *const cases[] = {
        "-1 < 0u && 2u == 2.0 && 18446744073709551615u > 9223372036854775807 && 2.5 >= 2",
        "'b' > 'ab' && b'a' <= b'a' && false < true && null == null && 0 != null",
        "[1, [2]] == [1.0, [2u]] && {'a': 1, 'b': 2} == {'b': 2, 'a': 1} && {'a': 1} != {'b': 1}",
        "double('nan') != double('nan') && !(3 in [1, 2]) && 2u in {2: 'x'}",
        "int('-12') == -12 && int(-2.9) == -2 && uint('7') == 7u && double('1e3') == 1000.0 && bool('T')",
        "[0.1, 100000.0, 1e6, 1.5e-7].map(x, string(x)) == ['0.1', '100000', '1e+06', '1.5e-07']",
        "string(bytes('é')) == 'é' && string(true) + string(3u) == 'true3' && [1] + [2] == [1, 2]",
        "type(1u) == uint && type(type) == type && type(duration('1s')) == google.protobuf.Duration",
    };
    expect_true(cases, G_N_ELEMENTS(cases));
}

TEST(macros_and_optionals)
{
    static const char *const cases[] = {
        "(1 / 0 == 1 || true) && !(1 / 0 == 1 && false) && [0, 1].exists(x, 1 / x == 1)",
        "![0, 2].all(x, 1 / x == 1) && [].all(x, false) && ![2, 2].exists_one(x, x == 2)",
        "[1, 2, 3].map(x, x > 1, x * x) == [4, 9] && {'a': 1, 'bc': 2}.filter(k, size(k) > 1) == ['bc']",
        "[5, 6].transformMap(i, v, v * 2) == {0: 10, 1: 12} && [5, 6].transformList(i, v, i > 0, v) == [6]",
        "{'a': 'x', 'b': 'y'}.transformMapEntry(k, v, {v: k}) == {'x': 'a', 'y': 'b'}",
        "cel.bind(x, 1, cel.bind(x, x + 1, x) + x) == 3 && cel.bind(unused, 1 / 0, true)",
        "cel.bind(list, [1], list.size() == 1) && cel.bind(ip, ip('::1'), ip.family() == 6)",
        "{'a': {'b': 1}}.?a.b.value() == 1 && !{'a': {}}.?a.b.c.hasValue() && [7][?1].orValue(8) == 8",
        "optional.of(1).or(1 / 0).orValue(1 / 0) == 1 && !optional.ofNonZeroValue(0.0).hasValue()",
        "[?optional.none(), ?optional.of(2)] == [2] && {?'a': optional.none()} == {}",
        "[[3]].first().optFlatMap(x, x.last()) == optional.of(3) && ![].last().optMap(x, 1 / 0).hasValue()",
        "optional.unwrap([optional.of(1), optional.none()]) == [1]",
    };
    expect_true(cases, G_N_ELEMENTS(cases));
}

TEST(strings_and_lists)
{
    static const char *const cases[] = {
        "'größe'.size() == 5 && 'größe'.charAt(3) == 'ß' && 'größe'.substring(2, 4) == 'öß'",
        "'öaöa'.indexOf('a', 2) == 3 && 'öaöa'.lastIndexOf('ö') == 2 && 'a'.lastIndexOf('ab') == -1",
        "'aö'.replace('', '-') == '-a-ö-' && 'aaa'.replace('a', 'b', 2) == 'bba' && 'aa'.replace('a', '') == ''",
        "'a,b,'.split(',') == ['a', 'b', ''] && 'aöc'.split('', 2) == ['a', 'öc'] && ''.split('') == []",
        "'\\v a b\\u00a0'.trim() == 'a b' && 'Öl'.upperAscii() == 'ÖL' && ['a', 'b'].join('+') == 'a+b'",
        "strings.quote('a\\t\"') == r'\"a\\t\\\"\"' && !'a'.startsWith('ab') && 'a\\000b'.contains('b')",
        "'%s %d%% %.2f %x %X %o %b'.format(['a', 5, 0.125, -255, 'z', 8u, 6]) == 'a 5% 0.12 -ff 7A 10 110'",
        "'%s %.1e'.format([{'b': [0.00001], 'a': null}, 250]) == '{a: null, b: [0.00001]} 2.5e+02'",
        "[].sum() == 0 && [0.5, 1.0].sum() == 1.5 && [duration('1s'), duration('2s')].sum() == duration('3s')",
        "[2, 9, 1].max() == 9 && ['b', 'a'].min() == 'a' && ![2, 1].isSorted() && [1, 2, 1].lastIndexOf(1) == 2",
        "sets.equivalent([1, 2, 2], [2, 1]) && !sets.equivalent([1, 2], [1]) && !sets.contains([1], [2])",
        "sets.intersects([1, 2], [2, 3]) && !sets.intersects([1], [])",
    };
    expect_true(cases, G_N_ELEMENTS(cases));
}

TEST(patterns_are_read_as_re2_does)
{
    static const char *const cases[] = {
        "matches('H100', '^[AH]' + '\\\\d{3}$') && !'a\\n'.matches('a$') && 'a\\nb'.matches('(?m)a$')",
        "'a-b.c'.matches(r'^[\\w-.]+$') && 'a{,2}'.matches('^a{,2}$') && ':'.matches('[:a:]')",
        "!'\\v'.matches(r'\\s') && '\\v'.matches(r'[\\S]') && !'\\n'.matches(r'\\v') && 'é'.matches(r'^\\pL$')",
        ("'a+'.matches(r'^\\Qa+\\E$') && 'A'.matches(r'\\101') && 'x'.matches('(?P<n>[[:lower:]])') && "
         "']'.matches('[]]')"),
        "'a12b3'.find('\\\\d+?') == '1' && 'a'.find('b') == '' && 'a12b3'.findAll('\\\\d+') == ['12', '3']",
        ("'öbb'.findAll('b*') == ['', 'bb'] && 'abc'.findAll('.', 2) == ['a', 'b'] && 'b'.findAll('a*') == ['', "
         "'']"),
    };
    expect_true(cases, G_N_ELEMENTS(cases));
}

TEST(quantities_and_versions)
{
    static const char *const cases[] = {
        "quantity('1Gi').sub(quantity('1Mi')).add(1).asInteger() == 1072693249 && sign(quantity('-1n')) == -1",
        "['1.5k', '1e3', '2Ti', '007'].all(q, quantity(q).isInteger())",
        "['1.0', '1.5Gi', '1Pi', '2000m', '10E'].all(q, !quantity(q).isInteger())",
        "quantity('250m').asApproximateFloat() == 0.25 && quantity('1k') == quantity('1000') && !isQuantity('1K')",
        ("cel.bind(v, ['2', '10', 'a', 'a.1', 'a.b', 'b'].map(p, semver('1.0.0-' + p)) + [semver('1.0.0')], "
         "v.all(i, a, v.all(j, b, a.compareTo(b) == (i < j ? -1 : i > j ? 1 : 0))))"),
        "semver('1.10.0').isGreaterThan(semver('1.9.9')) && semver('1.2.3+x.01').patch() == 3",
        "['01.0.0', '1.0.0-01', '1.0.0-', '1.0.0+', 'v1.0.0', '1.0.0.0', '1..0'].all(v, !isSemver(v))",
        "semver('v01.02', true) == semver('1.2.0') && semver('3', true).minor() == 0 && !isSemver('1.2-a', true)",
    };
    expect_true(cases, G_N_ELEMENTS(cases));
}

TEST(times)
{
    static const char *const cases[] = {
        ("duration('1h30m') == duration('1.5h') && string(duration('-1.5ms')) == '-0.0015s' && duration('0') < "
         "duration('1µs')"),
        "duration('150m').getHours() == 2 && duration('2m').getSeconds() == 120",
        "string(timestamp('2024-02-29T01:00:00.25+02:00')) == '2024-02-28T23:00:00.25Z'",
        "timestamp(86400) - timestamp(0) == duration('24h') && int(timestamp(0) - duration('1ns')) == -1",
        ("cel.bind(t, timestamp('2024-03-01T00:30:00Z'), [t.getFullYear(), t.getMonth(), t.getDate(), "
         "t.getDayOfMonth(), t.getDayOfYear(), t.getDayOfWeek(), t.getHours('-01:00'), t.getMinutes('UTC')] == "
         "[2024, 2, 1, 0, 60, 5, 23, 30])"),
    };
    expect_true(cases, G_N_ELEMENTS(cases));
}

TEST(addresses_urls_and_formats)
{
    static const char *const cases[] = {
        "cidr('10.1.2.3/12').containsIP('10.15.0.1') && !cidr('10.1.2.3/12').containsIP('10.16.0.1')",
        ("string(cidr('10.31.2.3/12').masked()) == '10.16.0.0/12' && "
         "!cidr('10.0.0.0/9').containsCIDR('10.0.0.0/8')"),
        ("!isIP('010.0.0.1') && !isCIDR('10.0.0.0/33') && !isCIDR('10.0.0.0/08') && "
         "!cidr('::/0').containsIP('10.0.0.1')"),
        ("ip.isCanonical('::102:304') && !ip.isCanonical('0::1') && ip('127.9.9.9').isLoopback() && "
         "ip('fd00::9').isGlobalUnicast()"),
        ("cel.bind(u, url('https://me@[::1]:81/a b?k=1&j&k=x+%79#f'), [u.getScheme(), u.getHost(), "
         "u.getHostname(), u.getPort(), u.getEscapedPath()] == ['https', '[::1]:81', '::1', '81', '/a%20b'] && "
         "u.getQuery() == {'k': ['1', 'x y'], 'j': ['']})"),
        "isURL('/path') && !isURL('path') && !isURL('https://a:b/') && url('/p').getHost() == ''",
        ("{'dns1123Subdomain': 'a.b', 'dns1123LabelPrefix': 'a-', 'qualifiedName': 'a.io/B_c', 'labelValue': '', "
         "'uri': '/a', 'byte': 'YQ==', 'date': '2024-02-29', 'datetime': '2024-02-29t00:00:00z', 'uuid': "
         "'01234567-89ab-cdef-0123-456789ABCDEF'}.all(f, s, !format.named(f).value().validate(s).hasValue())"),
        ("{'dns1123Label': 'a-', 'dns1035Label': '1a', 'qualifiedName': 'a/b/c', 'labelValue': '-', 'uri': 'a', "
         "'byte': 'YQ=', 'date': '2023-02-29', 'uuid': '0'}.all(f, s, "
         "format.named(f).value().validate(s).hasValue())"),
        "!format.named('colour').hasValue() && format.named('uuid').value() == format.uuid()",
    };
    expect_true(cases, G_N_ELEMENTS(cases));
}

TEST(failures_say_why)
{
    static const struct failure cases[] = {
        {"9223372036854775807 + 1", "integer overflow"},
        {"-9223372036854775808 / -1", "integer overflow"},
        {"18446744073709551615u * 18446744073709551615u", "unsigned integer overflow"},
        {"0u - 1u", "unsigned integer overflow"},
        {"1 % 0", "modulus by zero"},
        {"1 + 1.0", "no such overload: +(int, double)"},
        {"int(1e19)", "integer overflow"},
        {"double(' 1')", "cannot convert ' 1' to double"},
        {"string(b'\\xc3')", "invalid UTF-8"},
        {"[1][-1]", "index out of bounds: -1"},
        {"{'a': 1}.b || false", "no such key: b"},
        {"{1: 1, 1u: 2}", "repeated key: 1"},
        {"[1, 2].transformMapEntry(i, v, {0: v})", "repeated key: 0"},
        {"other", "no such variable: other"},
        {"1 ? 2 : 3", "int where bool is needed"},
        {"'a'.substring(2)", "index out of range: 2"},
        {"'%d'.format([])", "too few arguments"},
        {"'%.999f'.format([1.0])", "invalid formatting clause"},
        {"'a'.matches('(' + '')", "invalid pattern"},
        {"[].min()", "min called on empty list"},
        {"optional.none().value()", "optional.none() dereference"},
        {"duration('1d')", "invalid duration"},
        {"duration('3000000h')", "duration out of range"},
        {"timestamp('2023-02-29T00:00:00Z')", "invalid timestamp"},
        {"timestamp(0).getHours('Europe/Oslo')", "unsupported time zone: Europe/Oslo"},
        {"'a'", "type string could not be converted to bool"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(cases[i].expression, "failed", cases[i].message);
}

TEST(bad_expressions_do_not_compile)
{
    static const struct failure cases[] = {
        {"", "expected an expression"},
        {"1 +", "expected an expression (at character 4)"},
        {"'é' 2", "expected an operator or the end (at character 5)"},
        {"[1", "expected ']'"},
        {"'a", "unterminated string"},
        {"'\\ud800'", "invalid escape"},
        {"9223372036854775808", "number out of range"},
        {"1 # 2", "unexpected character"},
        {"while", "expected an expression"},
        {"has(a)", "has() takes a field"},
        {"[1].all(1, true)", "must be a simple name"},
        {"[1].all(x, x, true)", "declared twice"},
        {"true || [2, 1].sort()", "unsupported function: sort"},
        {"math.abs(1)", "unsupported function: math.abs"},
        {"size(1, 2, 3, 4, 5)", "no such overload: size"},
        {"'a'.matches('(a)\\\\1')", "not RE2's syntax"},
        {"'a'.matches('(?<=a)')", "not RE2's syntax"},
        {"'a'.matches('a++')", "not RE2's syntax"},
        {"'a'.matches('(*ACCEPT)')", "not RE2's syntax"},
        {"'a'.matches('a{1001}')", "not RE2's syntax"},
        {"'a'.find('[a')", "invalid pattern '[a'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(cases[i].expression, "refused", cases[i].message);
}

TEST(limits_hold_and_cannot_be_overruled)
{
    static const struct {
        const char *opening, *middle, *closing; /* The outer two are repeated. */
        int repeats;
        const char *start, *part;
    } cases[] = {
        {"(", "true", ")", CEL_DEPTH_MAX, "true", ""},
        {"(", "true", ")", CEL_DEPTH_MAX + 1, "refused", "nested too deeply"},
        {"", "0 == 0", "+0", 2000, "refused", "nested too deeply"},
        {"false||", "true", "", 1400, "true", ""},
        {" ", "true", "", CEL_TEXT_BYTES_MAX - 4, "true", ""},
        {" ", "true", "", CEL_TEXT_BYTES_MAX - 3, "refused", "too long"},
        {"", "'\xff'", "", 0, "refused", "not UTF-8"},
        {"[0,1,2,3,4,5,6,7,8,9].all(i, ", "true", ")", 5, "true", ""},
        {"[0,1].all(i, ", "true", ")", 40, "failed", "limit exceeded"},
        {"cel.bind(x, x + x, ", "true", ")", 40, "failed", "memory limit"},
        {"cel.bind(x, x.replace('', x), ", "true", ")", 10, "failed", "limit exceeded"},
        {"cel.bind(x, [x, x], ", "x == x", ")", 60, "failed", "step limit"},
        {"cel.bind(x, [x, x], ", "'%s'.format([x]) == ''", ")", 60, "failed", "step limit"},
        {"cel.bind(x, [[[[[[[[[[x]]]]]]]]]], ", "x == x", ")", 110, "failed", "depth limit"},
        {"cel.bind(x, x + x, ", "(x + '!').matches('^(a+)+$')", ")", 6, "failed", "step limit"},
        {"cel.bind(x, x + x, ", "x.matches('a*b')", ")", 18, "failed", "step limit"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        bool runs_away = g_str_equal(cases[i].start, "failed");
        g_autoptr(GString) text = g_string_new(runs_away ? "cel.bind(x, 'a', " : "");
        for (int j = 0; j < cases[i].repeats; j++)
            g_string_append(text, cases[i].opening);
        g_string_append(text, cases[i].middle);
        for (int j = 0; j < cases[i].repeats; j++)
            g_string_append(text, cases[i].closing);
        g_string_append(text, runs_away ? ") || true" : "");
        expect(text->str, cases[i].start, cases[i].part);
    }
}

TEST(a_nul_does_not_end_a_sized_expression)
{
    static const char text[] = "size('a\0b') // \0\n + 1";
    g_autoptr(owned_arena) arena = arena_create();
    const char *error;
    const struct cel_program *program = cel_compile_sized(arena, text, sizeof text - 1, &error);
    assert_non_null(program);
    assert_int_equal(cel_evaluate(program, NULL, 0, arena).integer, 4);
    assert_null(cel_compile_sized(arena, "1\0", 2, &error));
    assert_contains(error, "unexpected character");
}

TEST(a_program_outlives_its_text_and_serves_many_values)
{
    g_autoptr(owned_arena) arena = arena_create();
    char *text = g_strdup("[10].map(n, n + .n)[0] + size('ab'.find('b'))");
    const char *error;
    const struct cel_program *program = cel_compile(arena, text, &error);
    g_free(text);
    for (int n = 0; n < 3; n++) {
        g_autoptr(owned_arena) scratch = arena_create();
        assert_int_equal(cel_evaluate(program, &(struct cel_variable){"n", cel_int(n)}, 1, scratch).integer, 11 + n);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(literals_and_precedence),
        cmocka_unit_test(comparisons_and_conversions),
        cmocka_unit_test(macros_and_optionals),
        cmocka_unit_test(strings_and_lists),
        cmocka_unit_test(patterns_are_read_as_re2_does),
        cmocka_unit_test(quantities_and_versions),
        cmocka_unit_test(times),
        cmocka_unit_test(addresses_urls_and_formats),
        cmocka_unit_test(failures_say_why),
        cmocka_unit_test(bad_expressions_do_not_compile),
        cmocka_unit_test(limits_hold_and_cannot_be_overruled),
        cmocka_unit_test(a_nul_does_not_end_a_sized_expression),
        cmocka_unit_test(a_program_outlives_its_text_and_serves_many_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
