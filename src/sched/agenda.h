/* Which gangs are to be reviewed or reported on, now or at a deadline. */
#pragma once

#include "sched/state.h"

void agenda_create(struct core *core);
void agenda_destroy(struct core *core);

void agenda_review(struct core *core, struct progress *progress);
void agenda_report(struct core *core, struct progress *progress);
void agenda_drop(struct core *core, struct progress *progress);

/* For a review: whether the instant has come. If not, the gang is reviewed again when it does. */
bool agenda_has_come(const struct core *core, struct progress *progress, int64_t at_ms);
void agenda_set_timer(struct core *core, struct progress *progress, int64_t at_ms); /* NEVER cancels it. */
void agenda_fire_timers(struct core *core);
int64_t agenda_next_timer_ms(const struct core *core);

/* `first_ms`, doubled so many times, up to `longest_ms`. */
int64_t doubled_ms(int64_t first_ms, unsigned times, int64_t longest_ms);
void backoff_begin(const struct core *core, struct backoff *backoff, int64_t first_ms, int64_t longest_ms);
