#include "kube/client.h"
#include "support/test.h"

#include <glib/gstdio.h>

#define CONTEXT "current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"
#define CLUSTER "clusters: [{name: k, cluster: {server: 'https://127.0.0.1:1'}}]\n"
#define EXEC "command: x, apiVersion: client.authentication.k8s.io/v1"

static char *folder;

static char *path_of(const char *name)
{
    return g_build_filename(folder, name, NULL);
}

static void save(const char *name, const char *text)
{
    g_autofree char *path = path_of(name);
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

static struct kube_config *load(const char *text, GError **error)
{
    g_autofree char *path = path_of("a");
    save("a", text);
    return kube_config_load(path, NULL, error);
}

TEST(the_first_file_to_define_an_entry_supplies_all_of_it)
{
    save("a", "contexts: [{name: c, context: {cluster: k, user: u, namespace: ml}}]\n"
              "users: [{name: u, user: {tokenFile: ../token}}]");
    save("b", CONTEXT "clusters: [{name: k, cluster: {server: 'https://[::1]:6443/prefix/'}}]\n"
                      "users: [{name: u, user: {token: other}}]");
    g_autofree char *list = g_strdup_printf(":%s/missing:%s/a:%s/b", folder, folder, folder);
    g_setenv("KUBECONFIG", list, true);
    g_autoptr(owned_kube_config) config = kube_config_load(NULL, NULL, NULL);
    g_autofree char *token_path = g_canonicalize_filename("../token", folder);
    assert_string_equal(config->server, "https://[::1]:6443/prefix");
    assert_string_equal(config->namespace, "ml");
    assert_string_equal(config->token_path, token_path);
    assert_null(config->token);

    g_autoptr(GError) error = NULL;
    assert_null(kube_config_load(NULL, "other", &error));
    assert_contains(error->message, "there is no context named \"other\"");
}

TEST(without_a_kubeconfig_the_service_account_serves)
{
    g_autofree char *missing = path_of("missing");
    g_setenv("KUBECONFIG", missing, true);
    g_setenv("KUBERNETES_SERVICE_HOST", "::1", true);
    g_setenv("KUBERNETES_SERVICE_PORT", "443", true);
    g_autoptr(owned_kube_config) config = kube_config_load(NULL, NULL, NULL);
    assert_string_equal(config->server, "https://[::1]:443");
    assert_string_equal(config->token_path, "/var/run/secrets/kubernetes.io/serviceaccount/token");
    assert_string_equal(config->authority.path, "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt");
    assert_null(kube_config_load(missing, NULL, NULL));
    g_setenv("KUBERNETES_SERVICE_PORT", "https", true);
    assert_null(kube_config_load(NULL, NULL, NULL));
}

TEST(credentials_are_dropped_for_plain_http)
{
    g_autoptr(owned_kube_config) config =
        load(CONTEXT "clusters: [{name: k, cluster: {server: 'localhost:8001'}}]\nusers: [{name: u, user: {token: t}}]",
             NULL);
    assert_string_equal(config->server, "http://localhost:8001");
    assert_null(config->token);
}

TEST(a_static_token_disables_the_plugin)
{
    g_autoptr(owned_kube_config) config =
        load(CONTEXT CLUSTER "users: [{name: u, user: {token: t, exec: {" EXEC ", interactiveMode: Never}}}]", NULL);
    assert_null(config->exec.arguments);
}

TEST(a_plugins_variable_without_a_value_is_empty)
{
    g_autoptr(owned_kube_config) config = load(
        CONTEXT CLUSTER "users: [{name: u, user: {exec: {" EXEC ", interactiveMode: Never, env: [{name: A}]}}}]", NULL);
    assert_string_equal(g_environ_getenv(config->exec.environment, "A"), "");
}

TEST(faults_are_named)
{
    static const char *const cases[][3] = {
        {"", "", "cluster \"k\": server is missing"},
        {"server: 'ftp://localhost'", "", "server is not of the form"},
        {"server: localhost, proxy-url: 'socks4://localhost'", "", "proxy-url must begin"},
        {"server: localhost, certificate-authority: f, insecure-skip-tls-verify: true", "", "both a certificate auth"},
        {"server: localhost, certificate-authority: f, certificate-authority-data: eA==", "", "both certificate-auth"},
        {NULL, "client-key-data: '!'", "user \"u\": client-key-data is not PEM"},
        {NULL, "client-certificate: f", "needs a client-key"},
        {NULL, "token: t, username: u", "both a token and"},
        {NULL, "auth-provider: {name: gcp}", "auth-provider is not supported"},
        {NULL, "as-groups: [g]", "need as"},
        {NULL, "as: \"a\\nX-Other: b\"", "not one line"},
        {NULL, "exec: {" EXEC "}", "exec.interactiveMode must be"},
        {NULL, "exec: {" EXEC ", args: [1]}", "exec.args holds a number"},
        {NULL, "exec: {" EXEC ", env: [{name: A, value: 1}]}", "its value must be a string"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *text =
            g_strdup_printf(CONTEXT "clusters: [{name: k, cluster: {%s}}]\nusers: [{name: u, user: {%s}}]",
                            cases[i][0] ? cases[i][0] : "server: 'https://localhost'", cases[i][1]);
        assert_null(load(text, &error));
        assert_contains(error->message, cases[i][2]);
        assert_contains(error->message, folder);
    }
}

TEST(names_stay_names_in_a_path)
{
    g_autofree char *path = kube_path("apps/v1", "things", "a b", "x/../y?z", "status");
    assert_string_equal(path, "/apis/apps/v1/namespaces/a%20b/things/x%2F..%2Fy%3Fz/status");
}

static int make_folder(void **state G_GNUC_UNUSED)
{
    folder = g_dir_make_tmp("muster-XXXXXX", NULL);
    return !folder;
}

static int remove_folder(void **state G_GNUC_UNUSED)
{
    g_autofree char *a = path_of("a"), *b = path_of("b"), *removed = folder;
    return g_remove(a) | g_remove(b) | g_rmdir(removed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_file_to_define_an_entry_supplies_all_of_it),
        cmocka_unit_test(without_a_kubeconfig_the_service_account_serves),
        cmocka_unit_test(credentials_are_dropped_for_plain_http),
        cmocka_unit_test(a_static_token_disables_the_plugin),
        cmocka_unit_test(a_plugins_variable_without_a_value_is_empty),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(names_stay_names_in_a_path),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
