/* A one-shot timer on the default main context that can be set again and again, and the back-off that sets many. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define SECOND_US ((int64_t)G_USEC_PER_SEC)
#define MILLISECOND_US ((int64_t)1000)

struct timer;

struct timer *timer_new(void (*fire)(void *data), void *data);
void timer_free(struct timer *timer);                     /* Accepts NULL. May be called while it fires. */
void timer_set(struct timer *timer, int64_t delay_us);    /* Replaces any earlier setting. */
void timer_hasten(struct timer *timer, int64_t delay_us); /* The same, unless it is set to fire sooner. */
void timer_stop(struct timer *timer);
bool timer_is_set(const struct timer *timer);

/* The wait after `failures` (from 1) in a row: doubling from `first_us` up to `most_us`, plus up to half at random. */
int64_t backoff_us(uint32_t failures, int64_t first_us, int64_t most_us);
