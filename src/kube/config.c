#include "kube/config.h"

#include "base/error.h"
#include "json/documents.h"
#include "json/writer.h"

#include <string.h>

#define SERVICE_ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"
#define EXEC_GROUP "client.authentication.k8s.io"

struct file {
    char *path, *text;
    struct documents *documents;
    struct json root;
};

/* A cluster, user or context, with the file that defined it. */
struct entry {
    const struct file *file;
    struct json fields;
};

static void file_destroy(void *data)
{
    struct file *file = data;
    documents_close(file->documents);
    g_free(file->text);
    g_free(file->path);
    g_free(file);
}

static bool add_file(GPtrArray *files, const char *path, GError **error)
{
    struct file *file = g_new0(struct file, 1);
    g_ptr_array_add(files, file);
    file->path = g_canonicalize_filename(path, NULL);
    gsize length;
    if (!g_file_get_contents(path, &file->text, &length, error))
        return false;
    file->documents = documents_open(file->text, length);
    if (!documents_only(file->documents, &file->root, error)) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    return !json_present(file->root) || json_type(file->root) == JSON_OBJECT ||
           error_set(error, "%s: not a kubeconfig: it holds %s", path, json_type_name(json_type(file->root)));
}

static bool add_default_files(GPtrArray *files, GError **error)
{
    const char *listed = g_getenv("KUBECONFIG");
    g_autofree char *in_home = g_build_filename(g_get_home_dir(), ".kube", "config", NULL);
    g_auto(GStrv) paths = listed && *listed ? g_strsplit(listed, ":", -1) : g_strdupv((char *[]){in_home, NULL});
    for (char **path = paths; *path; path++) {
        if (g_file_test(*path, G_FILE_TEST_EXISTS) && !add_file(files, *path, error))
            return false;
    }
    return true;
}

static const char *text_of(struct json fields, const char *key)
{
    const char *text = json_string(json_get(fields, key));
    return text && *text ? text : NULL;
}

/* The first file that defines the name supplies the whole entry. */
static bool find_entry(GPtrArray *files, const char *kind, const char *name, struct entry *entry, GError **error)
{
    g_autofree char *plural = g_strconcat(kind, "s", NULL);
    for (guint i = 0; i < files->len; i++) {
        const struct file *file = files->pdata[i];
        JSON_FOR_EACH (item, json_get(file->root, plural)) {
            if (json_string_is(json_get(item, "name"), name)) {
                *entry = (struct entry){file, json_get(item, kind)};
                return true;
            }
        }
    }
    error_set(error, "%s: there is no %s named \"%s\"", ((struct file *)files->pdata[0])->path, kind, name);
    return false;
}

static char *path_from(const struct entry *entry, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(entry->file->path);
    return path ? g_canonicalize_filename(path, folder) : NULL;
}

static bool read_pem(const struct entry *entry, const char *key, struct kube_pem *pem, GError **error)
{
    g_autofree char *data_key = g_strconcat(key, "-data", NULL);
    const char *encoded = text_of(entry->fields, data_key);
    pem->path = path_from(entry, text_of(entry->fields, key));
    if (!encoded)
        return true;
    if (pem->path)
        return error_set(error, "both %s and %s are given", key, data_key);
    gsize length;
    g_autofree guchar *decoded = g_base64_decode(encoded, &length);
    pem->data = g_strndup((const char *)decoded, length);
    return (pem->data && strstr(pem->data, "-----BEGIN ")) || error_set(error, "%s is not PEM in base64", data_key);
}

static bool pem_is_set(const struct kube_pem *pem)
{
    return pem->path || pem->data;
}

static bool read_server(const char *server, struct kube_config *config, GError **error)
{
    if (!server)
        return error_set(error, "server is missing");
    bool has_tls = pem_is_set(&config->authority) || config->insecure;
    config->server = g_strconcat(strstr(server, "://") ? "" : has_tls ? "https://" : "http://", server, NULL);
    while (g_str_has_suffix(config->server, "/"))
        config->server[strlen(config->server) - 1] = '\0';
    g_autoptr(GUri) uri = g_uri_parse(config->server, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !g_uri_get_host(uri) || !*g_uri_get_host(uri) || g_uri_get_userinfo(uri) || g_uri_get_query(uri) ||
        !(g_str_has_prefix(config->server, "https://") || g_str_has_prefix(config->server, "http://")))
        return error_set(error, "server is not of the form https://HOST:PORT");
    return true;
}

static bool read_cluster(const struct entry *cluster, struct kube_config *config, GError **error)
{
    config->insecure = json_is_true(json_get(cluster->fields, "insecure-skip-tls-verify"));
    config->compression_disabled = json_is_true(json_get(cluster->fields, "disable-compression"));
    config->tls_server_name = g_strdup(text_of(cluster->fields, "tls-server-name"));
    config->proxy_url = g_strdup(text_of(cluster->fields, "proxy-url"));
    if (config->proxy_url && !g_regex_match_simple("^(https?|socks5)://", config->proxy_url, 0, 0))
        return error_set(error, "proxy-url must begin with http://, https:// or socks5://");
    if (!read_pem(cluster, "certificate-authority", &config->authority, error))
        return false;
    if (config->insecure && pem_is_set(&config->authority))
        return error_set(error, "both a certificate authority and insecure-skip-tls-verify are given");
    return read_server(text_of(cluster->fields, "server"), config, error);
}

static char *describe_cluster(const struct entry *cluster, const struct kube_config *config)
{
    struct json_writer writer = {.out = g_string_new(NULL)};
    json_begin_object(&writer, NULL);
    JSON_FOR_EACH_MEMBER (field, cluster->fields) {
        if (!g_str_equal(json_key(field), "extensions") && !g_str_equal(json_key(field), "certificate-authority"))
            json_write_value(&writer, json_key(field), field);
    }
    g_autofree char *authority = NULL;
    gsize length;
    if (config->authority.path && g_file_get_contents(config->authority.path, &authority, &length, NULL)) {
        g_autofree char *encoded = g_base64_encode((const guchar *)authority, length);
        json_write_string(&writer, "certificate-authority-data", encoded);
    }
    JSON_FOR_EACH (extension, json_get(cluster->fields, "extensions")) {
        if (json_string_is(json_get(extension, "name"), EXEC_GROUP "/exec"))
            json_write_value(&writer, "config", json_get(extension, "extension"));
    }
    json_end_object(&writer);
    return g_string_free(writer.out, false);
}

static bool read_interactive_mode(struct json fields, struct kube_exec *exec, GError **error)
{
    static const char *const modes[] = {"Never", "IfAvailable", "Always"};
    const char *mode = text_of(fields, "interactiveMode");
    if (!mode && g_str_has_suffix(exec->api_version, "beta1"))
        mode = "IfAvailable";
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        if (g_strcmp0(mode, modes[i]) == 0) {
            exec->interactive = i;
            return true;
        }
    }
    return error_set(error, "exec.interactiveMode must be Never, IfAvailable or Always");
}

static bool read_exec(const struct entry *user, struct kube_exec *exec, GError **error)
{
    struct json fields = json_get(user->fields, "exec");
    const char *command = text_of(fields, "command");
    if (!command)
        return error_set(error, "exec.command is missing");
    exec->api_version = g_strdup(text_of(fields, "apiVersion"));
    if (g_strcmp0(exec->api_version, EXEC_GROUP "/v1") != 0 && g_strcmp0(exec->api_version, EXEC_GROUP "/v1beta1") != 0)
        return error_set(error, "exec.apiVersion must be " EXEC_GROUP "/v1 or v1beta1");
    exec->install_hint = g_strdup(text_of(fields, "installHint"));

    char **argument = exec->arguments = g_new0(char *, json_count(json_get(fields, "args")) + 2);
    *argument++ = strchr(command, '/') ? path_from(user, command) : g_strdup(command);
    JSON_FOR_EACH (item, json_get(fields, "args")) {
        if (!json_string(item))
            return error_set(error, "exec.args holds %s; put it in quotes", json_type_name(json_type(item)));
        *argument++ = g_strdup(json_string(item));
    }
    exec->environment = g_get_environ();
    JSON_FOR_EACH (item, json_get(fields, "env")) {
        const char *name = text_of(item, "name");
        struct json value = json_get(item, "value");
        if (!name || strchr(name, '=') || (json_present(value) && !json_string(value)))
            return error_set(error, "each item of exec.env needs a name, and its value must be a string");
        exec->environment = g_environ_setenv(exec->environment, name, json_string_or(value, ""), true);
    }
    return read_interactive_mode(fields, exec, error);
}

static bool add_header(struct kube_config *config, const char *name, struct json value, GError **error)
{
    const char *text = json_string(value);
    if (json_present(value) && (!text || strpbrk(text, "\r\n")))
        return error_set(error, "the value for %s is not one line of text", name);
    if (text && *text)
        g_ptr_array_add(config->headers, g_strdup_printf("%s: %s", name, text));
    return true;
}

static bool read_impersonation(struct json user, struct kube_config *config, GError **error)
{
    bool ok = add_header(config, "Impersonate-User", json_get(user, "as"), error) &&
              add_header(config, "Impersonate-Uid", json_get(user, "as-uid"), error);
    JSON_FOR_EACH (group, json_get(user, "as-groups"))
        ok = ok && add_header(config, "Impersonate-Group", group, error);
    JSON_FOR_EACH_MEMBER (extra, json_get(user, "as-user-extra")) {
        g_autofree char *key = g_uri_escape_string(json_key(extra), NULL, false);
        g_autofree char *name = g_strconcat("Impersonate-Extra-", key, NULL);
        JSON_FOR_EACH (value, extra)
            ok = ok && add_header(config, name, value, error);
    }
    if (ok && config->headers->len && !text_of(user, "as"))
        return error_set(error, "as-uid, as-groups and as-user-extra need as");
    return ok;
}

static bool read_user(const struct entry *user, const struct entry *cluster, struct kube_config *config, GError **error)
{
    if (json_present(json_get(user->fields, "auth-provider")))
        return error_set(error, "auth-provider is not supported; use an exec plugin");
    if (!read_impersonation(user->fields, config, error))
        return false;
    if (g_str_has_prefix(config->server, "http://"))
        return true; /* Credentials never travel in the clear. */

    config->token = g_strdup(text_of(user->fields, "token"));
    config->token_path = path_from(user, text_of(user->fields, "tokenFile"));
    config->username = g_strdup(text_of(user->fields, "username"));
    config->password = g_strdup(text_of(user->fields, "password"));
    bool has_token = config->token || config->token_path, has_password = config->username || config->password;
    if (has_token && has_password)
        return error_set(error, "both a token and a username or password are given");
    if (!read_pem(user, "client-certificate", &config->certificate, error) ||
        !read_pem(user, "client-key", &config->key, error))
        return false;
    if (pem_is_set(&config->certificate) && !pem_is_set(&config->key))
        return error_set(error, "client-certificate needs a client-key");
    if (has_token || has_password || pem_is_set(&config->certificate) || !json_present(json_get(user->fields, "exec")))
        return true;
    if (json_is_true(json_path(user->fields, "exec.provideClusterInfo")))
        config->exec.cluster = describe_cluster(cluster, config);
    return read_exec(user, &config->exec, error);
}

static bool read_context(GPtrArray *files, const char *name, struct kube_config *config, GError **error)
{
    for (guint i = 0; !name && i < files->len; i++)
        name = text_of(((struct file *)files->pdata[i])->root, "current-context");
    if (!name)
        return error_set(error, "%s: current-context is not set; choose one with --context",
                         ((struct file *)files->pdata[0])->path);
    struct entry context, cluster, user;
    if (!find_entry(files, "context", name, &context, error))
        return false;
    config->namespace = g_strdup(text_of(context.fields, "namespace"));

    const char *cluster_name = json_string_or(json_get(context.fields, "cluster"), "");
    if (!find_entry(files, "cluster", cluster_name, &cluster, error))
        return false;
    if (!read_cluster(&cluster, config, error)) {
        g_prefix_error(error, "%s: cluster \"%s\": ", cluster.file->path, cluster_name);
        return false;
    }
    const char *user_name = text_of(context.fields, "user");
    if (!user_name)
        return true;
    if (!find_entry(files, "user", user_name, &user, error))
        return false;
    if (!read_user(&user, &cluster, config, error)) {
        g_prefix_error(error, "%s: user \"%s\": ", user.file->path, user_name);
        return false;
    }
    return true;
}

static bool read_service_account(const char *context, struct kube_config *config, GError **error)
{
    const char *host = g_getenv("KUBERNETES_SERVICE_HOST"), *port = g_getenv("KUBERNETES_SERVICE_PORT");
    if (context)
        return error_set(error, "there is no kubeconfig in which to find the context \"%s\"", context);
    if (!host || !*host || !port || !*port)
        return error_set(error, "no cluster is configured: give --kubeconfig, set KUBECONFIG, or run in a pod");
    config->in_cluster = true;
    config->server = strchr(host, ':') ? g_strdup_printf("https://[%s]:%s", host, port)
                                       : g_strdup_printf("https://%s:%s", host, port);
    if (!g_uri_is_valid(config->server, G_URI_FLAGS_ENCODED, NULL))
        return error_set(error, "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT give no URL: %s", config->server);
    config->authority.path = g_strdup(SERVICE_ACCOUNT_FOLDER "/ca.crt");
    config->token_path = g_strdup(SERVICE_ACCOUNT_FOLDER "/token");
    if (g_file_get_contents(SERVICE_ACCOUNT_FOLDER "/namespace", &config->namespace, NULL, NULL))
        g_strstrip(config->namespace);
    return true;
}

struct kube_config *kube_config_load(const char *path, const char *context, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(file_destroy);
    if (!(path && *path ? add_file(files, path, error) : add_default_files(files, error)))
        return NULL;
    struct kube_config *config = g_new0(struct kube_config, 1);
    config->headers = g_ptr_array_new_with_free_func(g_free);
    context = context && *context ? context : NULL;
    if (!(files->len ? read_context(files, context, config, error) : read_service_account(context, config, error))) {
        kube_config_destroy(config);
        return NULL;
    }
    if (!config->namespace)
        config->namespace = g_strdup("default");
    return config;
}

void kube_config_destroy(struct kube_config *config)
{
    if (!config)
        return;
    char *strings[] = {
        config->server,
        config->namespace,
        config->tls_server_name,
        config->proxy_url,
        config->authority.path,
        config->authority.data,
        config->certificate.path,
        config->certificate.data,
        config->key.path,
        config->key.data,
        config->token,
        config->token_path,
        config->username,
        config->password,
        config->exec.api_version,
        config->exec.cluster,
        config->exec.install_hint,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_strfreev(config->exec.arguments);
    g_strfreev(config->exec.environment);
    g_ptr_array_unref(config->headers);
    g_free(config);
}
