/* One gang's way from asking for nodes to giving up, and on to asking again. */
#include "sched/scale_up/scale_up.h"

#include "base/hash.h"

#include <string.h>

enum { LONGEST_BACKOFF_TIMEOUTS = 4 };
enum { MARK_VERSION, MARK_ASKED, MARK_GAVE_UP, MARK_SETBACKS, MARK_PROVISIONS, MARK_FIELDS };

static int64_t now_ms(const struct scale_ups *scale_ups)
{
    return scale_ups->context->cluster->now_ms;
}

static int64_t timeout_ms(const struct scale_ups *scale_ups)
{
    return scale_ups->context->policy->scale_up_timeout_ms;
}

/* At least as long as it has waited, which gives an autoscaler the time to remove the idle nodes. */
static int64_t backoff_ends_ms(const struct scale_ups *scale_ups, const struct scale_up *scale_up)
{
    int64_t first_ms = timeout_ms(scale_ups);
    return saturating_add(scale_up->gave_up_ms, doubled_ms(first_ms, MAX(scale_up->setbacks, 1) - 1,
                                                           saturating_multiply(first_ms, LONGEST_BACKOFF_TIMEOUTS)));
}

bool scale_up_lacks_nodes(const struct scale_up *scale_up)
{
    const struct gang_class *class = scale_up->pending->class;
    const struct hold *hold = scale_up->holder->hold;
    return class && class->request.candidates && cause_lacks_nodes(class->reason.cause) &&
           !(hold && hold->kind == HOLD_PREEMPTOR);
}

static void give_up(const struct scale_ups *scale_ups, struct scale_up *scale_up)
{
    scale_up->gave_up_ms = now_ms(scale_ups);
    scale_up->setbacks += scale_up->setbacks < DOUBLINGS_MAX;
}

static bool consumes_other_request(const struct pod *pod)
{
    return pod->spec->consumes_request && !pod_consumes_our_request(pod->spec);
}

/* All at once means nothing for one pod. Pods that Kueue has made a request for are left to that. */
static bool may_provision(const struct scale_ups *scale_ups, const struct scale_up *scale_up)
{
    const struct waiter *waiter = &scale_up->pending->waiter;
    return scale_ups->context->policy->provisions && waiter->request->needed > 1 && waiter->request->shape_count &&
           !gang_find_member(waiter->gang, consumes_other_request);
}

enum scale_up_state scale_up_advance(const struct scale_ups *scale_ups, struct scale_up *scale_up, bool pool_is_full)
{
    const struct gang_class *class = scale_up->pending->class;
    bool fits_present = !class->is_hopeless && class->reason.cause != CAUSE_NEVER_FITS;
    bool asks_again =
        scale_up->gave_up_ms && !fits_present && now_ms(scale_ups) >= backoff_ends_ms(scale_ups, scale_up);
    if (!scale_up->asked_ms || asks_again) {
        scale_up->asked_ms = now_ms(scale_ups);
        scale_up->gave_up_ms = pool_is_full && fits_present ? now_ms(scale_ups) : 0;
        scale_up->provisions = may_provision(scale_ups, scale_up);
        g_clear_pointer(&scale_up->failure, g_free);
    }
    if (scale_up->gave_up_ms) /* Pods that have come since then do not inherit the place of those that asked. */
        scale_up->asked_ms = MIN(MAX(scale_up->asked_ms, scale_up->pending->waiter.since_ms), now_ms(scale_ups));
    if (!scale_up->gave_up_ms && now_ms(scale_ups) - scale_up->asked_ms >= timeout_ms(scale_ups))
        give_up(scale_ups, scale_up);
    scale_up->provisions &= !scale_up->gave_up_ms && scale_ups->context->policy->provisions;
    if (!scale_up->gave_up_ms)
        return SCALE_UP_ASKING;
    return fits_present ? SCALE_UP_OVERDUE : SCALE_UP_BACKING_OFF;
}

/* A back-off outlasts a spell in which the gang waits for something else. */
void scale_up_set_state(struct scale_ups *scale_ups, struct scale_up *scale_up, enum scale_up_state state)
{
    struct holder *holder = scale_up->holder;
    scale_up->state = state;
    if (state != SCALE_UP_ASKING) {
        scale_up->asked_ms = scale_up->gave_up_ms ? scale_up->asked_ms : 0;
        scale_up->provisions = false;
        if (holder->hold && holder->hold->kind == HOLD_SCALE_UP)
            hold_end(scale_ups->context->holds, holder);
    }
    if (scale_up_asks(scale_up))
        return;
    holder_set_scale_up_order(holder, (struct scale_up_order){0});
    g_free(scale_up->allowance.items);
    scale_up->allowance = (amounts){0};
    scale_up->members = 0;
}

int64_t scale_up_next_ms(const struct scale_ups *scale_ups, const struct scale_up *scale_up)
{
    if (scale_up->state == SCALE_UP_ASKING)
        return saturating_add(scale_up->asked_ms, timeout_ms(scale_ups));
    if (scale_up->state == SCALE_UP_OVER_QUOTA)
        return scale_up->pause.until_ms;
    return scale_up->state == SCALE_UP_BACKING_OFF ? backoff_ends_ms(scale_ups, scale_up) : NEVER;
}

void scale_up_note_failure(const struct scale_ups *scale_ups, struct scale_up *scale_up, const char *message)
{
    if (!scale_up->provisions || scale_up->gave_up_ms)
        return;
    give_up(scale_ups, scale_up);
    scale_up->failure = g_strdup(message);
}

/* A gang that has grown has got what it asked for. */
void scale_up_note_members(struct scale_ups *scale_ups, struct scale_up *scale_up, uint32_t allocated)
{
    if (allocated > scale_up->allocated)
        scale_up_clear(scale_ups, scale_up);
    else if (!scale_up->pending->class && scale_up->state)
        scale_up_set_state(scale_ups, scale_up, SCALE_UP_NONE);
    scale_up->allocated = allocated;
}

void scale_up_clear(struct scale_ups *scale_ups, struct scale_up *scale_up)
{
    scale_up->gave_up_ms = scale_up->setbacks = 0;
    scale_up->pause = (struct backoff){0};
    reason_clear(&scale_up->refusal);
    g_clear_pointer(&scale_up->failure, g_free);
    scale_up_set_state(scale_ups, scale_up, SCALE_UP_NONE);
}

void scale_up_explain(const struct scale_ups *scale_ups, const struct scale_up *scale_up, struct reason *reason)
{
    if (!scale_up->state || !cause_lacks_nodes(reason->cause))
        return;
    if (scale_up->state == SCALE_UP_OVER_QUOTA) {
        reason_copy(reason, &scale_up->refusal);
        return;
    }
    char time[TIME_TEXT_BYTES];
    g_autofree char *outcome = NULL;
    if (scale_up->failure)
        outcome = g_strdup_printf(", but its ProvisioningRequest failed (%s)", scale_up->failure);
    else if (scale_up->state == SCALE_UP_OVERDUE)
        outcome = g_strdup(", but the pool does not grow");
    else
        outcome = g_strdup(scale_up->state == SCALE_UP_BACKING_OFF ? ", but too few came in time" : "");
    bool awaits_nodes = scale_up->state == SCALE_UP_ASKING && reason->cause != CAUSE_BEHIND_HOLD &&
                        reason->cause != CAUSE_RESERVED && reason->cause != CAUSE_BROKEN;
    reason_set(reason, awaits_nodes ? CAUSE_NEEDS_NODES : reason->cause, "%s; nodes were asked for at %s%s",
               reason->message, instant_format(scale_up->asked_ms, time), outcome);
    if (scale_up->state != SCALE_UP_BACKING_OFF)
        return;
    reason_set(reason, CAUSE_BACKING_OFF, "%s; it asks again at %s", reason->message,
               instant_format(backoff_ends_ms(scale_ups, scale_up), time));
}

char *scale_up_format_mark(const struct scale_up *scale_up)
{
    if (!scale_up->asked_ms)
        return NULL;
    return g_strdup_printf("1,%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT ",%u,%d", scale_up->asked_ms,
                           scale_up->gave_up_ms, scale_up->setbacks, scale_up->provisions);
}

char *scale_up_name_request(const struct scale_up *scale_up)
{
    if (!scale_up->provisions)
        return NULL;
    const struct gang *gang = scale_up->pending->waiter.gang;
    g_autofree char *name = gang_name(gang);
    g_autofree char *text = g_strdup_printf("%s %u %" G_GINT64_FORMAT, name, gang->key.dialect, scale_up->asked_ms);
    return g_strdup_printf("muster-%016" G_GINT64_MODIFIER "x", hash_stable(text));
}

/* Of members that are alike, the quorum will do. Otherwise it is not known which of them will make it up. */
GPtrArray *scale_up_list_missing(const struct scale_up *scale_up)
{
    const struct waiter *waiter = &scale_up->pending->waiter;
    g_autoptr(GPtrArray) candidates = waiter_list_candidates(waiter);
    g_autofree char *mark = scale_up_format_mark(scale_up);
    GPtrArray *missing = g_ptr_array_new();
    int64_t wanted = waiter->request->shape_count == 1 ? waiter->request->needed : scale_up->members;
    bool is_told = true;
    ARRAY_FOR_EACH (struct pod, pod, candidates) {
        is_told &= g_strcmp0(symbol_text(pod->spec->scale_up_mark), mark) == 0 &&
                   (!pod->reported_digest || pod->reported_digest == pod_digest_stored_waiting(pod->spec));
        if (pod->spec->nominated_node)
            wanted--;
        else
            g_ptr_array_add(missing, pod);
    }
    g_ptr_array_set_size(missing, is_told ? (gint)CLAMP(wanted, 0, missing->len) : 0);
    return missing;
}

static bool parse_mark(const char *text, gint64 fields[static MARK_FIELDS])
{
    g_auto(GStrv) parts = g_strsplit(text, ",", MARK_FIELDS + 1);
    bool is_sound = g_strv_length(parts) == MARK_FIELDS;
    for (int i = 0; is_sound && i < MARK_FIELDS; i++)
        is_sound = g_ascii_string_to_signed(parts[i], 10, 0, INT64_MAX, &fields[i], NULL);
    return is_sound && fields[MARK_VERSION] == 1 && fields[MARK_ASKED];
}

/* The writes to its pods may have been cut short, so the latest counts. `latest` begins zeroed. */
static void read_marks(const struct gang *gang, gint64 latest[static MARK_FIELDS])
{
    gint64 fields[MARK_FIELDS];
    symbol last = SYMBOL_NONE;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (!pod_is_waiting(pod) || !pod->spec->scale_up_mark || pod->spec->scale_up_mark == last)
            continue;
        last = pod->spec->scale_up_mark;
        if (parse_mark(symbol_text(last), fields) &&
            MAX(fields[MARK_ASKED], fields[MARK_GAVE_UP]) > MAX(latest[MARK_ASKED], latest[MARK_GAVE_UP]))
            memcpy(latest, fields, sizeof fields);
    }
}

int64_t scale_up_asked_ms(const struct scale_ups *scale_ups, const struct scale_up *scale_up)
{
    gint64 latest[MARK_FIELDS] = {[MARK_ASKED] = scale_up->asked_ms};
    if (!scale_ups->context->policy->autoscaling)
        read_marks(scale_up->pending->waiter.gang, latest);
    return latest[MARK_ASKED] ? MIN(latest[MARK_ASKED], now_ms(scale_ups)) : NEVER;
}

/* A pod's owner can write the annotation too, and gains no more by it than the gang's own age. */
void scale_up_restore(struct scale_ups *scale_ups, struct scale_up *scale_up)
{
    const struct waiter *waiter = &scale_up->pending->waiter;
    gint64 latest[MARK_FIELDS] = {0};
    read_marks(waiter->gang, latest);
    if (!latest[MARK_ASKED] || scale_up->asked_ms)
        return;
    scale_up->asked_ms = MIN(MAX(latest[MARK_ASKED], waiter->since_ms), now_ms(scale_ups));
    scale_up->gave_up_ms = MIN(latest[MARK_GAVE_UP], now_ms(scale_ups));
    scale_up->setbacks = MIN(latest[MARK_SETBACKS], DOUBLINGS_MAX);
    scale_up->provisions = latest[MARK_PROVISIONS] && scale_ups->context->policy->provisions;
    scale_up->state = scale_up->gave_up_ms ? SCALE_UP_OVERDUE : SCALE_UP_ASKING;
}
