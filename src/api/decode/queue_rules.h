/* What a Queue says of who may use it, where, how much and for how long. */
#pragma once

#include "api/decode/reader.h"
#include "model/queue.h"

enum { POOL_LIMITS_MAX = 256 }; /* In one Queue. */

amounts read_capability(struct reader *reader, struct json map); /* A 0 for cpu or memory is no limit. */
void read_queue_rules(struct reader *reader, struct json affinity, struct queue_spec *queue);
