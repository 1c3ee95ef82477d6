/* Plans the line: a start for each of its first gangs. It is done a slice at a time, in passes that decide nothing. */
#include "sched/calendar/calendar.h"
#include "sched/core/internal.h"
#include "sched/holds/access.h"
#include "sched/quota/rank.h"

#include <stdlib.h>

/* A slice takes about 10 ms, and the rest after a plan keeps planning to a fiftieth of the time. */
enum { SLICE_WORK = 20000, WORK_PER_REST_MS = 25, WORK_PER_GANG_SORTED = 2 };
/* As with reasons, each gang in line takes from what can be saved up. */
enum { MS_PER_WRITE = 1500, WRITES_SAVED_UP = 50 };

static uint64_t count_changes(const struct core *core)
{
    return core->planning.changes + core->holds.version + core->pending.version + core->attempt_count;
}

static struct forecast forecast_of(const struct gang_record *record)
{
    return record->planned.place ? record->planned : (struct forecast){NO_BOOKING};
}

static struct limit_use find_limit_use(const struct core *core, const struct gang_record *record)
{
    struct limit_use fullest = {0};
    uint32_t level = 0;
    for (const struct queue *queue = record->queue; queue; queue = queue->parent, level++) {
        amounts limits = queue->spec ? queue->spec->capability : (amounts){0};
        SLICE_FOR_EACH (limit, limits) {
            int column = cluster_column(core->cluster, limit->name);
            if (column == NO_COLUMN || !amounts_get(record->pending.class->request.want, limit->name))
                continue;
            struct limit_use use = {limit->name, level, saturate(queue->used.of[column]), limit->value};
            if (!fullest.resource || (wide_int)use.used * fullest.limit > (wide_int)fullest.used * use.limit)
                fullest = use;
        }
    }
    return fullest;
}

/* A tenth of what is left to wait, of the place, or of a limit, is not worth a write. */
static bool is_news(const struct core *core, const struct gang_record *record)
{
    struct forecast told = record->told, planned = record->planned;
    if (!told.place || !planned.place || (told.booking.start_ms == NEVER) != (planned.booking.start_ms == NEVER))
        return told.place || planned.place;
    int64_t left_ms = MIN(told.booking.start_ms, planned.booking.start_ms) - core_now(core);
    return told.booking.start_is_guess != planned.booking.start_is_guess || told.use.limit != planned.use.limit ||
           llabs(told.use.used - planned.use.used) > planned.use.limit / 10 ||
           llabs((int64_t)told.place - planned.place) > planned.place / 10 ||
           llabs(told.booking.start_ms - planned.booking.start_ms) > MAX(left_ms / 10, 0);
}

static void tell(struct core *core, struct gang_record *record)
{
    list_remove(&core->planning.untold, &record->untold_link);
    record->told = record->planned;
    status_tell_forecast(core, record);
}

static void set_forecast(struct core *core, struct gang_record *record, struct forecast forecast)
{
    record->planned = forecast;
    bool is_free = !record->status.reason.cause || core->reports_at_once; /* Its first reason is yet to be written. */
    if (core->is_silent || !(is_free || is_news(core, record)))
        list_remove(&core->planning.untold, &record->untold_link);
    else if (is_free)
        tell(core, record);
    else if (!list_has(&core->planning.untold, &record->untold_link))
        list_append(&core->planning.untold, &record->untold_link);
}

/* A hold keeps its room from all that do not outrank its gang, wherever that stands in the order. */
static void advance_holders(struct core *core, GPtrArray *line)
{
    LIST_FOR_EACH (struct hold, hold, &core->holds.all, link) {
        struct gang_record *record = RECORD_OF(hold->holder, holder);
        guint from, to = 0;
        if (!hold->in_force || !g_ptr_array_find(line, record, &from))
            continue;
        for (; to < from; to++) {
            const struct holder *other = &((struct gang_record *)line->pdata[to])->holder;
            bool is_older = other->hold && other->hold->in_force && other->hold->serial < hold->serial;
            if (!is_older &&
                (hold->kind != HOLD_WAITER || !rank_outranks(&core->quota, other->waiter, hold->holder->waiter)))
                break;
        }
        g_ptr_array_insert(line, (int)to, g_ptr_array_steal_index(line, from));
        core->attempts.work += to + line->len / 64;
    }
}

static void begin(struct core *core)
{
    struct planning *planning = &core->planning;
    g_autoptr(GPtrArray) gangs = core_list_waiting(core);
    bool has_limits = false;
    planning->line = g_ptr_array_new();
    planning->next = 0;
    planning->changes_planned = count_changes(core);
    for (guint i = 0; i < gangs->len; i++) {
        struct gang_record *record = ((struct gang *)gangs->pdata[i])->record;
        const struct gang_class *class = record->pending.class;
        record->place = i + 1;
        record->is_in_plan = !class->is_hopeless && (planning->line->len < PLAN_DEPTH || record->holder.hold);
        if (record->is_in_plan)
            g_ptr_array_add(planning->line, record);
        else if (record->planned.place)
            set_forecast(core, record, (struct forecast){0});
        has_limits = has_limits || (record->is_in_plan && request_has_limits(core->cluster, &class->request));
    }
    core->attempts.work += (uint64_t)gangs->len * WORK_PER_GANG_SORTED;
    advance_holders(core, planning->line);
    planning->calendar = planning->line->len ? calendar_create(&core->attempts, has_limits) : NULL;
}

/* Held nodes are closed until their holder is planned to start. A hold on a limit closes all to those whom it stops. */
static GArray *list_closures(struct core *core, const struct gang_record *record)
{
    GArray *closures = g_array_new(false, false, sizeof(struct closure));
    LIST_FOR_EACH (struct hold, hold, &core->holds.all, link) {
        if ((!hold->pods->len && record->pending.class->failure.hold != hold->serial) ||
            !hold_keeps_out(&core->holds, hold, &record->holder))
            continue;
        struct booking booking = forecast_of(RECORD_OF(hold->holder, holder)).booking;
        struct closure closure = {hold->pods->len ? &hold->nodes : &core->cluster->live_nodes,
                                  {0, MIN(booking.start_ms, hold->deadline_ms)},
                                  booking.start_is_guess};
        g_array_append_val(closures, closure);
    }
    return closures;
}

void planning_drop(struct core *core)
{
    struct planning *planning = &core->planning;
    ARRAY_FOR_EACH (struct gang_record, record, planning->line)
        if (record)
            record->is_in_plan = false;
    g_clear_pointer(&planning->calendar, calendar_destroy);
    g_clear_pointer(&planning->line, g_ptr_array_unref);
    planning->changes++;
}

static void finish(struct core *core)
{
    struct planning *planning = &core->planning;
    int64_t next_ms = planning->calendar ? calendar_next_ms(planning->calendar) : NEVER;
    planning->expires_ms = next_ms == NEVER ? NEVER : MAX(next_ms, core_now(core) + MINUTE_MS);
    planning->rest_until_ms = core_now(core) + (int64_t)(planning->work / WORK_PER_REST_MS);
    planning->work = 0;
    planning->changes_planned++; /* For the one that follows. */
    planning_drop(core);
}

static void run_slice(struct core *core)
{
    struct planning *planning = &core->planning;
    uint64_t work_before = core->attempts.work;
    if (planning->calendar && !calendar_is_usable(planning->calendar))
        planning_drop(core);
    if (!planning->line)
        begin(core);
    while (planning->next < planning->line->len && core->attempts.work < work_before + SLICE_WORK) {
        struct gang_record *record = planning->line->pdata[planning->next++];
        if (!record)
            continue;
        g_autoptr(GArray) closures = list_closures(core, record);
        struct booking booking = calendar_book(planning->calendar, &record->holder, closures);
        set_forecast(core, record, (struct forecast){booking, record->place, find_limit_use(core, record)});
    }
    planning->work += core->attempts.work - work_before;
    if (planning->next == planning->line->len)
        finish(core);
}

static int64_t plan_due_ms(const struct core *core)
{
    const struct planning *planning = &core->planning;
    if (planning->line)
        return core_now(core);
    if (core->is_silent || planning->is_on_request || !core->pending.classes.first)
        return NEVER;
    return MAX(count_changes(core) == planning->changes_planned ? planning->expires_ms : core_now(core),
               core->reports_at_once ? 0 : planning->rest_until_ms);
}

void planning_run(struct core *core)
{
    struct planning *planning = &core->planning;
    if (core->outbox.effects->len || core->work_queue.first || wake_next_ms(&core->pending) <= core_now(core))
        return;
    if (plan_due_ms(core) <= core_now(core))
        run_slice(core);
    int64_t saved_up = WRITES_SAVED_UP - MIN(core->gangs_in_line, WRITES_SAVED_UP);
    planning->paid_ms = MAX(planning->paid_ms, core_now(core) - saved_up * MS_PER_WRITE);
    for (; planning->untold.first && planning->paid_ms <= core_now(core); planning->paid_ms += MS_PER_WRITE)
        tell(core, LIST_ITEM(planning->untold.first, struct gang_record, untold_link));
}

int64_t planning_next_ms(const struct core *core)
{
    return MIN(plan_due_ms(core), core->planning.untold.first ? MAX(core->planning.paid_ms, core_now(core)) : NEVER);
}

void planning_withdraw(struct core *core, struct gang_record *record)
{
    guint index;
    if (record->is_in_plan && g_ptr_array_find(core->planning.line, record, &index))
        core->planning.line->pdata[index] = NULL;
    list_remove(&core->planning.untold, &record->untold_link);
    record->is_in_plan = false;
    record->planned = record->told = (struct forecast){0};
    core->planning.changes += record->state.counts.allocated > 0; /* Its end may have moved. */
}

void core_plan_on_request(struct core *core)
{
    core->planning.is_on_request = true;
}

void core_plan_line(struct core *core)
{
    planning_drop(core);
    do
        run_slice(core);
    while (core->planning.line);
}

struct booking core_view_run(struct core *core, const struct gang *gang)
{
    struct booking run = {NEVER, 0};
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (!pod->node)
            continue;
        struct estimate end = estimate_end(core->estimates, pod);
        run = (struct booking){MIN(run.start_ms, pod->placed_ms), MAX(run.end_ms, end.ms), false,
                               run.end_is_guess || end.is_guess};
    }
    return run;
}

struct booking core_view_booking(struct core *core, const struct gang *gang)
{
    struct booking run = core_view_run(core, gang);
    if (!gang->record || (run.start_ms != NEVER && !gang->record->planned.place))
        return run.start_ms == NEVER ? NO_BOOKING : run;
    return forecast_of(gang->record).booking;
}
