/* Works out anew, from its group and its members, where a gang stands and what it asks for. */
#pragma once

#include "sched/state.h"

void review_gang(struct core *core, struct progress *progress);

/* Takes the gang out of its queue's cohorts, holds and sums. */
void review_withdraw(struct core *core, struct progress *progress);

struct progress *progress_create(struct core *core, struct gang *gang);
void progress_destroy(struct core *core, struct progress *progress);
