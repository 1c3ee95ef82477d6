#include "kube/discovery.h"

#include "base/containers.h"
#include "kube/timer.h"

#define BACKOFF_FIRST_US (200 * MILLISECOND_US)
#define BACKOFF_MOST_US (10 * SECOND_US)
#define REFRESH_DELAY_US (100 * MILLISECOND_US)
#define REQUEST_TIMEOUT_US (15 * SECOND_US)

struct version {
    struct kube_discovery *discovery;
    char *name;
    GStrv resources; /* NULL until the server has answered. */
    struct kube_request *request;
    struct timer *timer;
    uint32_t failures_in_row;
};

struct kube_discovery {
    struct kube_client *client;
    int64_t interval_us;
    kube_discovery_changed *changed;
    void *data;
    GPtrArray *versions;
};

static GStrv resources_in(struct json list)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    JSON_FOR_EACH (resource, json_get(list, "resources"))
        g_strv_builder_add(names, json_string_or(json_get(resource, "name"), ""));
    return g_strv_builder_end(names);
}

static void fail(struct version *version, const struct kube_response *failure)
{
    int64_t wait_us = backoff_us(++version->failures_in_row, BACKOFF_FIRST_US, BACKOFF_MOST_US);
    timer_set(version->timer, MAX(wait_us, failure->retry_after_us));
    version->discovery->changed(failure, version->discovery->data);
}

static void learn(struct version *version, struct json resource_list)
{
    struct kube_discovery *discovery = version->discovery;
    version->failures_in_row = 0;
    timer_hasten(version->timer, discovery->interval_us);
    g_auto(GStrv) before = version->resources;
    version->resources = resources_in(resource_list);
    if (!before || !g_strv_equal((const char *const *)before, (const char *const *)version->resources))
        discovery->changed(NULL, discovery->data);
}

/* Fails the version unless the answer is of this kind. */
static bool expect(struct version *version, const struct kube_response *response, const char *kind)
{
    if (kube_succeeded(response) && json_string_is(json_get(response->body, "kind"), kind))
        return true;
    g_autofree char *message = g_strdup_printf("the answer is not an %s", kind);
    fail(version, kube_succeeded(response) ? &(struct kube_response){.message = message} : response);
    return false;
}

static bool lists_version(struct json group_list, const char *api_version)
{
    JSON_FOR_EACH (group, json_get(group_list, "groups")) {
        JSON_FOR_EACH (served, json_get(group, "versions")) {
            if (json_string_is(json_get(served, "groupVersion"), api_version))
                return true;
        }
    }
    return false;
}

static void on_groups(const struct kube_response *response, void *data)
{
    struct version *version = data;
    version->request = NULL;
    if (!expect(version, response, "APIGroupList"))
        return;
    g_autofree char *message = g_strdup_printf("%s is listed in /apis, but is not found (HTTP 404)", version->name);
    if (lists_version(response->body, version->name))
        fail(version, &(struct kube_response){.code = HTTP_NOT_FOUND, .message = message});
    else
        learn(version, (struct json){0});
}

static void get(struct version *version, const char *path, void (*on_done)(const struct kube_response *, void *))
{
    struct kube_call call = {.path = path, .timeout_us = REQUEST_TIMEOUT_US, .on_done = on_done, .data = version};
    version->request = kube_request_start(version->discovery->client, &call);
}

/* The server's 404 for a version that it lacks looks like any proxy's, so it takes the list of groups to confirm one.
 */
static void on_resources(const struct kube_response *response, void *data)
{
    struct version *version = data;
    version->request = NULL;
    bool was_absent = version->resources && !*version->resources;
    if (response->code == HTTP_NOT_FOUND && was_absent)
        learn(version, (struct json){0});
    else if (response->code == HTTP_NOT_FOUND)
        get(version, "/apis", on_groups);
    else if (expect(version, response, "APIResourceList"))
        learn(version, response->body);
}

static void ask(void *data)
{
    struct version *version = data;
    if (version->request) {
        timer_set(version->timer, REFRESH_DELAY_US); /* Its answer may be older than the cause of this question. */
        return;
    }
    g_autofree char *path = kube_path(version->name, NULL, NULL, NULL, NULL);
    get(version, path, on_resources);
}

static void version_destroy(void *data)
{
    struct version *version = data;
    kube_request_cancel(version->request);
    timer_free(version->timer);
    g_strfreev(version->resources);
    g_free(version->name);
    g_free(version);
}

static struct version *follow(struct kube_discovery *discovery, const char *api_version)
{
    ARRAY_FOR_EACH (struct version, known, discovery->versions) {
        if (g_str_equal(known->name, api_version))
            return known;
    }
    struct version *version = g_new0(struct version, 1);
    version->discovery = discovery;
    version->name = g_strdup(api_version);
    version->timer = timer_new(ask, version);
    timer_set(version->timer, 0);
    g_ptr_array_add(discovery->versions, version);
    return version;
}

struct kube_discovery *kube_discovery_create(struct kube_client *client, int64_t interval_us,
                                             kube_discovery_changed *changed, void *data)
{
    struct kube_discovery *discovery = g_new(struct kube_discovery, 1);
    *discovery =
        (struct kube_discovery){client, interval_us, changed, data, g_ptr_array_new_with_free_func(version_destroy)};
    return discovery;
}

void kube_discovery_destroy(struct kube_discovery *discovery)
{
    if (!discovery)
        return;
    g_ptr_array_unref(discovery->versions);
    g_free(discovery);
}

enum kube_presence kube_discovery_find(struct kube_discovery *discovery, const char *api_version, const char *resource)
{
    const struct version *version = follow(discovery, api_version);
    if (!version->resources)
        return KUBE_PRESENCE_UNKNOWN;
    return g_strv_contains((const char *const *)version->resources, resource) ? KUBE_SERVED : KUBE_ABSENT;
}

void kube_discovery_refresh(struct kube_discovery *discovery, const char *api_version)
{
    timer_hasten(follow(discovery, api_version)->timer, REFRESH_DELAY_US);
}
