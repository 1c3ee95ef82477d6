#include "kube/proxy.h"
#include "support/test.h"

#define PROXY "http://proxy.test:3128"

static int clear_environment(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = {"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy",
                                        "NO_PROXY",    "no_proxy",    "ALL_PROXY"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_unsetenv(names[i]);
    return 0;
}

static void expect_proxy(const char *server, const char *proxy_url, const char *wanted)
{
    g_autoptr(GUri) uri = g_uri_parse(server, G_URI_FLAGS_ENCODED, NULL);
    g_autofree char *got = kube_proxy_for(uri, proxy_url);
    if (!g_str_equal(got, wanted))
        fail_msg("%s with NO_PROXY=%s: \"%s\", want \"%s\"", server, g_getenv("NO_PROXY"), got, wanted);
}

TEST(no_proxy_reads_as_in_go)
{
    static const char *const cases[][3] = {
        {"https://api.k.test", "", PROXY},
        {"https://api.k.test", "other, *", ""},
        {"https://API.k.test", ",, K.test ", ""},
        {"https://k.test", "k.test", ""},
        {"https://bk.test", "k.test", PROXY},
        {"https://k.test", ".k.test,*.k.test", PROXY},
        {"https://k.test.", ",", PROXY},
        {"https://api.k.test", "*.k.test", ""},
        {"https://api.k.test", "*.k.test:443", ""},
        {"https://api.k.test:6443", "api.k.test:6443", ""},
        {"https://api.k.test:6443", "api.k.test:443,:6443", PROXY},
        {"https://192.0.2.9", "192.0.2.9", ""},
        {"https://192.0.2.9", "192.0.2.9:443", ""},
        {"https://192.0.2.9", "192.0.2.9:80,2.9,192.0.2.0/29,192.0.2.9/33,::/0,/,", PROXY},
        {"https://192.0.2.9", "192.0.2.0/28", ""},
        {"https://192.0.2.9", "0.0.0.0/0", ""},
        {"https://[2001:db8::1]", "2001:db8:0::1", ""},
        {"https://[2001:db8::1]:6443", "[2001:db8::1]:6443", ""},
        {"https://[2001:db8::1]", "2001:db8::/32", ""},
        {"https://[2001:db8::1]", "[2001:db8::1]:6443,2001:db9::/32,0.0.0.0/0", PROXY},
        {"https://localhost", "", ""},
        {"https://127.1.2.3", "", ""},
        {"https://[::1]", "", ""},
    };
    g_setenv("HTTPS_PROXY", PROXY, true);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_setenv("NO_PROXY", cases[i][1], true);
        expect_proxy(cases[i][0], NULL, cases[i][2]);
    }
}

TEST(the_scheme_chooses_the_variable_and_capitals_win)
{
    g_setenv("ALL_PROXY", PROXY, true);
    g_setenv("HTTP_PROXY", "plain.test:8", true);
    expect_proxy("https://k.test", NULL, "");
    expect_proxy("http://k.test", NULL, "http://plain.test:8");
    g_setenv("https_proxy", "socks5://lower.test", true);
    g_setenv("HTTPS_PROXY", "", true);
    expect_proxy("https://k.test", NULL, "socks5h://lower.test");
    g_setenv("HTTPS_PROXY", PROXY, true);
    expect_proxy("https://k.test", NULL, PROXY);
    g_setenv("no_proxy", "*", true);
    expect_proxy("https://k.test", NULL, "");
    expect_proxy("https://localhost", "https://own.test", "https://own.test");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(no_proxy_reads_as_in_go, clear_environment),
        cmocka_unit_test_setup(the_scheme_chooses_the_variable_and_capitals_win, clear_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
