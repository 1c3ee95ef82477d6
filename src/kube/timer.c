#include "kube/timer.h"

#include "base/saturate.h"

enum { DOUBLINGS_MAX = 20 };

/* The deadline is ours and not the source's ready time, since setting that costs a system call and a turn of the loop.
 */
struct timer {
    GSource source;
    int64_t due_us; /* INT64_MAX when stopped. */
    void (*fire)(void *data);
    void *data;
};

static gboolean check(GSource *source)
{
    return ((struct timer *)source)->due_us <= g_source_get_time(source);
}

static gboolean prepare(GSource *source, gint *timeout_ms)
{
    int64_t due_us = ((struct timer *)source)->due_us;
    int64_t left_ms = (due_us - g_source_get_time(source) - 1) / MILLISECOND_US + 1;
    *timeout_ms = due_us == INT64_MAX ? -1 : (gint)CLAMP(left_ms, 0, G_MAXINT);
    return check(source);
}

static gboolean dispatch(GSource *source, GSourceFunc callback G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
    struct timer *timer = (struct timer *)source;
    if (check(source)) { /* A source dispatched before this one may have moved the deadline. */
        timer_stop(timer);
        timer->fire(timer->data);
    }
    return G_SOURCE_CONTINUE;
}

struct timer *timer_new(void (*fire)(void *data), void *data)
{
    static GSourceFuncs functions = {.prepare = prepare, .check = check, .dispatch = dispatch};
    struct timer *timer = (struct timer *)g_source_new(&functions, sizeof *timer);
    timer->fire = fire;
    timer->data = data;
    timer_stop(timer);
    g_source_attach(&timer->source, NULL);
    return timer;
}

void timer_free(struct timer *timer)
{
    if (!timer)
        return;
    g_source_destroy(&timer->source);
    g_source_unref(&timer->source);
}

void timer_hasten(struct timer *timer, int64_t delay_us)
{
    int64_t due_us = delay_us > 0 ? saturating_add(g_get_monotonic_time(), delay_us) : 0;
    timer->due_us = MIN(timer->due_us, due_us);
}

void timer_set(struct timer *timer, int64_t delay_us)
{
    timer_stop(timer);
    timer_hasten(timer, delay_us);
}

void timer_stop(struct timer *timer)
{
    timer->due_us = INT64_MAX;
}

bool timer_is_set(const struct timer *timer)
{
    return timer->due_us != INT64_MAX;
}

int64_t backoff_us(uint32_t failures, int64_t first_us, int64_t most_us)
{
    uint32_t doublings = CLAMP(failures, 1, DOUBLINGS_MAX) - 1;
    int64_t wait_us = MIN(first_us << doublings, most_us);
    return wait_us + (int64_t)(g_random_double() * (double)wait_us / 2);
}
