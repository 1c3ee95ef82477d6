#include "kube/credentials.h"

#include "base/error.h"
#include "base/log.h"
#include "kube/plugin.h"
#include "kube/timer.h"

#include <string.h>

#define FILE_AGE_MAX_US (50 * SECOND_US)
#define EARLY_RENEWAL_US (60 * SECOND_US) /* So that the lease does not wait for a slow plugin. */

struct kube_credentials {
    const struct kube_config *config;
    kube_credentials_settled *settled;
    void *data;
    struct kube_secrets *secrets;
    int64_t read_at_us;

    struct kube_plugin *plugin;         /* While it runs. */
    int64_t renew_at_us, expires_at_us; /* Of the plugin's credential, on the wall clock. */
};

static void secrets_clear(void *data)
{
    struct kube_secrets *secrets = data;
    g_free(secrets->authorization);
    g_free(secrets->authority);
    g_free(secrets->certificate);
    g_free(secrets->key);
}

struct kube_secrets *kube_secrets_retain(struct kube_secrets *secrets)
{
    return g_rc_box_acquire(secrets);
}

void kube_secrets_release(struct kube_secrets *secrets)
{
    if (secrets)
        g_rc_box_release_full(secrets, secrets_clear);
}

typedef struct kube_secrets owned_secrets;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_secrets, kube_secrets_release)

static bool secrets_equal(const struct kube_secrets *a, const struct kube_secrets *b)
{
    return g_strcmp0(a->authorization, b->authorization) == 0 && g_strcmp0(a->authority, b->authority) == 0 &&
           g_strcmp0(a->certificate, b->certificate) == 0 && g_strcmp0(a->key, b->key) == 0;
}

static bool read_file(const char *path, char **text, GError **error)
{
    g_autofree char *read = NULL;
    if (!g_file_get_contents(path, &read, NULL, error))
        return false;
    if (!*g_strstrip(read))
        return error_set(error, "%s is empty", path);
    *text = g_steal_pointer(&read);
    return true;
}

static bool read_pem(const struct kube_pem *pem, char **text, GError **error)
{
    *text = g_strdup(pem->data);
    return !pem->path || read_file(pem->path, text, error);
}

static bool set_token(struct kube_secrets *secrets, const char *token, GError **error)
{
    if (!token)
        return true;
    g_autofree char *bare = g_strstrip(g_strdup(token));
    if (strpbrk(bare, "\r\n"))
        return error_set(error, "the token is not one line of text");
    secrets->authorization = g_strconcat("Authorization: Bearer ", bare, NULL);
    return true;
}

static bool read_authorization(const struct kube_config *config, struct kube_secrets *secrets, GError **error)
{
    if (config->username || config->password) {
        g_autofree char *pair = g_strconcat(config->username ? config->username : "", ":", config->password, NULL);
        g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
        secrets->authorization = g_strconcat("Authorization: Basic ", encoded, NULL);
        return true;
    }
    g_autofree char *from_file = NULL;
    if (config->token_path && !read_file(config->token_path, &from_file, config->token ? NULL : error) &&
        !config->token)
        return false;
    return set_token(secrets, from_file ? from_file : config->token, error);
}

static void replace_secrets(struct kube_credentials *credentials, struct kube_secrets *fresh)
{
    if (credentials->secrets && secrets_equal(credentials->secrets, fresh))
        return;
    kube_secrets_release(credentials->secrets);
    credentials->secrets = kube_secrets_retain(fresh);
}

/* On failure the secrets stay as they were: a file in mid-rotation is no reason to stop. */
static bool read_files(struct kube_credentials *credentials, GError **error)
{
    const struct kube_config *config = credentials->config;
    credentials->read_at_us = g_get_monotonic_time();
    g_autoptr(owned_secrets) fresh = g_rc_box_new0(struct kube_secrets);
    if (!read_pem(&config->authority, &fresh->authority, error))
        return false;
    if (config->exec.arguments && credentials->secrets) {
        fresh->authorization = g_strdup(credentials->secrets->authorization);
        fresh->certificate = g_strdup(credentials->secrets->certificate);
        fresh->key = g_strdup(credentials->secrets->key);
    } else if (!read_pem(&config->certificate, &fresh->certificate, error) ||
               !read_pem(&config->key, &fresh->key, error) || !read_authorization(config, fresh, error)) {
        return false;
    }
    replace_secrets(credentials, fresh);
    return true;
}

static char *copy_unless_empty(struct json value)
{
    return *json_string_or(value, "") ? g_strdup(json_string(value)) : NULL;
}

static bool accept_status(struct kube_credentials *credentials, struct json status, GError **error)
{
    g_autoptr(owned_secrets) fresh = g_rc_box_new0(struct kube_secrets);
    g_autofree char *token = copy_unless_empty(json_get(status, "token"));
    fresh->authority = g_strdup(credentials->secrets->authority);
    fresh->certificate = copy_unless_empty(json_get(status, "clientCertificateData"));
    fresh->key = copy_unless_empty(json_get(status, "clientKeyData"));
    if (!fresh->certificate != !fresh->key || (!token && !fresh->key))
        return error_set(error, "the credential plugin gave neither a token nor a certificate with its key");
    if (!set_token(fresh, token, error))
        return false;
    replace_secrets(credentials, fresh);

    g_autoptr(GDateTime) expiry =
        g_date_time_new_from_iso8601(json_string_or(json_get(status, "expirationTimestamp"), ""), NULL);
    int64_t now_us = g_get_real_time();
    /* Even one that has expired serves the requests that waited for it, and the server judges it. */
    int64_t expires_at_us = expiry ? MAX(g_date_time_to_unix(expiry) * SECOND_US, now_us + SECOND_US) : INT64_MAX;
    bool is_short_lived = expires_at_us - now_us < EARLY_RENEWAL_US;
    credentials->expires_at_us = expires_at_us;
    credentials->renew_at_us = is_short_lived ? expires_at_us : expires_at_us - EARLY_RENEWAL_US;
    return true;
}

static void on_plugin_done(struct json status, const char *failure, void *data)
{
    struct kube_credentials *credentials = data;
    g_autoptr(GError) error = NULL;
    credentials->plugin = NULL;
    if (!failure && !accept_status(credentials, status, &error))
        failure = error->message;
    if (failure)
        credentials->renew_at_us = credentials->expires_at_us;
    credentials->settled(failure, credentials->data);
}

struct kube_credentials *kube_credentials_create(const struct kube_config *config, kube_credentials_settled *settled,
                                                 void *data, GError **error)
{
    struct kube_credentials *credentials = g_new0(struct kube_credentials, 1);
    *credentials = (struct kube_credentials){.config = config, .settled = settled, .data = data};
    if (!read_files(credentials, error))
        g_clear_pointer(&credentials, kube_credentials_destroy);
    return credentials;
}

void kube_credentials_destroy(struct kube_credentials *credentials)
{
    if (!credentials)
        return;
    kube_plugin_cancel(credentials->plugin);
    kube_secrets_release(credentials->secrets);
    g_free(credentials);
}

struct kube_secrets *kube_credentials_get(struct kube_credentials *credentials)
{
    g_autoptr(GError) error = NULL;
    if (g_get_monotonic_time() - credentials->read_at_us > FILE_AGE_MAX_US && !read_files(credentials, &error))
        log_warning("keeping the credentials in use: %s", error->message);
    if (!credentials->config->exec.arguments)
        return credentials->secrets;

    int64_t now_us = g_get_real_time();
    if (now_us >= credentials->renew_at_us && !credentials->plugin)
        credentials->plugin = kube_plugin_start(&credentials->config->exec, on_plugin_done, credentials);
    return now_us < credentials->expires_at_us ? credentials->secrets : NULL;
}

bool kube_credentials_renew(struct kube_credentials *credentials, const struct kube_secrets *used, bool unauthorized)
{
    if (used != credentials->secrets)
        return true;
    if (unauthorized && credentials->config->exec.arguments) {
        credentials->renew_at_us = credentials->expires_at_us = 0;
        return true;
    }
    return read_files(credentials, NULL) && used != credentials->secrets;
}
