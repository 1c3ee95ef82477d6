/* Kubernetes keeps no list of schedulers. One shows by its running pod, or by a lease that has its name. */
#include "api/syntax/times.h"
#include "api/volcano_config.h"
#include "base/containers.h"
#include "kube/timer.h"
#include "live/check/check.h"

#include <string.h>

#define CHECK "schedulers"
#define NAME_FLAG "--scheduler-name"

struct rival {
    const char *namespace, *pod;
    bool is_scheduler;
    symbols names, config_maps;
};

struct rivals {
    struct arena *arena;
    GPtrArray *all;
    const char *autoscaler; /* A pod of one. */
};

struct rivals *rivals_create(void)
{
    struct rivals *rivals = g_new(struct rivals, 1);
    *rivals = (struct rivals){arena_create(), g_ptr_array_new()};
    return rivals;
}

void rivals_destroy(struct rivals *rivals)
{
    g_ptr_array_unref(rivals->all);
    arena_destroy(rivals->arena);
    g_free(rivals);
}

static bool runs(struct json container, const char *program)
{
    return strstr(json_string_or(json_get(container, "image"), ""), program) ||
           g_str_has_suffix(json_string_or(json_first(json_get(container, "command")), ""), program);
}

static symbols read_names(struct arena *arena, struct json container)
{
    struct json lists[] = {json_get(container, "command"), json_get(container, "args")};
    symbols names;
    SLICE_RESERVE(arena, names, json_count(lists[0]) + json_count(lists[1]) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        JSON_FOR_EACH (word, lists[i]) {
            if (json_string_is(word, NAME_FLAG))
                *SLICE_PUSH(names) = arena_symbol(arena, json_string(json_next(word)));
            else if (g_str_has_prefix(json_string_or(word, ""), NAME_FLAG "="))
                *SLICE_PUSH(names) = arena_symbol(arena, json_string(word) + strlen(NAME_FLAG "="));
        }
    }
    if (!names.count)
        *SLICE_PUSH(names) = arena_symbol(arena, "volcano");
    return names;
}

void rivals_note_pod(struct rivals *rivals, struct json pod)
{
    struct arena *arena = rivals->arena;
    if (!json_string_is(json_path(pod, "status.phase"), "Running"))
        return;
    JSON_FOR_EACH (container, json_path(pod, "spec.containers")) {
        if (runs(container, "cluster-autoscaler") || runs(container, "karpenter"))
            rivals->autoscaler = arena_printf(arena, "%s/%s", json_string_or(json_path(pod, "metadata.namespace"), ""),
                                              json_string_or(json_path(pod, "metadata.name"), ""));
        if (!runs(container, "vc-scheduler") && !runs(container, "vc-controller-manager"))
            continue;
        struct rival *rival = ARENA_NEW(arena, struct rival, 1);
        rival->namespace = arena_string(arena, json_string_or(json_path(pod, "metadata.namespace"), ""));
        rival->pod = arena_string(arena, json_string_or(json_path(pod, "metadata.name"), ""));
        rival->is_scheduler = runs(container, "vc-scheduler");
        rival->names = read_names(arena, container);
        struct json volumes = json_path(pod, "spec.volumes");
        SLICE_RESERVE(arena, rival->config_maps, json_count(volumes));
        JSON_FOR_EACH (volume, volumes)
            if (json_string(json_path(volume, "configMap.name")))
                *SLICE_PUSH(rival->config_maps) = arena_symbol(arena, json_string(json_path(volume, "configMap.name")));
        g_ptr_array_add(rivals->all, rival);
    }
}

struct search {
    const struct check *check;
    guint clashes;
};

static void report_clash(struct search *search, const char *kind, const char *namespace, const char *object,
                         const char *name)
{
    const struct check *check = search->check;
    search->clashes++;
    findings_add(check->findings, check->dry_run ? FINDING_NOTE : FINDING_ERROR, CHECK,
                 "another scheduler answers to the name %s (%s %s/%s)%s", name, kind, namespace, object,
                 check->dry_run ? "" : "; stop it first, or give Muster another --scheduler-name");
}

static void note_lease(struct json lease, void *data)
{
    struct search *search = data;
    const char *name = json_string_or(json_path(lease, "metadata.name"), "");
    const char *namespace = json_string_or(json_path(lease, "metadata.namespace"), "");
    const char *holder = json_string_or(json_path(lease, "spec.holderIdentity"), "");
    const char *answers_to = g_str_equal(name, "kube-scheduler") ? "default-scheduler" : name;
    int64_t renewed_ms, lasts_ms = json_integer_or(json_path(lease, "spec.leaseDurationSeconds"), 0) * SECOND_MS;
    if (!*holder || !g_strv_contains(search->check->config->scheduler_names, answers_to) ||
        !time_parse(json_string(json_path(lease, "spec.renewTime")), &renewed_ms) ||
        renewed_ms + lasts_ms < g_get_real_time() / MILLISECOND_US)
        return;
    if (g_str_equal(name, "muster"))
        findings_add(search->check->findings, FINDING_NOTE, CHECK, "a Muster is running: %s holds the lease %s/%s",
                     holder, namespace, name);
    else
        report_clash(search, "lease", namespace, name, answers_to);
}

static void check_plugins(const struct check *check, const char *namespace, const char *name)
{
    g_autofree char *path = kube_path("v1", "configmaps", namespace, name, NULL);
    g_auto(owned_kube_reply) reply = {0};
    g_autoptr(GError) error = NULL;
    const char *text = kube_get(check->client, path, &reply, &error) ? volcano_config_in(reply.body) : NULL;
    g_autoptr(owned_volcano_config) config = text ? volcano_config_translate(text, strlen(text), &error) : NULL;
    if (error)
        findings_add(check->findings, FINDING_WARNING, "plugins", "ConfigMap %s/%s: %s", namespace, name,
                     error->message);
    if (!config)
        return;
    ARRAY_FOR_EACH (const char, loss, config->losses)
        findings_add(check->findings, FINDING_WARNING, "plugins", "%s", loss);
    const struct policy *policy = &check->config->policy;
    if ((config->preempts && !policy->preemption_in_queue) || (config->reclaims && !policy->reclaim))
        findings_add(check->findings, FINDING_WARNING, "plugins",
                     "Volcano preempts, and Muster would not without --preemption");
    findings_add(check->findings, FINDING_NOTE, "plugins",
                 "for the equivalent config: kubectl get -n %s configmap %s -o yaml | muster check --volcano-config -",
                 namespace, name);
}

void check_rivals(const struct check *check, const struct rivals *rivals)
{
    struct search search = {check};
    const struct rival *scheduler = NULL, *controller = NULL;
    ARRAY_FOR_EACH (const struct rival, rival, rivals->all) {
        *(rival->is_scheduler ? &scheduler : &controller) = rival;
        SLICE_FOR_EACH (name, rival->names)
            if (rival->is_scheduler && g_strv_contains(check->config->scheduler_names, symbol_text(*name)))
                report_clash(&search, "pod", rival->namespace, rival->pod, symbol_text(*name));
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *names = g_strjoinv(" or ", (char **)check->config->scheduler_names);
    if (!kube_list(check->client, "/apis/coordination.k8s.io/v1/leases", note_lease, &search, &error))
        findings_add(check->findings, FINDING_NOTE, CHECK, "leases were not searched: %s", error->message);
    if (!search.clashes)
        findings_add(check->findings, FINDING_OK, CHECK, "no other was found that answers to %s", names);
    if (controller)
        findings_add(check->findings, FINDING_NOTE, CHECK,
                     "Volcano's controllers run (pod %s/%s); Volcano Jobs need them", controller->namespace,
                     controller->pod);
    if (scheduler)
        SLICE_FOR_EACH (name, scheduler->config_maps)
            check_plugins(check, scheduler->namespace, symbol_text(*name));
    check_autoscalers(check, rivals->autoscaler);
}
