#include "kube/write_queue.h"

#include "base/containers.h"
#include "base/hash.h"
#include "kube/timer.h"

#define REQUEST_TIMEOUT_US (15 * SECOND_US)
#define BACKOFF_FIRST_US (100 * MILLISECOND_US)
#define BACKOFF_MOST_US (10 * SECOND_US)
#define REFUSED_BACKOFF_MOST_US (300 * SECOND_US)
#define SUCCESSOR_DELAY_US (200 * MILLISECOND_US) /* Time for the watch to show what the write before it did. */
#define OUTAGE_PAUSE_MOST_US (2 * SECOND_US)
#define EVENT_QUIET_US (100 * MILLISECOND_US) /* Events wait this long after other writes, in case more follow. */

enum { OUTAGE_FAILURES = 64 }; /* So many failures in a row are the server's, and not those of single objects. */

#define GATHER_US (5 * MILLISECOND_US)

/* Together below the 100 streams that a server allows on one connection. */
static const uint32_t in_flight_max[KUBE_LANE_COUNT] = {
    [KUBE_LANE_BINDINGS] = 72, [KUBE_LANE_GROUPS] = 8, [KUBE_LANE_CONDITIONS] = 8, [KUBE_LANE_EVENTS] = 2};

struct kube_flight {
    struct kube_write_queue *queue;
    struct kube_request *request;
};

struct lane {
    struct list waiting, flying;
    uint32_t length, in_flight;
};

struct kube_write_queue {
    struct kube_client *client;
    kube_write_observer *observe;
    void *data;
    struct lane lanes[KUBE_LANE_COUNT];
    GSequence *deferred; /* Writes that back off, by when they are due. */
    GHashTable *by_key;  /* To the write that waits, backs off or flies; never to a successor. */
    struct timer *timer;
    int64_t paused_until_us, busy_at_us;
    uint32_t failures_in_row;
    bool held, closed;
};

static struct lane *lane_of(struct kube_write_queue *queue, const struct kube_write *write)
{
    return &queue->lanes[write->type->lane];
}

static bool may_send(const struct kube_write_queue *queue)
{
    return !queue->held && !queue->closed && kube_client_may_write(queue->client);
}

static void discard(struct kube_write_queue *queue, struct kube_write *write)
{
    if (!write)
        return;
    lane_of(queue, write)->length--;
    write->type->destroy(write);
}

static gint compare_due(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    int64_t first = ((const struct kube_write *)a)->due_us, second = ((const struct kube_write *)b)->due_us;
    return COMPARE(first, second);
}

static void enqueue(struct kube_write_queue *queue, struct kube_write *write, int64_t delay_us)
{
    if (write->key)
        g_hash_table_replace(queue->by_key, (char *)write->key, write);
    if (delay_us) {
        write->due_us = g_get_monotonic_time() + delay_us;
        write->deferral = g_sequence_insert_sorted(queue->deferred, write, compare_due, NULL);
    } else {
        list_append(&lane_of(queue, write)->waiting, &write->link);
    }
    timer_hasten(queue->timer, delay_us);
}

/* For a write that is not under way. */
static void retire(struct kube_write_queue *queue, struct kube_write *write)
{
    if (write->deferral)
        g_sequence_remove(write->deferral);
    list_remove(&lane_of(queue, write)->waiting, &write->link);
    if (write->key)
        g_hash_table_remove(queue->by_key, write->key);
    if (write->successor)
        enqueue(queue, write->successor, MAX(write->successor->delay_us, SUCCESSOR_DELAY_US));
    discard(queue, write);
}

static void pace(struct kube_write_queue *queue, const struct kube_response *response, int64_t now_us)
{
    int64_t pause_us = 0;
    queue->failures_in_row = kube_may_retry(response) ? queue->failures_in_row + 1 : 0;
    if (response->code == HTTP_TOO_MANY_REQUESTS)
        pause_us = MAX(response->retry_after_us, BACKOFF_FIRST_US);
    else if (queue->failures_in_row >= OUTAGE_FAILURES)
        pause_us = backoff_us(queue->failures_in_row / OUTAGE_FAILURES, BACKOFF_FIRST_US, OUTAGE_PAUSE_MOST_US);
    queue->paused_until_us = MAX(queue->paused_until_us, now_us + pause_us);
}

static void land(struct kube_write_queue *queue, struct kube_write *write)
{
    g_clear_pointer(&write->flight, g_free);
    list_remove(&lane_of(queue, write)->flying, &write->link);
    lane_of(queue, write)->in_flight--;
}

static void launch(struct kube_write_queue *queue, struct kube_write *write);

static void on_answer(const struct kube_response *response, void *data)
{
    struct kube_write *write = data;
    struct kube_write_queue *queue = write->flight->queue;
    int64_t now_us = g_get_monotonic_time();
    if (queue->observe)
        queue->observe(write->type->lane, response->code, queue->data);
    pace(queue, response, now_us);
    if (write->type->lane != KUBE_LANE_EVENTS)
        queue->busy_at_us = now_us;
    if (!kube_succeeded(response) && response->code != HTTP_NOT_FOUND && response->code != HTTP_CONFLICT)
        kube_log_failure(queue->client, write->type->action, response);

    /* Still under way, so that a write which the callback adds under the same key follows this one. */
    enum kube_verdict verdict = write->type->conclude(write, response);
    land(queue, write);
    if (verdict == KUBE_WRITE_DONE || write->successor || write->cancelled) {
        retire(queue, write);
    } else if (verdict == KUBE_WRITE_RETRY) {
        int64_t wait_us = backoff_us(++write->failures, BACKOFF_FIRST_US,
                                     kube_may_retry(response) ? BACKOFF_MOST_US : REFUSED_BACKOFF_MOST_US);
        enqueue(queue, write, MAX(wait_us, response->retry_after_us));
    } else if (!may_send(queue)) {
        enqueue(queue, write, 0);
    } else {
        launch(queue, write);
    }
    timer_hasten(queue->timer, 0);
}

static void launch(struct kube_write_queue *queue, struct kube_write *write)
{
    struct kube_attempt attempt = {0};
    if (!write->type->compose(write, &attempt)) {
        retire(queue, write);
        return;
    }
    struct lane *lane = lane_of(queue, write);
    list_remove(&lane->waiting, &write->link);
    list_append(&lane->flying, &write->link);
    lane->in_flight++;
    struct kube_call call = {
        .channel = KUBE_CHANNEL_WRITES,
        .method = attempt.method,
        .path = attempt.path,
        .body = attempt.body,
        .content_type = attempt.content_type,
        .timeout_us = REQUEST_TIMEOUT_US,
        .on_done = on_answer,
        .data = write,
    };
    write->flight = g_new(struct kube_flight, 1);
    *write->flight = (struct kube_flight){queue, kube_request_start(queue->client, &call)};
    g_free(attempt.path);
    g_free(attempt.body);
}

/* What is tried again goes to the front: it is older than all that waits, and may be what a gang lacks. */
static void wake_deferred(struct kube_write_queue *queue, int64_t now_us)
{
    while (!g_sequence_is_empty(queue->deferred)) {
        struct kube_write *write = g_sequence_get(g_sequence_get_begin_iter(queue->deferred));
        if (write->due_us > now_us) {
            timer_hasten(queue->timer, write->due_us - now_us);
            return;
        }
        g_clear_pointer(&write->deferral, g_sequence_remove);
        struct list *waiting = &lane_of(queue, write)->waiting;
        if (write->failures)
            list_prepend(waiting, &write->link);
        else
            list_append(waiting, &write->link);
    }
}

/* While the server is the limit, its answers come one by one, and waking for each costs more than the work itself. It
 * has enough requests to go on with, so they can wait until a batch has gathered. */
static void let_answers_gather(const struct kube_write_queue *queue)
{
    const struct lane *lane = &queue->lanes[KUBE_LANE_BINDINGS];
    uint32_t most = in_flight_max[KUBE_LANE_BINDINGS];
    if (lane->waiting.first && lane->in_flight < most && lane->in_flight > most * 3 / 4)
        kube_client_gather(queue->client, GATHER_US);
}

static void pump(void *data)
{
    struct kube_write_queue *queue = data;
    int64_t now_us = g_get_monotonic_time();
    if (!may_send(queue))
        return;
    if (now_us < queue->paused_until_us) {
        timer_hasten(queue->timer, queue->paused_until_us - now_us);
        return;
    }
    wake_deferred(queue, now_us);
    let_answers_gather(queue);
    bool higher_lane_waits = false;
    for (enum kube_lane i = 0; i < KUBE_LANE_COUNT; i++) {
        struct lane *lane = &queue->lanes[i];
        uint32_t allowed = !higher_lane_waits ? in_flight_max[i] : i == KUBE_LANE_GROUPS;
        if (i == KUBE_LANE_EVENTS && lane->waiting.first && now_us < queue->busy_at_us + EVENT_QUIET_US) {
            timer_hasten(queue->timer, queue->busy_at_us + EVENT_QUIET_US - now_us);
            return;
        }
        while (lane->waiting.first && lane->in_flight < allowed)
            launch(queue, LIST_ITEM(lane->waiting.first, struct kube_write, link));
        higher_lane_waits |= lane->waiting.first != NULL;
    }
}

struct kube_write_queue *kube_write_queue_create(struct kube_client *client, kube_write_observer *observe, void *data)
{
    struct kube_write_queue *queue = g_new(struct kube_write_queue, 1);
    *queue = (struct kube_write_queue){
        .client = client,
        .observe = observe,
        .data = data,
        .deferred = g_sequence_new(NULL),
        .by_key = g_hash_table_new(hash_string, g_str_equal),
        .timer = timer_new(pump, queue),
    };
    return queue;
}

void kube_write_queue_destroy(struct kube_write_queue *queue)
{
    if (!queue)
        return;
    wake_deferred(queue, INT64_MAX);
    for (struct lane *lane = queue->lanes; lane < queue->lanes + KUBE_LANE_COUNT; lane++) {
        LIST_FOR_EACH (struct kube_write, write, &lane->flying, link) {
            kube_request_cancel(write->flight->request);
            land(queue, write);
            discard(queue, g_steal_pointer(&write->successor));
            retire(queue, write);
        }
        LIST_FOR_EACH (struct kube_write, write, &lane->waiting, link)
            retire(queue, write);
    }
    g_sequence_free(queue->deferred);
    g_hash_table_unref(queue->by_key);
    timer_free(queue->timer);
    g_free(queue);
}

/* Taking over the older one's place keeps an object that changes often from starving, or from escaping its back-off. */
static void take_place(struct kube_write_queue *queue, struct kube_write *write, struct kube_write *older)
{
    g_hash_table_replace(queue->by_key, (char *)write->key, write);
    write->failures = older->failures;
    write->due_us = older->due_us;
    write->deferral = older->deferral;
    if (write->deferral)
        g_sequence_set(write->deferral, write);
    else
        list_replace(&lane_of(queue, write)->waiting, &older->link, &write->link);
    discard(queue, older);
}

void kube_write_queue_add(struct kube_write_queue *queue, struct kube_write *write)
{
    lane_of(queue, write)->length++;
    struct kube_write *older = write->key ? g_hash_table_lookup(queue->by_key, write->key) : NULL;
    if (older && older->flight) {
        discard(queue, older->successor);
        older->successor = write;
    } else if (older && older->type == write->type && write->delay_us >= older->delay_us) {
        take_place(queue, write, older);
    } else {
        if (older)
            retire(queue, older);
        enqueue(queue, write, write->delay_us);
    }
}

void kube_write_queue_cancel(struct kube_write_queue *queue, const char *key)
{
    struct kube_write *write = g_hash_table_lookup(queue->by_key, key);
    if (!write)
        return;
    discard(queue, g_steal_pointer(&write->successor));
    if (write->flight)
        write->cancelled = true;
    else
        retire(queue, write);
}

void kube_write_queue_hold(struct kube_write_queue *queue, bool held)
{
    queue->held = held;
    timer_hasten(queue->timer, 0);
}

void kube_write_queue_close(struct kube_write_queue *queue)
{
    queue->closed = true;
}

uint32_t kube_write_queue_length(const struct kube_write_queue *queue, enum kube_lane lane)
{
    return queue->lanes[lane].length;
}

uint32_t kube_write_queue_in_flight(const struct kube_write_queue *queue)
{
    uint32_t count = 0;
    for (enum kube_lane lane = 0; lane < KUBE_LANE_COUNT; lane++)
        count += queue->lanes[lane].in_flight;
    return count;
}
