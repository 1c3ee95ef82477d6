#include "report/explanation.h"

#include "report/figures.h"
#include "report/format.h"
#include "report/hints.h"

#include <inttypes.h>

enum { ROLES_SHOWN_MAX = 8, CLAIMS_SHOWN_MAX = 16 };

static void find_place(struct explanation *explanation, const struct cluster_snapshot *snapshot,
                       const struct gang *gang)
{
    ARRAY_FOR_EACH (const struct gang, other, snapshot->line) {
        explanation->line_length++;
        explanation->queue_length += other->queue == gang->queue;
        if (other == gang) {
            explanation->place = explanation->line_length;
            explanation->place_in_queue = explanation->queue_length;
        }
    }
}

struct explanation explanation_make(const struct cluster_snapshot *snapshot, const struct gang *gang,
                                    bool with_remedies, struct arena *arena)
{
    struct explanation explanation = {arena, snapshot->now_ms, cluster_snapshot_summarise(snapshot, gang),
                                      .nodes_asked_ms = core_nodes_asked_ms(snapshot->core, gang)};
    if (explanation.summary.state != GANG_COMPLETED)
        explanation.hint = hint_of_missing_pods(snapshot, gang, true, arena);
    LIST_FOR_EACH (const struct pod, pod, &gang->members, gang_link)
        claim_lines_add(&explanation.claims, snapshot->cluster, pod, arena);
    if (*explanation.summary.reason)
        explanation.funnel = cluster_snapshot_funnel(snapshot, gang, arena);
    SLICE_FOR_EACH (role, explanation.funnel.roles)
        SLICE_FOR_EACH (step, role->steps)
            step->detail = funnel_step_detail(arena, step);
    if (explanation.summary.state != GANG_WAITING && !explanation.summary.extra.count)
        return explanation;

    find_place(&explanation, snapshot, gang);
    if (snapshot->cluster->queues->len > 2 && waiting_can_help(explanation.summary.view.status->reason.cause)) {
        explanation.share = core_view_share(snapshot->core, gang);
        explanation.past_excess = core_view_queue(snapshot->core, gang->queue).past_excess;
    }
    enum cause cause = explanation.summary.view.status->reason.cause;
    if (cause == CAUSE_NO_ROOM || cause == CAUSE_FRAGMENTED || cause == CAUSE_NO_DOMAIN || cause == CAUSE_BEHIND_HOLD)
        explanation.no_reclaim = core_explain_reclaim(snapshot->core, gang, arena);
    explanation.blockers = blockers_find(snapshot, gang, arena);
    bool is_clients_turn = !gang->members.first && explanation.summary.view.status->phase == PHASE_INQUEUE;
    if (with_remedies && !is_clients_turn) {
        g_auto(owned_trial) unchanged = trial_begin(snapshot, gang);
        explanation.starts_unaided = trial_starts(&unchanged);
        explanation.sought_remedies = !explanation.starts_unaided;
    }
    if (explanation.sought_remedies)
        explanation.remedies = remedies_find(snapshot, gang, arena);
    return explanation;
}

enum style summary_style(const struct summary *summary)
{
    if (summary->state != GANG_WAITING && !summary->extra.count)
        return summary->state == GANG_NOT_OURS ? STYLE_PLAIN : STYLE_GOOD;
    enum cause cause = summary->view.status->reason.cause;
    bool needs_somebody = summary->view.half_started || (!waiting_can_help(cause) && cause != CAUSE_TOO_FEW_PODS);
    return needs_somebody ? STYLE_BAD : STYLE_WAITING;
}

static const char *describe_state(enum summary_state state, bool has_reason)
{
    switch (state) {
    case GANG_WAITING: return "is waiting";
    case GANG_FITS_NOW: return "fits now";
    case GANG_ADMITTED: return "is admitted, and its pods have yet to come";
    case GANG_RUNNING: return has_reason ? "has started, and further members are waiting" : "has started";
    case GANG_COMPLETED: return "has completed";
    case GANG_NOT_OURS: return "has no pod that names this scheduler; see --scheduler-name";
    }
    g_assert_not_reached();
}

static const char *make_headline(struct arena *arena, const struct gang *gang, enum summary_state state,
                                 const char *message)
{
    const char *failure = state == GANG_RUNNING ? hint_of_failed_nodes(gang, arena) : NULL;
    if (failure)
        return arena_printf(arena, "is in trouble: %s%s%s", failure, *message ? "; further members are waiting: " : "",
                            message);
    return arena_printf(arena, "%s%s%s", describe_state(state, *message), *message ? ": " : "", message);
}

void headline_write(struct page page, enum style style, const struct gang *gang, enum summary_state state,
                    const char *message)
{
    g_autoptr(owned_arena) arena = arena_create();
    page_break(page);
    page_line(page, hint_of_failed_nodes(gang, arena) ? STYLE_BAD : style, "%s %s", gang_shown_name(arena, gang, true),
              make_headline(arena, gang, state, message));
}

/* Only where the queue has a say, since the user knows what the job declares. */
static void write_runtime(struct page page, const struct gang *gang)
{
    const struct pod *pod = gang_find_member(gang, pod_is_active);
    int64_t runtime_ms = pod ? pod_runtime_ms(pod) : NEVER;
    char text[TIME_TEXT_BYTES];
    if (runtime_ms != NEVER && runtime_ms != pod_declared_ms(pod))
        page_line(page, STYLE_PLAIN, "Run time:         %s, by its queue's %s", duration_format(runtime_ms, text),
                  runtime_ms == gang->queue->rules.max_runtime_ms ? "max-runtime" : "default-runtime");
}

static void write_share(struct page page, const struct explanation *explanation)
{
    const struct share_view *share = &explanation->share;
    struct arena *arena = explanation->arena;
    if (share->resource)
        page_line(page, STYLE_PLAIN, "Queue's share:    uses %s %s and deserves %s%s%s",
                  format_amount(arena, share->resource, share->used), symbol_text(share->resource),
                  format_amount(arena, share->resource, share->deserved),
                  share->in_all_pools ? "" : ", in this gang's pools",
                  explanation->past_excess > 0 ? "; it goes later, having lately used more than its share" : "");
}

static void write_facts(struct page page, const struct explanation *explanation)
{
    struct arena *arena = explanation->arena;
    const struct summary *summary = &explanation->summary;
    const struct group_status *status = summary->view.status;
    if (*summary->reason)
        page_line(page, STYLE_PLAIN, "Reason:           %s", summary->reason);
    if (!summary->gang->lone)
        page_line(page, STYLE_PLAIN, "Phase:            %s", group_phase_name(status->phase));
    if (explanation->recorded)
        page_line(page, STYLE_PLAIN, "Last recorded:    %s", explanation->recorded);
    page_line(page, STYLE_PLAIN, "Pods:             %u created, %u bound, %u needed", status->members, status->bound,
              status->quorum);
    page_line(page, STYLE_PLAIN, "Queue:            %s", symbol_text(summary->gang->queue->name));
    write_share(page, explanation);
    if (explanation->no_reclaim)
        page_line(page, STYLE_PLAIN, "Reclaim:          none, because %s", explanation->no_reclaim);
    page_line(page, STYLE_PLAIN, "Priority:         %d", summary->view.priority);
    write_runtime(page, summary->gang);
    if (summary->extra.count)
        page_line(page, STYLE_PLAIN, "Extra members:    %u waiting, for up to %s", summary->extra.count,
                  format_span(arena, explanation->now_ms - summary->extra.since_ms));
    if (summary->state != GANG_WAITING)
        return;
    if (summary->view.waiting_since_ms != NEVER)
        page_line(page, STYLE_PLAIN, "Waited:           %s",
                  format_span(arena, explanation->now_ms - summary->view.waiting_since_ms));
    if (explanation->nodes_asked_ms != NEVER)
        page_line(page, STYLE_PLAIN, "Asked for nodes:  %s, %s ago", format_instant(arena, explanation->nodes_asked_ms),
                  format_span(arena, explanation->now_ms - explanation->nodes_asked_ms));
    if (explanation->place)
        page_line(page, STYLE_PLAIN, "Place in line:    %u of %u in its queue, %u of %u in the cluster",
                  explanation->place_in_queue, explanation->queue_length, explanation->place, explanation->line_length);
    const char *instant = format_instant(arena, status->expected_start_ms);
    page_line(page, STYLE_PLAIN, "Expected start:   %s%s%s",
              format_until(arena, status->expected_start_ms, explanation->now_ms),
              instant ? arena_printf(arena, " (%s)", instant) : "",
              !instant                 ? ""
              : status->start_is_guess ? ", a guess"
                                       : ", by declared times");
}

static void write_claims(struct page page, const struct explanation *explanation)
{
    if (!explanation->claims.count)
        return;
    g_autoptr(owned_table) table = table_create("POD", "CLAIM", "ASKS FOR", "DEVICES", NULL);
    for (uint32_t i = 0; i < MIN(explanation->claims.count, CLAIMS_SHOWN_MAX); i++) {
        const struct claim_line *line = &explanation->claims.items[i];
        table_add(table, line->pod);
        table_add(table, line->claim);
        table_add(table, *line->asks ? line->asks : "-");
        table_add(table, line->devices.count ? pod_devices_describe(line->devices, explanation->arena) : "-");
    }
    page_break(page);
    page_line(page, STYLE_HEADING, "Resource claims");
    page_table(page, "  ", table, NULL);
    if (explanation->claims.count > CLAIMS_SHOWN_MAX)
        page_line(page, STYLE_PLAIN, "  and %u more; -o json has all", explanation->claims.count - CLAIMS_SHOWN_MAX);
}

static void write_funnel(struct page page, const struct explanation *explanation)
{
    struct arena *arena = explanation->arena;
    const struct funnel *funnel = &explanation->funnel;
    for (uint32_t i = 0; i < MIN(funnel->roles.count, ROLES_SHOWN_MAX); i++) {
        const struct funnel_role *role = &funnel->roles.items[i];
        page_break(page);
        page_line(page, STYLE_HEADING, "Nodes for %s (%s of %s)", role->name, format_count(arena, role->pods, "pod"),
                  role->request);
        page_line(page, STYLE_PLAIN, "%7u in the cluster", funnel->nodes);
        SLICE_FOR_EACH (step, role->steps)
            page_line(page, STYLE_PLAIN, "%7" PRId64 " %s", -(int64_t)step->nodes, step->detail);
        page_line(page, STYLE_PLAIN, "%7u left, with room for %s", role->nodes_left,
                  format_count(arena, role->slots_left, "pod"));
    }
    if (funnel->roles.count > ROLES_SHOWN_MAX)
        page_line(page, STYLE_PLAIN, "  and %s; -o json has all",
                  format_count(arena, funnel->roles.count - ROLES_SHOWN_MAX, "more role"));
}

static const char *describe_blocker(const struct explanation *explanation, const struct blocker *blocker)
{
    static const struct {
        const char *verb, *event, *no_time;
    } words[] = {
        [BLOCKER_HOLD] = {"has a hold on", "starts", ""},
        [BLOCKER_AHEAD] = {"is ahead in line for", "starts", ""},
        [BLOCKER_RUNNING] = {"uses", "ends", ", with no declared end"},
        [BLOCKER_QUOTA] = {"counts toward the limit with", "ends", ", with no declared end"},
        [BLOCKER_SET_ASIDE] = {"has set aside", "ends", " of its minResources, for pods that are yet to start"},
    };
    struct arena *arena = explanation->arena;
    const char *when = words[blocker->kind].no_time;
    if (blocker->until_ms <= explanation->now_ms)
        when = ", and is past its time";
    else if (blocker->until_ms != NEVER)
        when = arena_printf(arena, ", and %s %s", words[blocker->kind].event,
                            format_until(arena, blocker->until_ms, explanation->now_ms));
    return arena_printf(arena, "%s %s%s", words[blocker->kind].verb, blocker->amount, when);
}

static void write_blockers(struct page page, const struct explanation *explanation)
{
    if (!explanation->blockers.listed.count)
        return;
    g_autoptr(owned_table) table = table_create("NAME", "QUEUE", "PRIORITY", "PODS", "HOW", NULL);
    SLICE_FOR_EACH (blocker, explanation->blockers.listed) {
        table_add(table, blocker->gang ? gang_shown_name(explanation->arena, blocker->gang, true) : blocker->name);
        table_add(table, blocker->gang ? symbol_text(blocker->gang->queue->name) : "<none>");
        table_printf(table, "%d", blocker->priority);
        table_printf(table, "%u", blocker->pods);
        table_add(table, describe_blocker(explanation, blocker));
    }
    page_break(page);
    page_line(page, STYLE_HEADING, "In the way");
    page_table(page, "  ", table, NULL);
    if (explanation->blockers.omitted)
        page_line(page, STYLE_PLAIN, "  and %u more", explanation->blockers.omitted);
}

static void write_remedies(struct page page, const struct explanation *explanation)
{
    if (!explanation->starts_unaided && !explanation->sought_remedies)
        return;
    page_break(page);
    const char *subject = explanation->summary.extra.count ? "another member" : "it";
    if (explanation->starts_unaided)
        page_line(page, STYLE_GOOD, "It needs no change: %s starts when what is under way has finished.", subject);
    else if (explanation->remedies.count)
        page_line(page, STYLE_HEADING, "Any one of these would start %s now", subject);
    else
        page_line(page, STYLE_PLAIN, "None of the changes that were tried would start %s now.", subject);
    SLICE_FOR_EACH (remedy, explanation->remedies)
        page_line(page, STYLE_PLAIN, "  - %s", remedy->text);
}

void explanation_write_text(struct page page, const struct explanation *explanation)
{
    const struct summary *summary = &explanation->summary;
    headline_write(page, summary_style(summary), summary->gang, summary->state, summary->message);
    if (explanation->hint)
        page_line(page, STYLE_WAITING, "Hint: %s", explanation->hint);
    if (summary->state == GANG_NOT_OURS)
        return;
    page_break(page);
    write_facts(page, explanation);
    write_claims(page, explanation);
    write_funnel(page, explanation);
    write_blockers(page, explanation);
    write_remedies(page, explanation);
}

void summary_write_json(struct json_writer *writer, const struct summary *summary)
{
    g_autoptr(owned_arena) arena = arena_create();
    const struct group_status *status = summary->view.status;
    json_write_string(writer, "kind", gang_kind(summary->gang));
    json_write_string(writer, "namespace", symbol_text(summary->gang->key.namespace));
    json_write_string(writer, "name", gang_short_name(arena, summary->gang));
    gang_write_owner(writer, summary->gang, false);
    json_write_string(writer, "queue", symbol_text(summary->gang->queue->name));
    json_write_string(writer, "state", summary_state_name(summary->state));
    json_write_string(writer, "reason", summary->reason);
    json_write_string(writer, "message", summary->message);
    json_write_string(writer, "headline", make_headline(arena, summary->gang, summary->state, summary->message));
    json_write_string(writer, "nodeFailure", hint_of_failed_nodes(summary->gang, arena));
    json_write_integer(writer, "priority", summary->view.priority);
    json_write_integer(writer, "minMember", status->quorum);
    json_write_integer(writer, "pods", status->members);
    json_write_integer(writer, "bound", status->bound);
    json_write_string(writer, "waitingSince", format_instant(arena, summary->view.waiting_since_ms));
    json_write_integer(writer, "extraMembersWaiting", summary->extra.count);
    json_write_string(writer, "extraMembersWaitingSince", format_instant(arena, summary->extra.since_ms));
    json_write_string(writer, "expectedStart", format_instant(arena, status->expected_start_ms));
    const char *basis = status->start_is_guess ? "Guess" : "Declared";
    json_write_string(writer, "expectedStartBasis", status->expected_start_ms == NEVER ? NULL : basis);
}

static void write_funnel_json(struct json_writer *writer, const struct funnel *funnel)
{
    json_begin_array(writer, "roles");
    SLICE_FOR_EACH (role, funnel->roles) {
        json_begin_object(writer, NULL);
        json_write_string(writer, "name", role->name);
        json_write_string(writer, "request", role->request);
        json_write_integer(writer, "pods", role->pods);
        json_write_integer(writer, "nodes", funnel->nodes);
        json_begin_array(writer, "lost");
        SLICE_FOR_EACH (step, role->steps) {
            json_begin_object(writer, NULL);
            json_write_string(writer, "rule", step->rule);
            json_write_integer(writer, "nodes", step->nodes);
            json_write_string(writer, "message", step->detail);
            json_end_object(writer);
        }
        json_end_array(writer);
        json_write_integer(writer, "nodesLeft", role->nodes_left);
        json_write_integer(writer, "roomForPods", (int64_t)role->slots_left);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_claims_json(struct json_writer *writer, claim_lines claims)
{
    json_begin_array(writer, "resourceClaims");
    SLICE_FOR_EACH (line, claims) {
        json_begin_object(writer, NULL);
        json_write_string(writer, "pod", line->pod);
        json_write_string(writer, "name", line->claim);
        json_write_string(writer, "request", line->asks);
        pod_devices_write_json(writer, line->devices);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_blockers_json(struct json_writer *writer, const struct explanation *explanation)
{
    json_begin_array(writer, "inTheWay");
    SLICE_FOR_EACH (blocker, explanation->blockers.listed) {
        json_begin_object(writer, NULL);
        json_write_string(writer, "how", blocker_kind_name(blocker->kind));
        json_write_string(writer, "kind", blocker->gang ? gang_kind(blocker->gang) : "Pod");
        json_write_string(writer, "name", blocker->name);
        if (blocker->gang)
            gang_write_owner(writer, blocker->gang, true);
        else
            json_write_string(writer, "displayName", blocker->name);
        json_write_string(writer, "queue", blocker->gang ? symbol_text(blocker->gang->queue->name) : NULL);
        json_write_integer(writer, "priority", blocker->priority);
        json_write_integer(writer, "pods", blocker->pods);
        json_write_string(writer, "until", format_instant(explanation->arena, blocker->until_ms));
        json_write_string(writer, "message", describe_blocker(explanation, blocker));
        json_end_object(writer);
    }
    json_end_array(writer);
    json_write_integer(writer, "moreInTheWay", explanation->blockers.omitted);
}

void explanation_write_json(struct json_writer *writer, const struct explanation *explanation)
{
    summary_write_json(writer, &explanation->summary);
    if (explanation->recorded)
        json_write_string(writer, "recordedMessage", explanation->recorded);
    if (explanation->nodes_asked_ms != NEVER)
        json_write_string(writer, "nodesAskedAt", format_instant(explanation->arena, explanation->nodes_asked_ms));
    if (explanation->hint)
        json_write_string(writer, "hint", explanation->hint);
    if (explanation->no_reclaim)
        json_write_string(writer, "noReclaimBecause", explanation->no_reclaim);
    if (explanation->place) {
        json_begin_object(writer, "place");
        json_write_integer(writer, "inQueue", explanation->place_in_queue);
        json_write_integer(writer, "queueLength", explanation->queue_length);
        json_write_integer(writer, "inCluster", explanation->place);
        json_write_integer(writer, "clusterLength", explanation->line_length);
        json_end_object(writer);
    }
    const struct share_view *share = &explanation->share;
    if (share->resource) {
        json_begin_object(writer, "share");
        json_write_string(writer, "resource", symbol_text(share->resource));
        json_write_double(writer, "used", amount_in_units(share->resource, share->used));
        json_write_double(writer, "deserved", amount_in_units(share->resource, share->deserved));
        json_write_double(writer, "pastExcess", explanation->past_excess);
        json_end_object(writer);
    }
    write_claims_json(writer, explanation->claims);
    write_funnel_json(writer, &explanation->funnel);
    write_blockers_json(writer, explanation);
    if (!explanation->sought_remedies)
        return;
    json_begin_array(writer, "changes");
    SLICE_FOR_EACH (remedy, explanation->remedies) {
        json_begin_object(writer, NULL);
        json_write_string(writer, "kind", remedy->kind);
        json_write_string(writer, "message", remedy->text);
        json_end_object(writer);
    }
    json_end_array(writer);
}
