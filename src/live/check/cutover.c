/* Lets a core of its own take over the cluster, and reports what it would do to the gangs that run. */
#include "api/dialects/dialect.h"
#include "api/made_group.h"
#include "base/hash.h"
#include "live/check/check.h"
#include "sched/core/view.h"

#include <string.h>

#define CHECK "cutover"

struct rehearsal {
    const struct check *check;
    struct core *core;
    int64_t now_ms;
    struct json_parser *parser;
    GHashTable *reported; /* So that a gang gets one line for each kind of change. */
};

static bool runs(const struct pod *pod)
{
    return pod->spec->node && !pod_has_finished(pod) && !pod->spec->meta.terminating;
}

static void report(struct rehearsal *rehearsal, const struct gang *gang, const char *change, const char *detail)
{
    g_autofree char *name = gang_display_name(gang);
    if (g_hash_table_add(rehearsal->reported, g_strjoin(" ", name, change, NULL)))
        findings_add(rehearsal->check->findings, FINDING_WARNING, CHECK, "%s %s%s%s", name, change, detail ? ": " : "",
                     detail ? detail : "");
}

/* Each dialect has its own words for a phase, so it is read from the request that would be sent. */
static void note_status(struct rehearsal *rehearsal, const struct gang *gang, const struct group_status *status)
{
    const char *stored = ((const struct stored_status *)gang->spec->dialect_data)->phase;
    struct api_served served = {.refuses_completing = gang->spec->stored_phase != PHASE_COMPLETING};
    g_auto(owned_api_request) request = {0};
    struct json body;
    if (!*stored || !gang_find_member(gang, runs) ||
        !encode_group_status(&request, &served, gang->spec, status, rehearsal->now_ms) ||
        !json_parse(rehearsal->parser, request.body, strlen(request.body), &body, NULL))
        return;
    const char *phase = json_string_or(json_path(body, "status.phase"), stored);
    if (g_str_equal(phase, stored))
        return;
    g_autofree char *change = g_strdup_printf("would go from %s to %s", stored, phase);
    report(rehearsal, gang, change, status->reason.message);
}

static void note_effect(const struct effect *effect, void *context)
{
    struct rehearsal *rehearsal = context;
    if (effect->kind == EFFECT_GROUP_STATUS)
        note_status(rehearsal, effect->gang, effect->group_status);
    if (effect->kind != EFFECT_EVICT)
        return;
    const struct pod *victim = cluster_find_pod(core_cluster(rehearsal->core), &effect->pod->meta);
    if (victim && victim->gang && runs(victim))
        report(rehearsal, victim->gang, "would have pods evicted", effect->message);
}

static bool would_be_annotated(const struct pod *pod)
{
    return runs(pod) && pod_needs_group_annotation(pod->spec);
}

void check_cutover(const struct check *check, struct core *core, int64_t now_ms)
{
    g_autoptr(owned_json_parser) parser = json_parser_create();
    g_autoptr(GHashTable) reported = g_hash_table_new_full(hash_string, g_str_equal, g_free, NULL);
    struct rehearsal rehearsal = {check, core, now_ms, parser, reported};
    LIST_FOR_EACH (const struct gang, gang, &core_cluster(core)->gangs, link)
        if (check->config->group_controller && gang_find_member(gang, would_be_annotated))
            report(&rehearsal, gang, "would have its name added to its pods' annotations", NULL);
    core_settle(core, now_ms, note_effect, &rehearsal);
    /* A gang that is short of members is not evicted before the grace is over. */
    rehearsal.now_ms = now_ms + check->config->policy.broken_gang_grace_ms + 1;
    core_settle(core, rehearsal.now_ms, note_effect, &rehearsal);
    if (!g_hash_table_size(reported))
        findings_add(check->findings, FINDING_OK, CHECK,
                     "no running gang would change its phase or have a pod touched");
}
