/* The dry run: takes the core's effects in place of the API server, and reports each gang about which the scheduler
 * that is really running decides otherwise. */
#pragma once

#include "model/effect.h"

struct scheduler;
struct shadow;

struct shadow *shadow_create(struct scheduler *scheduler);
void shadow_destroy(struct shadow *shadow); /* Accepts NULL. Logs the totals. */

void shadow_note_effect(struct shadow *shadow, const struct effect *effect);
void shadow_note_change(struct shadow *shadow, const struct object *object); /* Before the core hears of it. */
