/* The scheduler as a step function. Equal event sequences give equal effects: no clock, no I/O, and no order taken from
 * addresses or hashes. The caller carries out the effects and reports back with events. */
#pragma once

#include "model/cluster.h"
#include "model/effect.h"
#include "model/event.h"

struct core;

struct core *core_create(const struct policy *policy); /* Copies the policy. */
void core_destroy(struct core *core);                  /* Accepts NULL. */
typedef struct core owned_core;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_core, core_destroy)

/* For replays that need only bindings and evictions: no status, no pod conditions. Call it before the first step. */
void core_silence(struct core *core);

/* For tests that look at the core between its decisions: each pass ends after one attempt, or one choice of who asks
 * for nodes, as if its work had run out. */
void core_single_step(struct core *core);

/* Only EVENT_PASS gives effects; every step sets wake_at_ms. A pass does a bounded amount of work, and asks for another
 * at once if more is left. The result is borrowed until the next step. */
const struct effects *core_step(struct core *core, const struct event *event);

void core_put_all(struct core *core, const GPtrArray *objects, int64_t now_ms); /* An EVENT_PUT for each. */
void core_run_passes(struct core *core, int64_t now_ms); /* At one instant, with no write answered. */

/* Runs passes at one instant until nothing is left to do, as if the API server agreed at once to every binding and
 * re-read. Victims leave, so that the gangs they make room for are bound too. Volumes are not provisioned, but taken to
 * be. `visit`, unless NULL, sees each effect. */
void core_settle(struct core *core, int64_t now_ms, void (*visit)(const struct effect *, void *), void *context);
